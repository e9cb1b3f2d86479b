import { type Address, call, type Host, type Process, type RequestOf, type Server } from '../../src/modelling';
import { type Grant, ORACLE, type OracleProtocol, requestTimestamps } from './oracle';
import type { PercolatorRules } from './rules';
import type { Cluster, PercolatorClient } from './types';

/**
 * The part of a worker that keeps at most one call to the oracle outstanding for all its transactions. A request that
 * arrives meanwhile waits for the next call: a timestamp fetched before it was asked for would be stale.
 */

interface BatcherProtocol extends OracleProtocol {
  /** Answers the batch in flight and takes the next. The reply is how many timestamps that one needs. */
  'batch-handover': { request: { first: number }; reply: number };
}

export const BATCHER: Address<BatcherProtocol> = 'batcher';

interface Ticket {
  readonly label: string;
  readonly count: number;
}

type Batcher = Host<PercolatorRules, Cluster, never, undefined, { inFlight: Ticket[]; queued: Ticket[] }>;

function* fetchBatches(client: PercolatorClient, size: number): Process<void> {
  for (let count: number | 'timeout' = size; count !== 'timeout' && count > 0; ) {
    const first: number = yield* requestTimestamps(client, ORACLE, count);
    count = yield* call(BATCHER, { type: 'batch-handover', first });
  }
}

function enqueue(batcher: Batcher, count: number): unknown {
  const { inFlight, queued } = batcher.volatile;
  const side = inFlight[0]?.label.startsWith('even') ? 'odd' : 'even';
  const ticket = { label: `${side} ${queued.length}`, count };
  if (inFlight.length === 0) batcher.spawn('fetch', fetchBatches, count);
  (inFlight.length === 0 ? inFlight : queued).push(ticket);
  return batcher.later(ticket.label);
}

function handOver(batcher: Batcher, first: number): number {
  const { inFlight, queued } = batcher.volatile;
  if (inFlight.length > 1) batcher.probe('requests shared a batch of timestamps');
  let next = first;
  for (const { label, count } of inFlight) {
    batcher.answer(label, { first: next, replica: undefined } satisfies Grant);
    next += count;
  }
  batcher.volatile = { inFlight: queued, queued: [] };
  return queued.reduce((total, ticket) => total + ticket.count, 0);
}

export const batcherServer: Server<Batcher, RequestOf<BatcherProtocol>> = {
  name: BATCHER,
  role: 'batcher',
  volatile: () => ({ inFlight: [], queued: [] }),
  handle: (batcher, request) =>
    request.type === 'timestamp' ? enqueue(batcher, request.count) : handOver(batcher, request.first),
};
