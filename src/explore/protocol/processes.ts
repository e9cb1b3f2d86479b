import type { Violation } from '../../check/violation';
import { copy } from '../../kernel/data';
import type { Effect, Request } from '../../kernel/effects';
import type { Notice } from '../../kernel/notices';
import { type Body, Client, type ClientSurroundings } from '../../kernel/participant';
import { Routine } from '../../kernel/routine';
import type { ExpiryStep } from '../../kernel/steps';
import { runJob } from '../../scenario/job';
import { modelError } from '../../scenario/judge';
import { Choices, everyChoice } from './choices';
import { type Context, type Message, type Origin, Recorder } from './context';
import { type Datum, Interner } from './interner';
import type { Log } from './logs';
import { requireSame } from './purity';

/** Starts the entries of a trail that hold the answers of `overdue`. */
export const TIMER_MARK = 'timer ';

interface Wait {
  readonly kind: 'call' | 'all' | 'begin' | 'wake';
  readonly actor: string;
  readonly calls: readonly Message[];
}

/** One resumption of a process, with what it did, so that a rerun can be held to it. */
interface Resumption {
  readonly input: Datum;
  readonly answers: readonly boolean[];
  readonly outputs: string;
}

/** A waiting process. A generator cannot be copied, but it is fixed by its origin and the trail of its inputs. */
export interface ProcessState extends Wait {
  readonly id: number;
  readonly origin: Origin;
  readonly trail: readonly string[];
  /** One way to get here. */
  readonly path: readonly Resumption[];
  readonly transitions: Map<number, readonly Transition[]>;
  /** The generator that got here, until its one chance to go on is used. */
  live: Rerun | undefined;
}

export interface Transition {
  readonly expiries: readonly ExpiryStep[];
  /** Missing once the process has ended. */
  readonly next: ProcessState | undefined;
  readonly spawns: readonly Origin[];
  /** The notices for the node's own record, and those for the ledger. */
  readonly record: Log;
  readonly shared: Log;
  readonly error: Violation | undefined;
}

function describeWait(wait: Wait | undefined): string {
  if (wait === undefined) return 'its end';
  return `${wait.kind} as ${wait.actor} ${wait.calls.map(({ to, request }) => `${request.text} to server ${to}`).join()}`;
}

/** One real generator, run from its start. */
class Rerun implements ClientSurroundings {
  readonly trail: string[] = [];
  wait: Wait | undefined;
  choices!: Choices;
  /** Missing while steps are skimmed. */
  step: Recorder | undefined;
  private actor: string;
  private routine: Routine | undefined;

  constructor(
    private readonly context: Context,
    private readonly origin: Origin,
  ) {
    this.actor = origin.actor;
  }

  notice(notice: Notice): void {
    this.step?.notice(notice);
  }

  spawn(task: string, body: Body, args: unknown): void {
    this.step?.spawn(task, body, args);
  }

  overdue(timer: string): boolean {
    const answer = this.choices.expires(timer, this.actor);
    this.trail.push(TIMER_MARK + answer);
    return answer;
  }

  /** Returns what the process did, as text. */
  resume(input: Datum, script: readonly boolean[]): string {
    const step = new Recorder(this.context, this.origin.node, this.actor, script);
    this.step = step;
    this.choices = step.choices;
    try {
      const effect = this.advance(input);
      this.wait = effect && this.waitOf(effect);
    } catch (thrown) {
      step.error = modelError(thrown);
      this.wait = undefined;
    }
    return describeWait(this.wait) + step.outputs();
  }

  /** Takes a step that is known already, without looking at what it does. */
  skim(input: Datum, script: readonly boolean[]): void {
    this.step = undefined;
    this.choices = new Choices(script, this.context.leasesCanEnd);
    this.advance(input);
  }

  private advance(input: Datum): Effect | undefined {
    const { node, task, body, args } = this.origin;
    const { rules, cluster } = this.context.system;
    this.routine ??= new Routine(
      new Client(node, rules, cluster, this),
      body,
      task === undefined ? args : copy(args),
      this.trail,
    );
    const effect = this.routine.resume(copy(input.data));
    if (effect?.kind === 'begin') this.actor = effect.subject as string;
    return effect;
  }

  private waitOf(effect: Effect): Wait {
    const { actor } = this;
    if (effect.kind === 'begin') return { kind: 'begin', actor, calls: [] };
    if (effect.kind !== 'call' && effect.kind !== 'all') return { kind: 'wake', actor, calls: [] };
    const calls = (effect.kind === 'all' ? (effect.subject as Effect[]) : [effect]).map(
      ({ kind, subject, argument }) => {
        if (kind !== 'call') throw new Error('`all` takes calls only');
        return this.context.message(actor, this.origin.node, subject as string, argument as Request);
      },
    );
    return { kind: effect.kind, actor, calls };
  }
}

function nameOf({ node, actor, task }: Origin): string {
  return task === undefined ? node : `${actor}'s ${task}`;
}

/** The states of all processes, and the transitions between them, each worked out once by running the real code. */
export class Processes {
  readonly nothing: Datum;
  private readonly states = new Interner<ProcessState>();
  private readonly starts: (readonly Transition[])[] = [];

  constructor(private readonly context: Context) {
    this.nothing = context.data.of(undefined);
  }

  start(origin: Origin): readonly Transition[] {
    this.starts[origin.id] ??= this.extend(origin, [], this.nothing, undefined);
    return this.starts[origin.id];
  }

  resume(state: ProcessState, input: Datum): readonly Transition[] {
    let transitions = state.transitions.get(input.id);
    if (transitions === undefined) {
      transitions = this.extend(state.origin, state.path, input, state.live);
      state.live = undefined;
      state.transitions.set(input.id, transitions);
    }
    return transitions;
  }

  /** Runs a process along a path again, and holds it to its last step or, if `checksAll`, to every step. */
  private rerun(origin: Origin, path: readonly Resumption[], checksAll = false): Rerun {
    const rerun = new Rerun(this.context, origin);
    path.forEach(({ input, answers, outputs }, position) => {
      const isChecked = checksAll || position === path.length - 1;
      const place = (): string =>
        `${nameOf(origin)}, ${position === 0 ? 'at its start' : `given ${input.text} as input ${position}`},`;
      if (isChecked) requireSame(place, outputs, rerun.resume(input, answers));
      else rerun.skim(input, answers);
    });
    return rerun;
  }

  private extend(origin: Origin, path: readonly Resumption[], input: Datum, live: Rerun | undefined): Transition[] {
    const { logs, rechecks } = this.context;
    // Jobs' transactions are left out of the real-time order, which would multiply the states many times over.
    const sharedTypes = origin.body === runJob ? ['commit-ts'] : ['invoke', 'outcome', 'commit-ts'];
    return everyChoice((script) => {
      const rerun = (script.length === 0 && live) || this.rerun(origin, path);
      const outputs = rerun.resume(input, script);
      const { choices, notices, spawns, error } = rerun.step!;
      const longer = [...path, { input, answers: choices.answers, outputs }];
      if (rerun.wait === undefined) rechecks.add(() => this.rerun(origin, longer, true));
      return {
        choices,
        expiries: choices.expiries,
        next: rerun.wait && this.intern(origin, rerun, rerun.wait, longer),
        spawns,
        record: logs.of(notices.filter(({ data }) => data.type !== 'commit-ts')),
        shared: logs.of(notices.filter(({ data }) => sharedTypes.includes(data.type))),
        error,
      };
    });
  }

  private intern(origin: Origin, live: Rerun, wait: Wait, path: readonly Resumption[]): ProcessState {
    const trail = [...live.trail];
    const key = `${origin.id}\n${trail.join('\n')}`;
    const { kind, actor, calls } = wait;
    const state = this.states.intern(key, (id) => ({
      kind,
      actor,
      calls,
      id,
      origin,
      trail,
      path,
      transitions: new Map(),
      live,
    }));
    const place = (): string => `${nameOf(origin)}, after a \`retry\` that should forget its attempts,`;
    if (state.path !== path) requireSame(place, describeWait(state), describeWait(wait));
    return state;
  }
}
