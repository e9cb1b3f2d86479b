import { Effect, type Request } from '../../kernel/effects';
import { type Call, type Coroutine, type Move, moveOn, type Node } from '../../kernel/node';
import { UNHEARD } from '../../kernel/notices';
import { type Resumable, STILL_WAITING } from '../../kernel/routine';
import { Later, type System } from '../../kernel/server';
import { Strategy } from '../../kernel/strategy';
import { World } from '../../kernel/world';
import { everyWay, Script } from '../search/script';
import type { Activities, CallStatus, Event, Orphan, Outcome, Part, Waiter } from './activity';
import type { Context, Message, Origin } from './context';
import type { Datum } from './data-pool';
import type { Lookups } from './lookups';
import type { ProcessState, Transition } from './processes';
import type { Handling } from './servers';

/** A process that answers from the tables, without running its code. */
class CachedProcess implements Resumable {
  idleSteps = 0;
  private hasStarted = false;

  /** Without a `state`, the process starts from its origin. */
  constructor(
    private readonly stage: Stage,
    private readonly origin: Origin,
    public state: ProcessState | undefined,
  ) {}

  get awaitsQuorum(): boolean {
    return this.state!.kind === 'quorum';
  }

  resume(input: unknown): Effect | undefined {
    const { stage } = this;
    let kept: Transition['kept'];
    if (this.hasStarted || this.state === undefined) {
      const transition = stage.recall(this.origin, this.state, input);
      if (transition?.isStillWaiting) return STILL_WAITING;
      this.state = transition?.next;
      kept = transition?.kept;
    }
    this.hasStarted = true;
    if (this.state === undefined) return undefined;
    const { kind, actor, calls } = this.state;
    if (kind === 'begin' || kind === 'wake') return kind === 'wake' ? SLEEP : new Effect(kind, actor, undefined);
    const effects = calls.map(({ to, id }) => (to < 0 ? SLEEP : new Effect('call', stage.world.nodes[to].name, id)));
    if (kind === 'quorum') return new Effect('any', effects, kept ?? []);
    return kind === 'call' ? effects[0] : new Effect('all', effects, undefined);
  }
}

/** A wait for a clock is a sleep here, since the tables hold what it does to the time. */
const SLEEP = new Effect('sleep', 0, undefined);
const IN_FLIGHT: CallStatus = { state: 'request' };

function kindOf({ isCopy, scheduledMilliseconds, from }: Call): Orphan['kind'] {
  if (isCopy) return 'copy';
  if (scheduledMilliseconds >= 0) return 'scheduled';
  return from.up ? 'late' : 'losable';
}

/** A world needs a strategy, though here the search applies each step itself. */
class NoStrategy extends Strategy {
  step(): boolean {
    return false;
  }
}

/**
 * Tells a search what a step does: part of an activity is set up in a real `World`, the world takes the step, and the part
 * is read back. The nodes there answer from the tables. A request, a reply or a label is just the number of its datum.
 */
export class Stage {
  readonly world: World;
  private script!: Script;
  private transitions: Transition[] = [];
  /** The answer of whichever server gets the next request. */
  private handling: Handling | undefined = undefined;
  /** What was set up, and its processes and orphans in the world. */
  private part!: Part;
  private coroutines: Coroutine[] = [];
  private calls: Call[] = [];

  constructor(
    private readonly context: Context,
    private readonly lookups: Lookups,
    private readonly activities: Activities,
  ) {
    const servers = context.system.servers.map(({ name, role, local }) => ({
      ...{ name, role, local },
      handle: () => this.respond(this.handling!),
    }));
    const routineOf = ({ args }: Coroutine): Resumable => args as CachedProcess;
    this.world = new World({ ...context.system, servers } as System, { listener: UNHEARD, routineOf });
    new NoStrategy(this.world);
  }

  /** Sets the part up and acts on it, once for each way in which the processes that are resumed can go. */
  play(part: Part, act: (stage: Stage) => void): readonly Outcome[] {
    return everyWay((script) => {
      this.setUp(part, script);
      act(this);
      this.world.startSpawned();
      return this.readBack();
    });
  }

  /** The world's steps for the call or the process that an event is about. */
  enabled(event: Event): Move[] {
    this.setUp(partOf(event), new Script());
    const { call, coroutine } = this.moveOf(event) as { call?: Call; coroutine?: Coroutine };
    return this.world
      .enabled()
      .filter((move) => ('call' in move ? move.call === call : 'coroutine' in move && move.coroutine === coroutine));
  }

  take(event: Event, handling?: Handling): void {
    this.handling = handling;
    this.world.apply(this.moveOf(event));
  }

  spawn(origin: Origin, state?: ProcessState): Coroutine {
    const { node, actor, task, body } = origin;
    return this.world.spawn(this.nodeOf(node), actor, task, body, new CachedProcess(this, origin, state));
  }

  schedule({ actor, from, to, id }: Message): void {
    this.world.schedule(actor, this.nodeOf(from), this.world.nodes[to], id as never, 0);
  }

  answer({ answers, next }: Handling): void {
    for (const { label, reply } of answers) this.world.nodes[next.index].answer(label.id as never, reply.id);
  }

  /** Gives nothing once the model has thrown, since that ends a step. */
  recall(origin: Origin, state: ProcessState | undefined, input: unknown): Transition | undefined {
    const { lookups, transitions } = this;
    if (transitions.at(-1)?.error) return undefined;
    const ways = state ? lookups.resume(state, this.datumOf(input)) : lookups.start(origin);
    const transition = ways[ways.length === 1 ? 0 : this.script.pick(ways.length)];
    if (!transition.isStillWaiting) transitions.push(transition);
    for (const spawned of transition.spawns) this.spawn(spawned);
    return transition;
  }

  private respond(handling: Handling): unknown {
    const { context } = this;
    const { actor, from, to } = this.world.delivered!;
    this.answer(handling);
    for (const { task, body, data } of handling.forCaller) {
      if (body) this.spawn(context.origin(from.name, actor, task!, body, data.data));
      else this.schedule(context.message(actor, from.name, to.name, data.data as Request));
    }
    return handling.isParked ? new Later(handling.response.id as never) : handling.response.id;
  }

  private setUp(part: Part, script: Script): void {
    const { world } = this;
    world.clear();
    this.script = script;
    this.transitions = [];
    this.part = part;
    for (const { message, kind } of part.orphans) {
      const { actor, from, to, id } = message;
      if (kind === 'scheduled') this.schedule(message);
      else world.emit({ actor, from: this.nodeOf(from), to: world.nodes[to], request: id as never }, kind === 'copy');
    }
    this.calls = world.calls.slice();
    this.coroutines = part.waiters.map(({ process, calls }) => {
      const coroutine = this.spawn(process.origin, process);
      coroutine.actor = process.actor;
      world.startSpawned();
      for (let position = 0; position < calls.length; position++)
        this.advance(coroutine.callAt(position), calls[position]);
      return coroutine;
    });
  }

  /** Brings a call that has just been sent to where it has got. */
  private advance(call: Call, { state, value }: CallStatus): void {
    call.state = state;
    call.reply = call.label = value?.id as never;
    if (state === 'parked') call.to.parked.push(call);
    if (state !== 'done') return;
    const { fanOut } = call.caller!;
    fanOut!.replies[call.position] = call.reply;
    fanOut!.missing--;
    call.caller = undefined;
  }

  private readBack(): Outcome {
    const { world, activities, context } = this;
    const waiters: Waiter[] = [];
    const orphans: Orphan[] = [];
    for (const node of world.nodes) {
      for (const coroutine of node.coroutines) {
        if (coroutine.sleepsFor) continue;
        const process = (coroutine.routine as CachedProcess).state!;
        const calls = process.calls.map((_, position) => this.statusOf(coroutine, position));
        waiters.push(activities.waiter(process, calls));
      }
    }
    for (const call of world.calls) {
      if (call.caller || call.state === 'done') continue;
      const known = this.part.orphans[this.calls.indexOf(call)];
      orphans.push(known ?? activities.orphan(context.messages.items[call.request as never], kindOf(call)));
    }
    return { waiters, orphans, transitions: this.transitions };
  }

  private statusOf(coroutine: Coroutine, position: number): CallStatus {
    const { state, caller, reply, label } = coroutine.callAt(position);
    if (caller === undefined) return { state: 'done', value: this.datumOf(coroutine.fanOut!.replies[position]) };
    if (state === 'request' || state === 'lost') return state === 'lost' ? { state } : IN_FLIGHT;
    return { state, value: this.datumOf(state === 'parked' ? label : reply) };
  }

  /** An input other than a number was made by the world itself, as a timeout is. */
  private datumOf(input: unknown): Datum {
    const { data } = this.context;
    if (typeof input === 'number') return data.items[input];
    return Array.isArray(input) ? data.list(input.map((each) => this.datumOf(each))) : data.of(input);
  }

  private moveOf(event: Event): Move {
    if ('orphan' in event) return { do: event.do, call: this.calls[this.part.orphans.indexOf(event.orphan)] };
    if (!('waiter' in event)) return { do: 'crash', node: this.nodeOf((event as { node: string }).node) };
    const coroutine = this.coroutines[this.part.waiters.indexOf(event.waiter)];
    return 'position' in event ? moveOn(coroutine.callAt(event.position), event.do) : { do: event.do, coroutine };
  }

  private nodeOf(name: string): Node {
    return this.world.nodeOf(name) ?? this.world.addNode(name);
  }
}

/** Only a server's answer and a crash reach beyond the process or the request that a step is about. */
export function partOf(event: Event): Part {
  return { waiters: 'waiter' in event ? [event.waiter] : [], orphans: 'orphan' in event ? [event.orphan] : [] };
}
