import type { Ask } from '../messages';
import type { Proposal, Store, WriteRecord } from '../types';
import { Draft } from './draft';
import { wakeWaiters } from './lock-waits';
import { checkRoute, notLeader } from './regions';

/**
 * Raft's contract, without Raft. The leader works a command out under its keys' latches and proposes the changes. The
 * changes are applied some time later, and only then answered; or the leader changes first, and they are lost.
 */

/** Returns the reply, or a promise of one. */
export function submit(store: Store, request: Ask): unknown {
  const { volatile } = store;
  const ticket = freeTicket(store);
  if (isLatched(store, request)) {
    store.probe('command waited for a latch');
    volatile.queue.push({ ticket, request });
    return store.later(label(ticket));
  }
  return execute(store, request, ticket) ?? store.later(label(ticket));
}

/** Returns the reply, unless that has to wait for replication. */
function execute(store: Store, request: Ask, ticket: number): unknown {
  const draft = new Draft(store);
  const reply = store.rules.runCommand(store, draft, request);
  const { committed, memoryLock } = draft;
  const proposal = { ticket, keys: request.keys, rows: draft.changes(), reply, committed, memoryLock };
  if (proposal.rows.length === 0 || draft.isPipelined || store.cluster.replication === 0) {
    apply(store, proposal);
    return reply;
  }
  store.volatile.proposals.push(proposal);
  store.schedule({ type: 'replicate', key: request.key }, store.cluster.replication);
  return undefined;
}

function apply(store: Store, { rows, committed }: Proposal): void {
  for (const [key, { lock, writes }, splices] of rows) {
    const row = store.row(key);
    if (row.lock !== null && lock?.startTs !== row.lock.startTs) wakeWaiters(store, key);
    row.lock = lock;
    if (splices === undefined) row.writes = writes;
    else for (const splice of splices) (row.writes as WriteRecord[]).splice(...splice);
  }
  if (committed === undefined) return;
  store.claimCommitTs(committed.owner, committed.commitTs);
  if (committed.isCommitPoint) store.commitPoint(committed.owner);
}

/** Runs when a majority has the proposal, which is named by its first key. */
export function replicated(store: Store, key: string): void {
  const { volatile } = store;
  const index = volatile.proposals.findIndex(({ keys }) => keys[0] === key);
  if (index < 0) return;
  const [proposal] = volatile.proposals.splice(index, 1);
  apply(store, proposal);
  store.answer(label(proposal.ticket), proposal.reply);
  for (const waiting of volatile.queue.splice(0)) {
    const { request, ticket } = waiting;
    if (isLatched(store, request)) {
      volatile.queue.push(waiting);
      continue;
    }
    const reply = checkRoute(store, request) ?? execute(store, request, ticket);
    if (reply !== undefined) store.answer(label(ticket), reply);
  }
}

/** A deposed leader turns away all that it has not applied. */
export function dropUnreplicated(store: Store): void {
  const { proposals, queue } = store.volatile;
  if (proposals.length > 0) store.probe('leader change lost an unreplicated write');
  for (const { ticket } of [...proposals, ...queue]) store.answer(label(ticket), notLeader(store));
}

function isLatched({ volatile }: Store, { keys }: Ask): boolean {
  return volatile.proposals.some((proposal) => proposal.keys.some((key) => keys.includes(key)));
}

/** The lowest free number, because a counter would give the explorer endless states. */
function freeTicket({ volatile: { proposals, queue } }: Store): number {
  let free = 0;
  const holdsIt = ({ ticket }: { ticket: number }): boolean => ticket === free;
  while (proposals.some(holdsIt) || queue.some(holdsIt)) free++;
  return free;
}

function label(ticket: number): string {
  return `command ${ticket}`;
}
