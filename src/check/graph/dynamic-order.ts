import { Digraph, NONE } from './digraph';

/** Work left, in edges and pairs looked at. Counting steps, not time, keeps verdicts reproducible. */
export interface Budget {
  steps: number;
}

/**
 * Keeps a graph sorted while edges come and go (Pearce and Kelly, "A dynamic topological sort algorithm for directed
 * acyclic graphs"). Only nodes between the two ends of a new edge move.
 */
export class DynamicOrder {
  readonly position: Int32Array;
  /** The same edges, with the same numbers, turned round. An added edge's label here is its cause. */
  private readonly reversed = new Digraph();
  private readonly visitedIn: Int32Array;
  private readonly reachedBy: Int32Array;
  private visit = 0;
  /** Triples of the edge that moved a node, the node, and where it stood before. */
  private readonly moves: number[] = [];

  /** `graph` must have been sorted. */
  constructor(
    private readonly graph: Digraph,
    private readonly budget: Budget,
    private readonly undoesMoves: boolean,
    private readonly onMove: (node: number) => void,
  ) {
    const { nodeCount, edgeCount, lastIn, previousIn, source } = graph;
    this.position = graph.position;
    this.visitedIn = new Int32Array(nodeCount);
    this.reachedBy = new Int32Array(nodeCount);
    const { reversed } = this;
    reversed.reset(nodeCount, edgeCount + (edgeCount >> 4));
    // Each edge's target is parked in the very place where adding its reverse will write it.
    for (let node = 0; node < nodeCount; node++) {
      for (let edge = lastIn[node]; edge !== NONE; edge = previousIn[edge]) reversed.source[edge] = node;
    }
    for (let edge = 0; edge < edgeCount; edge++) reversed.addEdge(reversed.source[edge], source[edge], NONE);
  }

  get edgeCount(): number {
    return this.graph.edgeCount;
  }

  /**
   * Adds an edge, unless it would close a cycle: then returns the causes of the other edges on that cycle.
   * An edge that holds whatever is chosen has the cause NONE, and is left out.
   */
  add(from: number, to: number, cause: number): number[] | undefined {
    if (this.position[from] > this.position[to]) {
      const later = this.descendants(to, from);
      if (later === undefined) return this.causesOnPath(to, from);
      this.swap(this.ancestors(from, to), later);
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

  /** What `root` reaches that stands before `limit`, or undefined if it reaches `limit`. */
  private descendants(root: number, limit: number): number[] | undefined {
    const { position, visitedIn, reachedBy } = this;
    const { lastIn, previousIn, source, label } = this.reversed;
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
          if (position[source[edge]] > position[limit]) continue;
          if (label[edge] === NONE) follow(edge);
          else waiting.push(edge);
        }
      } else if (nextWaiting < waiting.length) follow(waiting[nextWaiting++]);
      else return found;
    }
    return undefined;
  }

  /** What reaches `root` and stands after `limit`. */
  private ancestors(root: number, limit: number): number[] {
    const { position, visitedIn } = this;
    const { lastIn, previousIn, source } = this.graph;
    const visit = ++this.visit;
    const found = [root];
    for (let next = 0; next < found.length; next++) {
      for (let edge = lastIn[found[next]]; edge !== NONE; edge = previousIn[edge]) {
        this.budget.steps--;
        const node = source[edge];
        if (visitedIn[node] === visit || position[node] < position[limit]) continue;
        visitedIn[node] = visit;
        found.push(node);
      }
    }
    return found;
  }

  private causesOnPath(root: number, end: number): number[] {
    const causes: number[] = [];
    for (let node = end; node !== root; node = this.graph.source[this.reachedBy[node]]) {
      const cause = this.reversed.label[this.reachedBy[node]];
      if (cause !== NONE) causes.push(cause);
    }
    return causes;
  }

  /** Deals out the places that the two groups hold between them, so that all of `earlier` precede all of `later`. */
  private swap(earlier: number[], later: number[]): void {
    const { position } = this;
    const byPosition = (a: number, b: number): number => position[a] - position[b];
    const nodes = earlier.sort(byPosition).concat(later.sort(byPosition));
    const places = nodes.map((node) => position[node]).sort((a, b) => a - b);
    this.budget.steps -= 8 * nodes.length;
    for (let i = 0; i < nodes.length; i++) {
      if (this.undoesMoves) this.moves.push(this.graph.edgeCount, nodes[i], position[nodes[i]]);
      position[nodes[i]] = places[i];
      this.onMove(nodes[i]);
    }
  }
}
