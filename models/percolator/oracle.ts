import {
  type Address,
  type Again,
  again,
  type Client,
  call,
  type Host,
  type ModelInvariant,
  neverFalls,
  type Process,
  type RequestOf,
  retry,
  type Server,
  type Setting,
} from '../../src/modelling';

/**
 * The timestamp oracle: two replicas over one store. The replicas are one server here, since they share only that
 * store. The oracle needs little from its model, so that other models can reuse it.
 */

export interface Grant {
  readonly first: number;
  readonly replica: number | undefined;
}

export interface OracleProtocol {
  /** A client stays with the `replica` that last answered it. Without one, the request finds whichever leads. */
  timestamp: { request: { count: number; replica: number | undefined }; reply: Grant | 'not-leader' };
}

/** What a replica's background work sends to it. */
type Chore =
  | { readonly type: 'update_clock'; readonly replica: number; readonly next: number }
  | { readonly type: 'load_bound'; readonly lease: number };

const CHORE_MILLISECONDS = 20;
/** A replica's `next` from its resignation until it has loaded the saved bound. */
export const CLEARED = 0;
/** A replica's `lease` once it has resigned. */
const NO_LEASE = -1;

export const reelection: Setting = {
  name: 'reelection',
  summary: "whether the oracle's leader can resign, and be elected again with its memory",
  default: 'off',
  choices: ['off', 'on'],
  draw: (random) => (random.chance(0.3) ? 'on' : 'off'),
};

export const ORACLE: Address<OracleProtocol> = 'oracle';

interface Store {
  /** No timestamp above this has been served. */
  reserved: number;
  /** The generation of the leader's lease. Replica `lease % 2` holds it. */
  lease: number;
}

export interface Replica {
  /** The generation that the replica holds, or last held. */
  readonly lease: number;
  next: number;
  limit: number;
}

export interface OracleRules {
  holdsLease(oracle: Oracle, replica: Replica): boolean;
  reserve(oracle: Oracle, replica: Replica, count: number): void;
  updateClock(replica: Replica, next: number): void;
}

export type Oracle = Host<OracleRules, { readonly oracleRange: number }, never, Store, (Replica | null)[]>;

/** A new leader starts above the saved bound, and so above all that has been served. */
export const boundNeverFalls = (): ModelInvariant<object, unknown> =>
  neverFalls('oracle-bound-never-falls', 'oracle', (oracle: Oracle) => oracle.durable.reserved);

/**
 * Called before each answer of the oracle. Says whether this replica still leads: one that has paused may have been
 * replaced without knowing.
 */
export function holdsLease(oracle: Oracle, replica: Replica): boolean {
  return replica.lease === oracle.durable.lease;
}

/**
 * Called when the oracle's range has fewer than `count` timestamps left. Raises the replica's limit, and persists the
 * new range before any of it is served.
 */
export function reserve(oracle: Oracle, replica: Replica, count: number): void {
  replica.limit = replica.next - 1 + Math.max(count, oracle.cluster.oracleRange);
  oracle.durable.reserved = Math.max(oracle.durable.reserved, replica.limit);
}

/**
 * Called when the oracle's background update lands. Moves the replica's counter up to `next`. The background update can
 * outlast a resignation. Only loading the saved bound may refill a cleared counter.
 */
export function updateClock(replica: Replica, next: number): void {
  if (replica.next !== CLEARED) replica.next = Math.max(replica.next, next);
}

function takeOffice({ reserved, lease }: Store, replicas: (Replica | null)[]): (Replica | null)[] {
  replicas[lease % 2] = { lease, next: reserved + 1, limit: reserved };
  return replicas;
}

/** The leader clears its counter with an update under way. The other replica leads at once, and loads the bound later. */
function resign(oracle: Oracle): void {
  const { durable, volatile: replicas } = oracle;
  const replica = durable.lease % 2;
  const { next, limit } = replicas[replica]!;
  oracle.schedule<Chore>({ type: 'update_clock', replica, next }, CHORE_MILLISECONDS);
  replicas[replica] = { lease: NO_LEASE, next: CLEARED, limit };
  const lease = ++durable.lease;
  const successor = replicas[lease % 2];
  // A replica that was deposed without knowing finds out, and clears its counter, before it stands for election again.
  replicas[lease % 2] = successor?.lease === NO_LEASE ? { ...successor, lease } : { lease, next: CLEARED, limit: 0 };
  oracle.schedule<Chore>({ type: 'load_bound', lease }, CHORE_MILLISECONDS);
}

function handle(oracle: Oracle, request: RequestOf<OracleProtocol> | Chore): unknown {
  const { durable, volatile: replicas } = oracle;
  if (request.type === 'timestamp') return serve(oracle, request);
  if (request.type === 'update_clock') oracle.rules.updateClock(replicas[request.replica]!, request.next);
  else if (request.lease === durable.lease) takeOffice(durable, replicas);
  return 'done';
}

function serve(oracle: Oracle, { count, replica: addressed }: RequestOf<OracleProtocol>): Grant | 'not-leader' {
  const index = addressed ?? oracle.durable.lease % 2;
  const replica = oracle.volatile[index];
  if (replica === null || !oracle.rules.holdsLease(oracle, replica)) {
    oracle.probe('deposed oracle refused a request');
    return 'not-leader';
  }
  if (replica.next === CLEARED) {
    if (replica.limit > 0) oracle.probe('re-elected oracle had yet to load its bound');
    return 'not-leader';
  }
  if (replica.next + count - 1 > replica.limit) oracle.rules.reserve(oracle, replica, count);
  const first = replica.next;
  replica.next += count;
  oracle.issued(first, count);
  return { first, replica: index };
}

export function oracleServer(
  firstTimestamp: number,
  mayResign = false,
): Server<Oracle, RequestOf<OracleProtocol> | Chore> {
  return {
    name: ORACLE,
    role: 'oracle',
    durable: { reserved: firstTimestamp - 1, lease: 0 },
    volatile: (store) => takeOffice(store, [null, null]),
    handle,
    recover: (oracle) => oracle.probe('oracle restarted'),
    faults: mayResign ? ['oracle-failover', 'oracle-resignation'] : ['oracle-failover'],
    disturb(oracle, fault) {
      if (fault === 'oracle-resignation') return resign(oracle);
      // The lease ends for its holder no later than the standby sees it end, so both happen in this one step.
      oracle.durable.lease++;
      takeOffice(oracle.durable, oracle.volatile);
      oracle.probe('standby oracle took over');
    },
    describe: ({ durable, volatile }) =>
      `next timestamp ${volatile[durable.lease % 2]!.next || 'not loaded'}, reserved up to ${durable.reserved}, replica ${(durable.lease % 2) + 1} leads`,
  };
}

type OracleClient = Client<unknown, unknown, { replica: number | undefined }>;

interface Order {
  readonly from: Address<OracleProtocol>;
  readonly count: number;
}

/** Asks until it has `count` timestamps in a row, and returns the first. */
export function requestTimestamps(
  _client: OracleClient,
  from: Address<OracleProtocol>,
  count: number,
): Process<number> {
  return retry({ from, count }, tryOracle);
}

function* tryOracle(order: Order, { cache }: OracleClient): Process<number | Again<Order>> {
  const reply = yield* call(order.from, { type: 'timestamp', count: order.count, replica: cache.replica });
  const granted = typeof reply === 'object';
  cache.replica = granted ? reply.replica : undefined;
  return granted ? reply.first : again(order);
}
