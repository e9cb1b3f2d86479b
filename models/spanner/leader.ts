import type { RequestOf } from '../../src/modelling';
import { latest } from './true-time';
import type { Arrived, Group, GroupProtocol } from './types';

/** A group's leader. A request that cannot be answered yet waits there, and is tried again whenever another comes. */

function labelOf(request: Arrived): string {
  if (request.type === 'snapshot-read') return `${request.key} at ${request.readTs}`;
  const detail = request.type === 'read' ? request.key : request.type === 'vote' ? request.participant : '';
  return `${request.type} ${request.owner} ${detail}`;
}

/**
 * Called for each request to a group. Adds the request to those that wait, tries them all, and gives its reply or
 * leaves it waiting.
 */
export function handleRequest(group: Group, message: RequestOf<GroupProtocol>): unknown {
  const request = message.type === 'commit' ? { ...message, latest: latest(group) } : message;
  const label = labelOf(request);
  const { waiting } = group.volatile;
  if (!waiting.some((each) => each.type === request.type && labelOf(each) === label)) waiting.push(request);
  return serveWaiting(group).get(label) ?? group.later(label);
}

/** Gives the replies by their labels. */
function serveWaiting(group: Group): Map<string, unknown> {
  const memory = group.volatile;
  const replies = new Map<string, unknown>();
  do {
    memory.hasApplied = false;
    for (const request of memory.waiting) {
      const reply = group.rules.attempt(group, request);
      if (reply === 'wait') continue;
      memory.waiting = memory.waiting.filter((each) => each !== request);
      replies.set(labelOf(request), reply);
    }
  } while (memory.hasApplied);
  for (const [label, reply] of replies) group.answer(label, reply);
  return replies;
}

/** Called for each waiting request, whenever a request comes or the leader changes. Gives the reply, or `'wait'`. */
export function attempt(group: Group, request: Arrived): unknown {
  const { rules, durable } = group;
  switch (request.type) {
    case 'snapshot-read':
      return rules.readSnapshot(group, request);
    case 'read':
      return rules.lockAndRead(group, request);
    case 'prepare':
      return durable.decisions[request.owner] ?? rules.prepare(group, request);
    case 'commit':
      return durable.decisions[request.owner] ?? rules.coordinate(group, request);
    case 'vote':
      return durable.decisions[request.owner] ?? 'wait';
    case 'abort':
      return durable.decisions[request.owner] ?? rules.abortUnlessLogged(group, request.owner);
    case 'apply':
      rules.apply(group, request.owner, request.decision);
      return 'done';
  }
}

/**
 * Called by the fault `leader-change`, and by `recover`. Drops what only the old leader knew. The lock table is not
 * replicated. A new leader has only the locks of the records in the log.
 */
export function takeOffice(group: Group): void {
  for (const holder of group.durable.holders) if (holder.record === null) group.rules.release(group, holder);
  serveWaiting(group);
}

/** Called when a group restarts. Takes office, and starts the work on each record again. */
export function recover(group: Group): void {
  group.rules.takeOffice(group);
  for (const { owner, record } of group.durable.holders) {
    group.probe(record!.coordinator === group.name ? 'restarted in a commit wait' : 'restarted while prepared');
    group.spawn(`completion of ${owner}`, group.rules.complete, record!);
  }
}
