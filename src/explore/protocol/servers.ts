import type { Violation } from '../../check/violation';
import { canonical, copy } from '../../kernel/data';
import type { Request } from '../../kernel/effects';
import {
  Host,
  initialState,
  Later,
  type Lease,
  type Server,
  type ServerState,
  type ServerSurroundings,
} from '../../kernel/server';
import { type ExpiryStep, SESSION_LEASE } from '../../kernel/steps';
import { modelError } from '../../scenario/judge';
import { BrokenAssumption } from './assumptions';
import { everyChoice } from './choices';
import { type Context, type Message, type Origin, Recorder } from './context';
import { type Datum, Interner } from './interner';
import type { Log } from './logs';
import { requireSame } from './purity';

/** One server's interned state. */
export interface ServerData {
  readonly id: number;
  /** The server's place in the system. */
  readonly index: number;
  readonly state: ServerState;
  readonly handlings: Map<number, readonly Handling[]>;
  faults: readonly ServerFault[] | undefined;
}

/** One way in which a step on a server can go. */
export interface Handling {
  readonly expiries: readonly ExpiryStep[];
  readonly next: ServerData;
  /** The reply or, if the call `isParked`, its label. */
  readonly response: Datum;
  readonly isParked: boolean;
  readonly shared: Log;
  readonly spawns: readonly Origin[];
  readonly answers: readonly { readonly label: Datum; readonly reply: Datum }[];
  readonly scheduled: readonly Message[];
  readonly error: Violation | undefined;
  /** Whether it touches nothing but its server, its caller and the ledger. */
  readonly isPlain: boolean;
}

export interface ServerFault {
  /** Missing for a crash and restart. */
  readonly disturbance: string | undefined;
  readonly handling: Handling;
}

class ServerRecorder extends Recorder implements ServerSurroundings {
  readonly answers: Handling['answers'][number][] = [];
  readonly scheduled: Message[] = [];

  deadline(): number {
    return 0;
  }

  leaseEnds({ name, of }: Lease): boolean {
    return this.choices.expires(name, of);
  }

  sessionEnds(owner: string): boolean {
    return this.choices.expires(SESSION_LEASE, owner);
  }

  answer(label: string, reply: unknown): void {
    this.answers.push({ label: this.context.data.of(label), reply: this.context.data.of(reply) });
  }

  schedule(request: Request): void {
    this.scheduled.push(this.context.message(this.node, this.node, this.node, request));
  }

  override outputs(): string {
    let text = super.outputs();
    for (const { label, reply } of this.answers) text += ` answer to ${label.text} ${reply.text}`;
    for (const { request } of this.scheduled) text += ` schedule ${request.text}`;
    return text;
  }
}

function textOf({ rows, durable, volatile }: ServerState): string {
  return `rows ${canonical([...rows])} durable ${canonical(durable)} volatile ${canonical(volatile)}`;
}

/** The states of all servers, and what each request or fault makes of them, worked out once by the real handlers. */
export class Servers {
  private readonly known = new Interner<ServerData>();
  readonly items: readonly ServerData[] = this.known.items;
  readonly initial: readonly ServerData[];
  /** For each server, whether it is taken to have no state. */
  readonly isStateless: readonly boolean[];

  constructor(private readonly context: Context) {
    const { servers } = context.system;
    this.initial = servers.map(initialState).map((state, index) => this.intern(index, state, textOf(state)));
    const isAssumed = context.assumptions.has('stateless servers stay so');
    this.isStateless = servers.map((each) => isAssumed && !each.rows && each.durable === undefined && !each.volatile);
  }

  handle(data: ServerData, request: Datum<Request>): readonly Handling[] {
    let handlings = data.handlings.get(request.id);
    if (handlings === undefined) {
      handlings = this.step(data, `handling ${request.text}`, (server, host) =>
        server.handle(host, copy(request.data)),
      );
      data.handlings.set(request.id, handlings);
    }
    return handlings;
  }

  /** A server that is down only delays its requests, which can be late anyway. So it restarts at once. */
  faults(data: ServerData): readonly ServerFault[] {
    data.faults ??= [undefined, ...(this.context.system.servers[data.index].faults ?? [])].flatMap((disturbance) =>
      this.step(data, `on ${disturbance ?? 'restart'}`, (server, host) => {
        if (disturbance !== undefined) return void server.disturb!(host, disturbance);
        host.volatile = server.volatile?.(host.durable);
        server.recover?.(host);
      }).map((handling) => ({ disturbance, handling })),
    );
    return data.faults;
  }

  private step(data: ServerData, doing: string, act: (server: Server, host: Host) => unknown): Handling[] {
    const { name } = this.context.system.servers[data.index];
    return everyChoice((script) => {
      const first = this.run(data, act, script);
      const recheck = (): void =>
        requireSame(() => `${name}, ${doing},`, first.outputs, this.run(data, act, script).outputs);
      recheck();
      this.context.rechecks.add(recheck);
      const { choices, notices, spawns, answers, scheduled, error } = first.recorder;
      const next = this.intern(data.index, first.state, first.stateText);
      if (next !== data && this.isStateless[data.index]) throw new BrokenAssumption('stateless servers stay so');
      const { response, isParked } = first;
      const isPlain = !error && spawns.length + answers.length + scheduled.length === 0;
      const shared = this.context.logs.of(notices);
      return {
        choices,
        expiries: choices.expiries,
        next,
        response,
        isParked,
        shared,
        spawns,
        answers,
        scheduled,
        error,
        isPlain,
      };
    });
  }

  private run(data: ServerData, act: (server: Server, host: Host) => unknown, script: readonly boolean[]): Run {
    const { context } = this;
    const server = context.system.servers[data.index];
    const recorder = new ServerRecorder(context, server.name, server.name, script);
    try {
      const host = new Host(server.name, context.system, recorder, data.state, true);
      const reply = act(server, host);
      const isParked = reply instanceof Later;
      const response = context.data.of(isParked ? reply.label : reply);
      const state = {
        rows: new Map([...data.state.rows, ...host.rows]),
        durable: host.durable,
        volatile: host.volatile,
      };
      const stateText = textOf(state);
      return {
        recorder,
        response,
        isParked,
        state,
        stateText,
        outputs: `${response.text}${recorder.outputs()} ${stateText}`,
      };
    } catch (thrown) {
      recorder.error = modelError(thrown);
      const { state } = data;
      const response = context.data.of(undefined);
      return { recorder, response, isParked: false, state, stateText: textOf(state), outputs: recorder.outputs() };
    }
  }

  private intern(index: number, state: ServerState, text: string): ServerData {
    return this.known.intern(`${index} ${text}`, (id) => ({
      id,
      index,
      state,
      handlings: new Map(),
      faults: undefined,
    }));
  }
}

interface Run {
  readonly recorder: ServerRecorder;
  readonly response: Datum;
  readonly isParked: boolean;
  readonly state: ServerState;
  readonly stateText: string;
  readonly outputs: string;
}
