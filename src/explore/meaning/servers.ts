import type { Violation } from '../../check/violation';
import { copy } from '../../kernel/data';
import type { Request } from '../../kernel/effects';
import { beat } from '../../kernel/heartbeat';
import { canCrash, Host, Later, type Server, type ServerState } from '../../kernel/server';
import { modelError } from '../../run/check-run';
import type { RunNotice } from '../../run/journal';
import { type Decided, everyChoice } from './choices';
import type { Context, Message, Origin } from './context';
import { type Datum, trimmed } from './interner';
import type { Log } from './logs';
import { type Outputs, refuse, requireSame } from './purity';
import { type ForCaller, Recorder } from './recorder';
import { copyState, describeState, type StateDescription, showState } from './server-state';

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
export interface ServerEntry {
  readonly data: ServerData;
  readonly request: Datum<Request> | undefined;
  readonly handlings: readonly Handling[];
  /** The last search that used it. */
  usedBy: object | undefined;
  /** A bit for each renaming under which it is known to hold. */
  holdsUnder: number;
}

/** A `reboot` is a crash and a restart in one. */
export type ServerAction = 'deliver' | 'reboot' | 'crash' | 'restart' | { readonly disturbance: string };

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
  /** Whether it touches nothing but its server, its caller and the shared history. */
  readonly isPlain: boolean;
}

type Act = (server: Server, host: Host) => unknown;

const crash: Act = (server, host) => {
  host.volatile = server.volatile?.(host.durable);
};

const restart: Act = (server, host) => void server.recover?.(host);

const reboot: Act = (server, host) => {
  crash(server, host);
  restart(server, host);
};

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
  const texts = [showState(first.state), showState(second.state)];
  refuse(
    place(),
    texts[0],
    texts[1] === texts[0] ? 'the same values, but other objects shared between them' : texts[1],
  );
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
    let entry = data.handlings.get(request.id);
    if (entry === undefined) {
      const act: Act = (server, host) => server.handle(host, copy(request.data));
      entry = { data, request, handlings: this.step(data, 'deliver', act, request), usedBy: undefined, holdsUnder: 0 };
      data.handlings.set(request.id, entry);
    }
    return entry;
  }

  /** What can happen to a server besides a request. For one that is down, that is its restart. */
  faults(data: ServerData): ServerEntry {
    data.faults ??= { data, request: undefined, handlings: this.workOutFaults(data), usedBy: undefined, holdsUnder: 0 };
    return data.faults;
  }

  private workOutFaults(data: ServerData): readonly Handling[] {
    if (!canCrash(this.context.system, this.context.system.servers[data.index])) return [];
    if (data.isDown) return this.step(data, 'restart', restart);
    // Being down only delays requests, which can be late anyway. So a server may restart at once, unless its recovery
    // tells the history something, whose place among other nodes' steps then matters.
    const reboots = this.step(data, 'reboot', reboot);
    const crashes = reboots.every(({ shared }) => shared.id === 0) ? reboots : this.step(data, 'crash', crash);
    const disturbances = (this.context.system.servers[data.index].faults ?? []).flatMap((disturbance) =>
      this.step(data, { disturbance }, (server, host) => void server.disturb!(host, disturbance)),
    );
    return [...crashes, ...disturbances];
  }

  private step(data: ServerData, action: ServerAction, act: Act, request?: Datum): readonly Handling[] {
    const { constants, logs, rechecks, system } = this.context;
    const place = (): string => {
      const fault = typeof action === 'object' ? action.disturbance : action;
      return `${system.servers[data.index].name}, ${request ? `handling ${request.text}` : `on ${fault}`},`;
    };
    const run = (script: readonly number[]): Run => {
      const result = this.run(data, act, script);
      constants.requireUnchanged(place);
      return result;
    };
    this.size++;
    return everyChoice((script) => {
      let [first, second] = [run(script), run(script)];
      // Each run has a state of its own, so an object that ends up in both came from outside.
      if (constants.addCommon(first.description, second.description)) [first, second] = [run(script), run(script)];
      const { response, isParked } = first;
      requireSameRun(place, first, second);
      rechecks.add(() => requireSameRun(place, first, run(script)));
      const { decisions: choices, notices, spawns, answers, scheduled, forCaller, error } = first.recorder;
      const handling = {
        action,
        decisions: trimmed(choices.taken),
        next: this.intern(data.index, first.state, first.description, action === 'crash'),
        response,
        isParked,
        shared: logs.of([...first.recorder.looks(), ...notices.map((notice) => this.marked(notice))]),
        spawns: trimmed(spawns),
        answers: trimmed(answers),
        scheduled: trimmed(scheduled),
        forCaller: trimmed(forCaller),
        error,
        isPlain:
          !error && action !== 'crash' && spawns.length + answers.length + scheduled.length + forCaller.length === 0,
      };
      return [handling, choices];
    });
  }

  /** The shared history tells a server's claim from a client's. */
  private marked(notice: Datum<RunNotice>): Datum<RunNotice> {
    return notice.data.type === 'commit-ts' ? this.context.data.of({ ...notice.data, byServer: true }) : notice;
  }

  private run(data: ServerData, act: Act, script: readonly number[]): Run {
    const { context } = this;
    const { constants, system } = context;
    const server = system.servers[data.index];
    const recorder = new Recorder(context, server.name).beginStep(script);
    beat();
    try {
      const host = new Host(server.name, system, recorder.node, copyState(data.state, data.isTree, constants), false);
      const reply = act(server, host);
      const isParked = reply instanceof Later;
      const response = context.data.of(isParked ? reply.label : reply);
      const state = { rows: host.rows, durable: host.durable, volatile: host.volatile };
      const outputs = recorder.outputs([isParked ? 'later' : undefined, response]);
      return { recorder, response, isParked, state, description: this.describe(state), outputs };
    } catch (thrown) {
      recorder.error = modelError(thrown);
      const state = copyState(data.state, data.isTree, constants);
      const [response, description] = [context.data.of(undefined), this.describe(state)];
      return { recorder, response, isParked: false, state, description, outputs: recorder.outputs([]) };
    }
  }

  private describe(state: ServerState): StateDescription {
    return describeState(state, this.context.constants, this.context.data.keys);
  }

  private intern(index: number, state: ServerState, { key, isTree }: StateDescription, isDown: boolean): ServerData {
    const known = this.known[index][isDown ? 'down' : 'up'];
    let data = known.get(key);
    if (data === undefined) {
      data = { id: this.items.length, index, state, isTree, isDown, handlings: new Map(), faults: undefined };
      known.set(key, data);
      this.items.push(data);
    }
    return data;
  }
}
