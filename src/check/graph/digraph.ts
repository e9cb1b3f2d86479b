export const NONE = -1;

const UNVISITED = -2;
const ON_STACK = -3;

function grown(array: Int32Array, length: number): Int32Array {
  const larger = new Int32Array(length);
  larger.set(array);
  return larger;
}

/** A directed graph in flat arrays, which `reset` keeps, so that a small graph costs no allocation. */
export class Digraph {
  nodeCount = 0;
  edgeCount = 0;
  /** A node's incoming edges are a linked list: `lastIn[node]`, then `previousIn[edge]`, until NONE. */
  lastIn: Int32Array = new Int32Array(256);
  previousIn: Int32Array = new Int32Array(1024);
  source: Int32Array = new Int32Array(1024);
  label: Int32Array = new Int32Array(1024);
  /** Each node's place in a topological order, after `sort`. The nodes of a strongly connected component share one. */
  position: Int32Array = new Int32Array(0);
  /** For `sort`: each node's next edge, and the lowest place on the stack that the node is known to reach. */
  private cursor: Int32Array = new Int32Array(0);
  private lowest: Int32Array = new Int32Array(0);

  reset(nodeCount: number, expectedEdges = 0): void {
    if (this.source.length < expectedEdges) this.makeRoomForEdges(expectedEdges);
    if (this.lastIn.length < nodeCount) this.lastIn = new Int32Array(nodeCount + (nodeCount >> 4));
    this.lastIn.fill(NONE, 0, nodeCount);
    this.nodeCount = nodeCount;
    this.edgeCount = 0;
  }

  addNode(): number {
    if (this.nodeCount === this.lastIn.length) this.lastIn = grown(this.lastIn, 2 * this.nodeCount);
    this.lastIn[this.nodeCount] = NONE;
    return this.nodeCount++;
  }

  addEdge(from: number, to: number, label: number): void {
    const edge = this.edgeCount++;
    if (edge === this.source.length) this.makeRoomForEdges(2 * edge);
    this.source[edge] = from;
    this.label[edge] = label;
    this.previousIn[edge] = this.lastIn[to];
    this.lastIn[to] = edge;
  }

  private makeRoomForEdges(count: number): void {
    this.source = grown(this.source, count);
    this.label = grown(this.label, count);
    this.previousIn = grown(this.previousIn, count);
  }

  /** Takes back the newest edge, which must lead to `to`. */
  removeLastEdge(to: number): void {
    this.lastIn[to] = this.previousIn[--this.edgeCount];
  }

  /**
   * Sorts topologically (Tarjan), and returns the nodes that lie on cycles. The nodes of `preferred` keep their order
   * where the edges allow it: a node moves forward only when one before it depends on it.
   */
  sort(preferred: readonly number[] = []): number[] {
    const { nodeCount, lastIn, previousIn, source } = this;
    if (this.position.length < nodeCount) {
      this.position = new Int32Array(lastIn.length);
      this.cursor = new Int32Array(lastIn.length);
      this.lowest = new Int32Array(lastIn.length);
    }
    const { position, cursor, lowest } = this;
    position.fill(UNVISITED, 0, nodeCount);
    const path: number[] = [];
    const stack: number[] = [];
    const onCycles: number[] = [];
    for (let turn = 0, placed = 0; turn < preferred.length + nodeCount; turn++) {
      const root = turn < preferred.length ? preferred[turn] : turn - preferred.length;
      for (let node = root; position[node] < 0; ) {
        if (position[node] === UNVISITED) {
          position[node] = ON_STACK;
          lowest[node] = stack.push(node) - 1;
          cursor[node] = lastIn[node];
        }
        let edge = cursor[node];
        for (; edge !== NONE && position[source[edge]] !== UNVISITED; edge = previousIn[edge]) {
          if (position[source[edge]] === ON_STACK) lowest[node] = Math.min(lowest[node], lowest[source[edge]]);
        }
        if (edge !== NONE) {
          cursor[node] = edge;
          path.push(node);
          node = source[edge];
          continue;
        }
        if (stack[lowest[node]] === node) {
          if (lowest[node] < stack.length - 1) for (const member of stack.slice(lowest[node])) onCycles.push(member);
          while (position[node] === ON_STACK) position[stack.pop()!] = placed;
          placed++;
        }
        node = path.pop() ?? root;
      }
    }
    return onCycles;
  }
}
