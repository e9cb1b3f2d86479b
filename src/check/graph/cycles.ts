import { isWrite } from '../../history/observed';
import type { Cycle, CycleType, Dependency, DependencyKind } from './anomaly';
import { ASSUMED, type Dependencies, KEY_SHIFT, KIND_MASK, LINK } from './dependencies';
import { NONE } from './digraph';
import type { IndexedHistory } from './keys';

const KINDS: readonly DependencyKind[] = ['ww', 'wr', 'rw', 'realtime', 'process'];

/** Once there is a cycle to show, the hunt for shorter ones and other types ends after this many steps, plus a few per edge. */
const STEPS_FOR_BETTER_CYCLES = 1_000_000;

/** The shortest cycle found of each type, with and without `hidesConflict`. At least one, unless the graph has none. */
export function findCycles(dependencies: Dependencies): Cycle[] {
  const { graph } = dependencies;
  const onCycles = graph.sort().sort((a, b) => a - b);
  if (onCycles.length === 0) return [];
  const { nodeCount, lastIn, previousIn, source, label, position: component } = graph;
  const visitedFrom = new Int32Array(nodeCount).fill(NONE);
  /** For a visited node, the first edge on its shortest way to the root, and where that edge leads. */
  const edgeOut = new Int32Array(nodeCount);
  const nodeAfter = new Int32Array(nodeCount);
  const shortest = new Map<string, Cycle>();
  let steps = STEPS_FOR_BETTER_CYCLES + 2 * graph.edgeCount;

  const close = (root: number): void => {
    const path: [node: number, label: number][] = [];
    let node = root;
    do {
      path.push([node, label[edgeOut[node]]]);
      node = nodeAfter[node];
    } while (node !== root);
    steps -= 10 * path.length;
    const cycle = cycleAlong(path, dependencies);
    if (cycle === undefined) return;
    const sort = `${cycle.type} ${cycle.hidesConflict}`;
    if (cycle.edges.length < (shortest.get(sort)?.edges.length ?? Infinity)) shortest.set(sort, cycle);
  };

  for (const root of onCycles) {
    if ((steps <= 0 && shortest.size > 0) || dependencies.transactionAt(root) === NONE) break;
    // Breadth first and backwards, a round for each dependency: links are free.
    let isClosed = false;
    for (let round = [root]; round.length > 0 && !isClosed; ) {
      const dependencyEdges: number[] = [];
      const follow = (edge: number, target: number, into: number[]): void => {
        const node = source[edge];
        if (visitedFrom[node] === root) return;
        edgeOut[node] = edge;
        nodeAfter[node] = target;
        if (node === root) {
          close(root);
          isClosed = true;
        } else {
          visitedFrom[node] = root;
          into.push(node);
        }
      };
      for (const node of round) {
        for (let edge = lastIn[node]; edge !== NONE; edge = previousIn[edge]) {
          steps--;
          if (component[source[edge]] !== component[root]) continue;
          if (label[edge] === LINK) follow(edge, node, round);
          else dependencyEdges.push(edge, node);
        }
      }
      round = [];
      for (let i = 0; i < dependencyEdges.length; i += 2) follow(dependencyEdges[i], dependencyEdges[i + 1], round);
    }
  }
  return [...shortest.values()];
}

/** Undefined if the path passes through a transaction twice: a shorter cycle is then part of it. */
function cycleAlong(path: readonly [number, number][], dependencies: Dependencies): Cycle | undefined {
  const hops = path.filter(([, label]) => label !== LINK);
  const members = hops.map(([node]) => dependencies.transactionAt(node));
  if (new Set(members).size < members.length) return undefined;
  const edges = hops.map(([, label], i): Dependency => {
    const kind = KINDS[label & KIND_MASK];
    const hasKey = kind === 'realtime' ? dependencies.rules.within === 'key' : kind !== 'process';
    return {
      from: members[i],
      to: members[(i + 1) % members.length],
      kind,
      ...(hasKey && { key: dependencies.history.logs[label >> KEY_SHIFT].key }),
      ...((label & ASSUMED) !== 0 && { assumed: true }),
    };
  });
  const type = typeOf(edges);
  return { type, edges, hidesConflict: type.startsWith('G2-item') && hidesConflict(edges, dependencies.history) };
}

/**
 * Two writers of one key have a ww edge between them. Against an rw edge it closes a G-single cycle, and along one it
 * can stand in for it. If that leaves no two rw edges in a row, snapshot isolation is broken either way.
 */
function hidesConflict(edges: readonly Dependency[], { transactions }: IndexedHistory): boolean {
  const keysWritten = (member: number) => transactions[member].operations.filter(isWrite).map(({ key }) => key);
  const remains = edges.map(({ kind, from, to }) => {
    if (kind !== 'rw') return false;
    const keys = new Set(keysWritten(from));
    return !keysWritten(to).some((key) => keys.has(key));
  });
  return !hasTwoInARow(remains);
}

function hasTwoInARow(ring: readonly boolean[]): boolean {
  return ring.some((holds, i) => holds && ring[(i + 1) % ring.length]);
}

function typeOf(edges: readonly Dependency[]): CycleType {
  const count = (kind: DependencyKind): number => edges.filter((edge) => edge.kind === kind).length;
  const suffix = count('realtime') > 0 ? '-realtime' : count('process') > 0 ? '-process' : '';
  if (count('rw') === 0) return count('wr') === 0 ? `G0${suffix}` : `G1c${suffix}`;
  if (count('rw') === 1) return `G-single${suffix}`;
  return hasTwoInARow(edges.map(({ kind }) => kind === 'rw')) ? `G2-item${suffix}` : `G-nonadjacent${suffix}`;
}
