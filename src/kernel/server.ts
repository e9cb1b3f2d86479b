import { copy } from './data';
import type { Request } from './effects';
import { type Body, Participant, type Runtime } from './participant';

/** When something ends: at a time in microseconds or, in the fair order, once the world has had more than so many waits. */
export interface Deadline {
  readonly until: number;
  readonly waits: number;
}

/** A handle on something that ends with time. It lives in the state of the server that judges it; pass on no copies. */
export interface Lease {
  readonly of: string;
  readonly name: string;
  /** @internal */
  readonly until: number;
  /** @internal */
  readonly waits: number;
  /** @internal */
  ended: boolean;
}

/** What a handler returns in place of a reply that it will give through `answer`. */
export class Later {
  constructor(readonly label: string) {}
}

/** What a driver gives to a server's code. */
export interface ServerRuntime extends Runtime {
  /** Of a lease that starts now. */
  deadline(milliseconds: number): Deadline;
  /** Whether a lease that was alive so far ends now. A yes is a step, recorded just before the current one. */
  leaseEnds(lease: Lease): boolean;
  sessionEnds(owner: string, milliseconds: number): boolean;
  answer(label: string, reply: unknown): void;
  schedule(request: Request, milliseconds: number): void;
  readonly caller: Caller;
}

/**
 * The node whose request a local server is handling. Such a server is part of that node's process, so it can start work
 * there, which goes by the caller's name, stalls with the caller and dies with it.
 */
export interface Caller {
  spawn(task: string, body: Body, args: unknown): void;
  /** Has the server handle `request` after exactly this long or, given 0, at any moment. */
  schedule(request: Request, milliseconds: number): void;
  /** Its clock, once that shows at least `awaited`. In a search no other time passes. */
  readClock(awaited: number): number;
}

export interface ServerState<Row = unknown, Durable = unknown, Volatile = unknown> {
  /** Rows survive a crash, like `durable`. They stand apart so that the audit can copy them one at a time. */
  readonly rows: Map<string, Row>;
  readonly durable: Durable;
  readonly volatile: Volatile;
}

/** A server's view of the world: its state, which a handler changes in place, and what else it can do. */
export class Host<
  Rules = unknown,
  Cluster = unknown,
  Row = unknown,
  Durable = unknown,
  Volatile = unknown,
> extends Participant<Rules, Cluster, ServerRuntime> {
  readonly durable: Durable;
  volatile: Volatile;
  /** @internal */
  readonly rows: Map<string, Row>;
  /** @internal If somebody keeps track: the keys of the rows that have been taken. */
  opened: string[] | undefined = undefined;

  /** @internal With `copyOnWrite`, `state` is never changed. */
  constructor(
    name: string,
    system: { readonly rules: Rules; readonly cluster: Cluster },
    runtime: ServerRuntime,
    private readonly state: ServerState<Row, Durable, Volatile>,
    copyOnWrite: boolean,
  ) {
    super(name, system.rules, system.cluster, runtime);
    this.durable = copyOnWrite ? copy(state.durable) : state.durable;
    this.volatile = copyOnWrite ? copy(state.volatile) : state.volatile;
    this.rows = copyOnWrite ? new Map() : state.rows;
  }

  row(key: string): Row {
    this.opened?.push(key);
    return this.rows.get(key) ?? this.copyRow(key);
  }

  /** A row that will only be looked at. */
  peek(key: string): Readonly<Row> {
    return this.row(key);
  }

  /** @internal The keys of all the server's rows. */
  keys(): string[] {
    return [...this.state.rows.keys()];
  }

  /** Starts a lease. To refresh one, put a new generation in its place. */
  lease(of: string, name: string, milliseconds: number): Lease {
    const { until, waits } = this.runtime.deadline(milliseconds);
    return { of, name, until, waits, ended: false };
  }

  /** Judges a lease by this server's clock, which may be skewed. */
  expired(lease: Lease): boolean {
    lease.ended ||= this.runtime.leaseEnds(lease);
    return lease.ended;
  }

  /**
   * Whether the client behind `owner`, a transaction, has let its session lease run out. Keep-alives are not sent as
   * messages: the lease holds while the client runs, and is taken up again when a stalled client comes back.
   */
  sessionExpired(owner: string, milliseconds: number): boolean {
    return this.runtime.sessionEnds(owner, milliseconds);
  }

  /** Return this to leave the caller waiting, until `answer` is called with the same label or the call times out. */
  later(label: string): Later {
    return new Later(label);
  }

  /** Replies to every call that waits under `label`. */
  answer(label: string, reply: unknown): void {
    this.runtime.answer(label, reply);
  }

  /** Has this server handle `request` after about this long. Only a crash loses it. */
  schedule<Scheduled extends Request>(request: Scheduled, milliseconds: number): void {
    this.runtime.schedule(request, milliseconds);
  }

  /** Tells the bench of timestamps handed out, which must exceed all earlier ones. */
  issued(first: number, count: number): void {
    this.tell({ type: 'issued', first, count });
  }

  private copyRow(key: string): Row {
    const original = this.state.rows.get(key);
    if (original === undefined) throw new Error(`${this.name} holds no row ${JSON.stringify(key)}`);
    const row = copy(original);
    this.rows.set(key, row);
    return row;
  }
}

/** A server's first state and its code. `Self` is its kind of `Host`. */
export interface Server<Self extends Host = Host, Message extends Request = Request> {
  readonly name: string;
  /** Such as `tablet` or `oracle`. Crashes are counted by role. */
  readonly role: string;
  /** Set if it is part of its callers' own process: no network lies between them, and it never crashes by itself. */
  readonly local?: boolean;
  readonly rows?: Map<string, ReturnType<Self['row']>>;
  readonly durable?: Self['durable'];
  /** The volatile state, at the start and after a crash. */
  volatile?(durable: Self['durable']): Self['volatile'];
  /** Handles one message atomically, and returns the reply or `host.later(...)`. */
  handle(host: Self, request: Message): unknown;
  /** Runs on restart after a crash. */
  recover?(host: Self): void;
  /** Suffers one of `faults`. */
  disturb?(host: Self, fault: string): void;
  /** Faults of this server's own, such as a failover. Each spends one of the explorer's `--crashes`. */
  readonly faults?: readonly string[];
  /** For reports: the cells in each column of a row, newest first. */
  describeRow?(row: ReturnType<Self['row']>): Readonly<Record<string, readonly string[]>>;
  /** For reports: one line about the rest of the state. */
  describe?(host: Self): string;
  /** @internal For a run that is stuck: where the callers that it has parked under these labels wait, as a clause. */
  describeWaits?(host: Self, labels: readonly string[]): string | undefined;
  /** @internal */
  readonly machine?: MachineHooks<Self>;
}

/** What only a server that stands for a machine has. Its timers are exact, and its state cannot be copied. */
export interface MachineHooks<Self extends Host = Host> {
  /** Runs as the power fails. */
  crash(host: Self): void;
  /** The message that was to be delivered to it, on a stream, is lost. */
  lose?(host: Self): void;
  /** Whether the network may hand it this request twice. */
  mayGetTwice?(request: Request): boolean;
  /** Whether a crash now could lose something that it has written. */
  hasUnsyncedData(): boolean;
  /** Whether its program has ended lately, so that it is too soon to say that it has come up. */
  isStarting(): boolean;
}

/** The servers of a model, set up for one run. */
export interface System<Rules = unknown, Cluster = unknown> {
  readonly rules: Rules;
  readonly cluster: Cluster;
  readonly servers: readonly Server[];
  readonly clockBound?: number | undefined;
  /** Whether all clients are one process, so that none can crash alone. */
  readonly clientsShareProcess?: boolean | undefined;
  /** For a system in which each client is a machine: what handles the messages to it. */
  readonly clientMachine?: ((client: string) => Server) | undefined;
  /**
   * How many of the servers, from the first, are peers, such as Maelstrom's nodes. Only they crash, and partitions lie
   * only between them.
   */
  readonly peers?: number | undefined;
  /** For how many microseconds a caller waits, if not for as long as is usual. */
  readonly callTimeout?: number | undefined;
}

export function hasMachines({ servers }: System): boolean {
  return servers[0]?.machine !== undefined;
}

let placed: { readonly system: System; readonly places: ReadonlyMap<string, number> } | undefined;

/** Each server's place in the system, by name. A run and all its forks share one system, so the last answer is cached. */
export function placesOf(system: System): ReadonlyMap<string, number> {
  if (placed?.system !== system) {
    const places = new Map<string, number>();
    for (let place = 0; place < system.servers.length; place++) places.set(system.servers[place].name, place);
    placed = { system, places };
  }
  return placed.places;
}

const NO_ROWS = new Map<string, never>();

export function initialState(server: Server): ServerState {
  return { rows: server.rows ?? NO_ROWS, durable: server.durable, volatile: server.volatile?.(server.durable) };
}

/** Whether a server can crash or, given none, a client. */
export function canCrash(system: System, server: Server | undefined): boolean {
  if (server === undefined) return !system.clientsShareProcess;
  return server.machine !== undefined || (!server.local && system.peers === undefined);
}
