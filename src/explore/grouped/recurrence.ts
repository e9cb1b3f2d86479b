import { Digraph, NONE } from '../../check/graph/digraph';
import type { Parts } from '../protocol/parts';

/**
 * Whether, by all that a finished search has seen, a run without faults might take noticeable steps for ever. Each
 * such step would lie on a cycle of its client's activities, and together they would take a server round a cycle too.
 */
export function mayRecur({ activities, moves, servers }: Parts): boolean {
  const graph = new Digraph();
  graph.reset(activities.items.length);
  for (const from of activities.items) moves.eachKnown(from, ({ activity }) => graph.addEdge(from.id, activity.id, 0));
  const component = graph.components();

  const repeatedResponses = new Map<number, Set<number>>();
  let repeatsNotice = false;
  for (const from of activities.items) {
    moves.eachKnown(from, ({ activity, shared }, exchange) => {
      if (activity !== from && (component[from.id] === NONE || component[from.id] !== component[activity.id])) return;
      repeatsNotice ||= shared.id !== 0;
      if (exchange === undefined) return;
      const { request, response } = exchange;
      repeatedResponses.set(request, (repeatedResponses.get(request) ?? new Set<number>()).add(response));
    });
  }

  graph.reset(servers.items.length);
  for (const data of servers.items) {
    for (const [request, handlings] of data.handlings) {
      for (const { next, shared, response } of handlings) {
        const isNoticed = next !== data || shared.id !== 0;
        if (isNoticed && repeatedResponses.get(request)?.has(response.id)) graph.addEdge(data.id, next.id, 0);
      }
    }
  }
  return repeatsNotice || graph.sort() !== NONE;
}
