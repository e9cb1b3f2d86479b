import { inspect } from 'node:util';
import type { Violation } from '../../check/violation';
import { copy } from '../../kernel/data';
import type { Request } from '../../kernel/effects';
import { beat } from '../../kernel/heartbeat';
import { canCrash, Host, Later, type Server, type ServerState } from '../../kernel/server';
import { modelError } from '../../run/check-run';
import { cached, trimmed } from '../search/interning';
import { everyWay, Script } from '../search/script';
import type { Decided } from './choices';
import type { Context, Entry, Message, Origin } from './context';
import type { Datum } from './data-pool';
import type { Log } from './logs';
import { type Outputs, refuse, requireSame } from './purity';
import { type ForCaller, Recorder } from './recorder';
import { copyState, describeState, type StateDescription } from './server-state';

/** One server's interned state. */
export interface ServerData {
  readonly id: number;
  /** The server's place in the system. */
  readonly index: number;
  readonly state: ServerState;
  readonly isTree: boolean;
  readonly isDown: boolean;
  /** By request. */
  readonly handlings: Map<number, ServerEntry>;
  faults: ServerEntry | undefined;
}

/** What a request, or without one the faults, can make of a server. */
export interface ServerEntry extends Entry {
  readonly data: ServerData;
  readonly request: Datum<Request> | undefined;
  readonly handlings: readonly Handling[];
}

/** A `reboot` is a crash and a restart in one. */
type ServerAction = 'deliver' | 'reboot' | 'crash' | 'restart' | { readonly disturbance: string };

/** One way in which a step on a server can go. */
export interface Handling {
  readonly action: ServerAction;
  readonly decisions: readonly Decided[];
  readonly next: ServerData;
  /** The reply or, if the call `isParked`, its label. */
  readonly response: Datum;
  readonly isParked: boolean;
  readonly shared: Log;
  readonly spawns: readonly Origin[];
  readonly answers: readonly { readonly label: Datum; readonly reply: Datum }[];
  readonly scheduled: readonly Message[];
  readonly forCaller: readonly ForCaller[];
  readonly error: Violation | undefined;
  /** Whether the step touches nothing but its server, its caller and the shared history. */
  readonly isPlain: boolean;
}

/** Gives the reply, if the action is to deliver a request. */
function perform(action: ServerAction, server: Server, host: Host, request: Datum<Request> | undefined): unknown {
  if (action === 'deliver') return server.handle(host, copy(request!.data));
  if (typeof action === 'object') server.disturb!(host, action.disturbance);
  if (action === 'crash' || action === 'reboot') host.volatile = server.volatile?.(host.durable);
  if (action === 'restart' || action === 'reboot') server.recover?.(host);
  return undefined;
}

const ON_ONE_LINE = { depth: null, breakLength: Infinity, compact: true, maxArrayLength: null, maxStringLength: null };

interface Run {
  readonly recorder: Recorder;
  readonly response: Datum;
  readonly isParked: boolean;
  readonly state: ServerState;
  readonly description: StateDescription;
  readonly outputs: Outputs;
}

function requireSameRun(place: () => string, first: Run, second: Run): void {
  requireSame(place, first.outputs, second.outputs);
  if (first.description.key === second.description.key) return;
  const [one, other] = [first, second].map(({ state }) => inspect(state, ON_ONE_LINE));
  refuse(place(), one, other === one ? 'the same values, but other objects shared between them' : other);
}

function entryOf(data: ServerData, request: ServerEntry['request'], handlings: readonly Handling[]): ServerEntry {
  return { data, request, handlings, usedBy: undefined, holdsUnder: 0 };
}

/** The states of all servers, and what each request or fault makes of them, worked out once by the real handlers. */
export class Servers {
  /** For each server, by key. */
  private readonly known: readonly Record<'up' | 'down', Map<string, ServerData>>[];
  readonly items: ServerData[] = [];
  readonly initial: readonly ServerData[];
  /** How many steps have been worked out. */
  size = 0;

  constructor(private readonly context: Context) {
    const { constants } = context;
    this.known = constants.initialStates.map(() => ({ up: new Map(), down: new Map() }));
    this.initial = constants.initialStates.map((state, index) =>
      this.intern(index, state, this.describe(state), false),
    );
  }

  handle(data: ServerData, request: Datum<Request>): ServerEntry {
    return cached(data.handlings, request.id, () => entryOf(data, request, this.step(data, 'deliver', request)));
  }

  /** What can happen to a server besides a request. For one that is down, that is its restart. */
  faults(data: ServerData): ServerEntry {
    data.faults ??= entryOf(data, undefined, this.workOutFaults(data));
    return data.faults;
  }

  private workOutFaults(data: ServerData): readonly Handling[] {
    const server = this.context.system.servers[data.index];
    if (!canCrash(this.context.system, server)) return [];
    if (data.isDown) return this.step(data, 'restart');
    // Being down only delays requests, which can be late anyway. So a server may restart at once, unless its recovery
    // tells the history something, whose place among other nodes' steps then matters.
    const reboots = this.step(data, 'reboot');
    const crashes = reboots.every(({ shared }) => shared.id === 0) ? reboots : this.step(data, 'crash');
    return [...crashes, ...(server.faults ?? []).flatMap((disturbance) => this.step(data, { disturbance }))];
  }

  private step(data: ServerData, action: ServerAction, request?: Datum<Request>): readonly Handling[] {
    const { constants, logs, rechecks, system } = this.context;
    const place = (): string => {
      const fault = typeof action === 'object' ? action.disturbance : action;
      return `${system.servers[data.index].name}, ${request ? `handling ${request.text}` : `on ${fault}`},`;
    };
    const run = (script: Script): Run => {
      const result = this.run(data, action, request, script);
      constants.requireUnchanged(place);
      return result;
    };
    this.size++;
    return everyWay((script) => {
      const { plan } = script;
      const rerun = (): Run => run(new Script(plan));
      let [first, second] = [run(script), rerun()];
      // Each run has a state of its own, so an object that ends up in both came from outside.
      if (constants.addCommon(first.description, second.description)) [first, second] = [rerun(), rerun()];
      const { response, isParked } = first;
      requireSameRun(place, first, second);
      rechecks.add(() => requireSameRun(place, first, rerun()));
      const { decisions: choices, notices, spawns, answers, scheduled, forCaller, error } = first.recorder;
      return {
        action,
        decisions: trimmed(choices.taken),
        next: this.intern(data.index, first.state, first.description, action === 'crash'),
        response,
        isParked,
        shared: logs.of([...first.recorder.looks(), ...notices]),
        spawns: trimmed(spawns),
        answers: trimmed(answers),
        scheduled: trimmed(scheduled),
        forCaller: trimmed(forCaller),
        error,
        isPlain:
          !error && action !== 'crash' && spawns.length + answers.length + scheduled.length + forCaller.length === 0,
      };
    });
  }

  private run(data: ServerData, action: ServerAction, request: Datum<Request> | undefined, script: Script): Run {
    const { context } = this;
    const { constants, system } = context;
    const server = system.servers[data.index];
    const recorder = new Recorder(context, server.name).beginStep(script);
    const copyOfState = (): ServerState => copyState(data.state, data.isTree, constants.numbers);
    beat();
    try {
      const host = new Host(server.name, system, recorder.node, copyOfState(), false);
      const reply = perform(action, server, host, request);
      const isParked = reply instanceof Later;
      const response = context.data.of(isParked ? reply.label : reply);
      const state = { rows: host.rows, durable: host.durable, volatile: host.volatile };
      const outputs = recorder.outputs([isParked ? 'later' : undefined, response]);
      return { recorder, response, isParked, state, description: this.describe(state), outputs };
    } catch (thrown) {
      recorder.error = modelError(thrown);
      const state = copyOfState();
      const [response, description] = [context.data.of(undefined), this.describe(state)];
      return { recorder, response, isParked: false, state, description, outputs: recorder.outputs([]) };
    }
  }

  private describe(state: ServerState): StateDescription {
    return describeState(state, this.context.constants.numbers, this.context.data.keys);
  }

  private intern(index: number, state: ServerState, { key, isTree }: StateDescription, isDown: boolean): ServerData {
    const { items } = this;
    return cached(this.known[index][isDown ? 'down' : 'up'], key, () => {
      items.push({ id: items.length, index, state, isTree, isDown, handlings: new Map(), faults: undefined });
      return items.at(-1)!;
    });
  }
}
