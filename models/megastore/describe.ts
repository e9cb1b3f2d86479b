import { type Model, type ReplyOf, type RequestOf, showValue, type Version } from '../../src/modelling';
import type { Coordinator, CoordinatorProtocol, Entry, Log, Replica, ReplicaProtocol, Row, Slot } from './types';

/** Words for stories and reports. */

function showVersion(version: Version | null): string {
  return version === null ? 'deleted' : showValue(version.value);
}

export function showEntry({ owner }: Entry): string {
  return owner === null ? 'a no-op' : `${owner}'s entry`;
}

/** The first group goes unnamed, since most runs have no other. */
export function showSlot({ group, position }: Slot): string {
  return `position ${position}${group === 1 ? '' : ` of group ${group}`}`;
}

function byGroup<State>(states: Record<number, State>, show: (state: State) => string): string {
  const all = Object.entries(states);
  return all.map(([group, state]) => `${all.length > 1 ? `group ${group}: ` : ''}${show(state)}`).join('; ');
}

export function describeRow({ versions }: Row): Record<string, string[]> {
  return { data: versions.map(({ position, version }) => `${position}: ${showVersion(version)}`).reverse() };
}

function describeLog({ applied, chosen, undecided }: Log): string {
  const waiting = Object.entries(chosen).filter(([position]) => Number(position) > applied);
  return [
    `applied up to ${applied}`,
    ...waiting.map(([position, entry]) => `position ${position} is ${showEntry(entry)}`),
    ...Object.entries(undecided).map(
      ([position, { promised, accepted }]) =>
        `position ${position} promised to ${promised}${accepted ? ` with ${showEntry(accepted.entry)} accepted as ${accepted.number}` : ''}`,
    ),
  ].join(', ');
}

export function describeReplica({ durable }: Replica): string {
  return byGroup(durable, describeLog);
}

export function describeCoordinator({ volatile }: Coordinator): string {
  return byGroup(volatile, ({ isUpToDate }) => (isUpToDate ? 'up to date' : 'out of date'));
}

type Messages = ReplicaProtocol & CoordinatorProtocol;

function describeRequest(request: RequestOf<Messages>): string {
  switch (request.type) {
    case 'query':
    case 'position':
      return request.group === 1 ? '' : `group ${request.group}`;
    case 'get':
      return `at position ${request.position}`;
    case 'prepare':
      return `proposal ${request.number} for ${showSlot(request)}`;
    case 'accept':
      return `${showEntry(request.entry)} as proposal ${request.number} for ${showSlot(request)}`;
    case 'validate':
      return `${showSlot(request)}, epoch ${request.epoch}`;
    case 'apply':
      return `${showEntry(request.entry)} at ${showSlot(request)}`;
    default:
      return showSlot(request);
  }
}

function describeReply(reply: ReplyOf<Messages> | undefined): string | undefined {
  if (typeof reply !== 'object') return reply;
  if ('version' in reply) return showValue(reply.version?.value ?? null);
  if ('isUpToDate' in reply) return reply.isUpToDate ? 'up to date' : 'out of date';
  if ('applied' in reply)
    return `applied ${reply.applied}${reply.highest > reply.applied ? `, seen ${reply.highest}` : ''}`;
  if (reply.status === 'chosen') return `${showEntry(reply.entry)} was chosen`;
  if (reply.status === 'refused') return reply.promised > 0 ? `refused, having promised ${reply.promised}` : 'refused';
  if (reply.status !== 'promised' || reply.accepted === null) return reply.status;
  return `promised, having accepted ${showEntry(reply.accepted.entry)} as ${reply.accepted.number}`;
}

export function describe(
  request: RequestOf<Messages>,
  reply: ReplyOf<Messages> | undefined,
): { request?: string; reply?: string } {
  return { request: describeRequest(request), reply: describeReply(reply) };
}

export const notation: Model['notation'] = {
  columns: { data: '"3: 11" is the value 11, written by the entry at position 3 of its group\'s log' },
  requests: {
    query: 'asks a coordinator whether its replica has seen every write that can be read',
    position: '"applied 2, seen 3" says that the log is applied up to 2, and that 3 may have been committed',
    fetch: 'asks whether the replica knows what was chosen for a log position',
    prepare:
      '"proposal 2" asks for a promise to accept no lower proposal for the position. Two writers may use one number, so a replica promises each number only once',
    accept:
      'asks a replica to accept an entry for a position. A majority chooses it. "as proposal 0" is the fast path, which the position\'s leader gives to the first writer',
    invalidate: 'tells a coordinator that its replica missed the entry at a position',
    validate:
      'tells a coordinator that its replica has caught up to a position. The epoch is the one that the sender heard from the coordinator, which raises it at each restart',
    apply: 'tells a replica what was chosen for a position',
    get: '"at position 2" reads the key as the log up to position 2 left it',
  },
};
