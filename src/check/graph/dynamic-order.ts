import { Digraph, NONE } from './digraph';

/** Work left, in edges and pairs looked at. Counting steps, not time, keeps verdicts reproducible. */
export interface Budget {
  steps: number;
}

/** At most this many nodes move into a gap together. */
const MOST_NODES_PER_GAP = 8;

/**
 * Keeps a graph sorted while edges come and go (Pearce and Kelly, "A dynamic topological sort algorithm for directed
 * acyclic graphs"). Only nodes between the two ends of a new edge move.
 *
 * A transaction of unknown outcome may have to cross most of the graph, although little depends on it. With `hasGaps`,
 * positions are spread out, so that it can move in between two others and leave the rest where they are.
 */
export class DynamicOrder {
  private readonly position: Int32Array;
  /** The same edges, with the same numbers, turned round. An added edge's label here is its cause. */
  private readonly reversed = new Digraph();
  private readonly visitedIn: Int32Array;
  private readonly reachedBy: Int32Array;
  private visit = 0;
  /** Triples of the edge that moved a node, the node, and where it stood before. */
  private readonly moves: number[] = [];

  private readonly spacing: number;
  /** The positions within gaps that have been given out. */
  private readonly filled = new Set<number>();

  /** `graph` must have been sorted. */
  constructor(
    private readonly graph: Digraph,
    private readonly budget: Budget,
    private readonly undoesMoves: boolean,
    hasGaps: boolean,
    private readonly onMove: (node: number) => void,
  ) {
    const { nodeCount, edgeCount, lastIn, previousIn, source } = graph;
    this.position = graph.position;
    this.spacing = hasGaps ? Math.floor(2 ** 30 / (nodeCount + 1)) : 1;
    if (hasGaps)
      for (let node = 0; node < nodeCount; node++) this.position[node] = (this.position[node] + 1) * this.spacing;
    this.visitedIn = new Int32Array(nodeCount);
    this.reachedBy = new Int32Array(nodeCount);
    const { reversed } = this;
    reversed.reset(nodeCount, edgeCount + (edgeCount >> 4));
    // Edges must be reversed in the order of their numbers, so their targets are noted first, in `reversed.source`.
    for (let node = 0; node < nodeCount; node++) {
      for (let edge = lastIn[node]; edge !== NONE; edge = previousIn[edge]) reversed.source[edge] = node;
    }
    for (let edge = 0; edge < edgeCount; edge++) reversed.addEdge(reversed.source[edge], source[edge], NONE);
  }

  /**
   * Adds an edge, unless it would close a cycle: then returns the causes of the other edges on that cycle.
   * An edge that holds whatever is chosen has the cause NONE, and is left out.
   */
  add(from: number, to: number, cause: number): number[] | undefined {
    if (this.position[from] > this.position[to] && !this.moveIntoGap(from, to, -1) && !this.moveIntoGap(to, from, 1)) {
      const later = this.reach(to, from, 1);
      if (later === undefined) return this.causesOnPath(to, from);
      // The two groups keep the places that they hold between them.
      const nodes = this.reach(from, to, -1)!.concat(later);
      const places = nodes.map((node) => this.position[node]);
      this.move(nodes, places);
    }
    this.graph.addEdge(from, to, 0);
    this.reversed.addEdge(to, from, cause);
    return undefined;
  }

  /** Removes the newest edges, until `edgeCount` are left, and if `undoesMoves` puts back the nodes they moved. */
  truncate(edgeCount: number): void {
    const { graph, reversed, moves } = this;
    while (moves.length > 0 && moves[moves.length - 3] >= edgeCount) {
      const place = moves.pop()!;
      const node = moves.pop()!;
      moves.pop();
      this.position[node] = place;
      this.onMove(node);
    }
    for (let edge = graph.edgeCount - 1; edge >= edgeCount; edge--) {
      graph.removeLastEdge(reversed.source[edge]);
      reversed.removeLastEdge(graph.source[edge]);
    }
  }

  /** Moves `root`, and what must go with it, to just before or just after `limit`. Fails if they are many, or have no room. */
  private moveIntoGap(root: number, limit: number, direction: -1 | 1): boolean {
    if (this.spacing === 1) return false;
    const { position, spacing, filled } = this;
    const { lastIn, previousIn, source } = direction < 0 ? this.graph : this.reversed;
    const nodes = [root];
    let room = spacing;
    for (const node of nodes) {
      for (let edge = lastIn[node]; edge !== NONE; edge = previousIn[edge]) {
        this.budget.steps--;
        const beyond = direction * (position[source[edge]] - position[limit]);
        if (beyond > 0) room = Math.min(room, beyond);
        else if (beyond === 0 || (!nodes.includes(source[edge]) && nodes.push(source[edge]) > MOST_NODES_PER_GAP))
          return false;
      }
    }
    const places: number[] = [];
    for (let offset = room >> 1; offset > 0 && places.length < nodes.length; offset--) {
      const place = position[limit] + direction * offset;
      if (place % spacing !== 0 && !filled.has(place)) places.push(place);
    }
    if (places.length < nodes.length) return false;
    for (const place of places) filled.add(place);
    this.move(this.inOrder(nodes), places);
    return true;
  }

  /** The descendants (1) or ancestors (-1) of `root` up to `limit`, in order. Undefined if `limit` is among them. */
  private reach(root: number, limit: number, direction: -1 | 1): number[] | undefined {
    const { position, visitedIn, reachedBy } = this;
    const { lastIn, previousIn, source, label } = direction < 0 ? this.graph : this.reversed;
    const visit = ++this.visit;
    const found = [root];
    // Edges with a cause wait until the others are spent, so that a cycle blames as few choices as it can.
    const waiting: number[] = [];
    visitedIn[root] = visit;
    const follow = (edge: number): void => {
      const node = source[edge];
      if (visitedIn[node] === visit) return;
      visitedIn[node] = visit;
      reachedBy[node] = edge;
      found.push(node);
    };
    for (let next = 0, nextWaiting = 0; visitedIn[limit] !== visit; ) {
      if (next < found.length) {
        for (let edge = lastIn[found[next++]]; edge !== NONE; edge = previousIn[edge]) {
          this.budget.steps--;
          if (direction * (position[source[edge]] - position[limit]) > 0) continue;
          if (label[edge] === NONE) follow(edge);
          else waiting.push(edge);
        }
      } else if (nextWaiting < waiting.length) follow(waiting[nextWaiting++]);
      else return this.inOrder(found);
    }
    return undefined;
  }

  private causesOnPath(root: number, end: number): number[] {
    const causes: number[] = [];
    for (let node = end; node !== root; node = this.graph.source[this.reachedBy[node]]) {
      const cause = this.reversed.label[this.reachedBy[node]];
      if (cause !== NONE) causes.push(cause);
    }
    return causes;
  }

  private inOrder(nodes: number[]): number[] {
    const { position } = this;
    return nodes.sort((a, b) => position[a] - position[b]);
  }

  /** Deals out the places to the nodes, lowest first. */
  private move(nodes: readonly number[], places: number[]): void {
    const { position } = this;
    places.sort((a, b) => a - b);
    this.budget.steps -= 8 * nodes.length;
    for (let i = 0; i < nodes.length; i++) {
      if (this.undoesMoves) this.moves.push(this.graph.edgeCount, nodes[i], position[nodes[i]]);
      position[nodes[i]] = places[i];
      this.onMove(nodes[i]);
    }
  }
}
