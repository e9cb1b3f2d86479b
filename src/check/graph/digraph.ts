export const NONE = -1;

const UNVISITED = -2;
const ON_PATH = -3;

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
  /** Each node's place in a topological order, after `sort` has succeeded. */
  position: Int32Array = new Int32Array(0);
  private path: Int32Array = new Int32Array(0);
  private cursor: Int32Array = new Int32Array(0);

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
   * Sorts topologically and returns NONE, or else a node on a cycle. The nodes of `preferred` keep their order where
   * the edges allow it: a node moves forward only when one before it depends on it.
   */
  sort(preferred: readonly number[] = []): number {
    const { nodeCount, lastIn, previousIn, source } = this;
    if (this.position.length < nodeCount) {
      this.position = new Int32Array(lastIn.length);
      this.path = new Int32Array(lastIn.length);
      this.cursor = new Int32Array(lastIn.length);
    }
    const { position, path, cursor } = this;
    position.fill(UNVISITED, 0, nodeCount);
    let placed = 0;
    for (let turn = 0; placed < nodeCount; turn++) {
      const root = turn < preferred.length ? preferred[turn] : turn - preferred.length;
      if (position[root] !== UNVISITED) continue;
      position[root] = ON_PATH;
      path[0] = root;
      cursor[0] = lastIn[root];
      for (let depth = 0; depth >= 0; ) {
        const edge = cursor[depth];
        if (edge === NONE) {
          position[path[depth--]] = placed++;
          continue;
        }
        cursor[depth] = previousIn[edge];
        const node = source[edge];
        if (position[node] === ON_PATH) return node;
        if (position[node] !== UNVISITED) continue;
        position[node] = ON_PATH;
        path[++depth] = node;
        cursor[depth] = lastIn[node];
      }
    }
    return NONE;
  }

  /** Numbers the strongly connected components (Tarjan). A node on no cycle gets NONE. */
  components(): Int32Array {
    const { nodeCount, lastIn, previousIn, source } = this;
    const component = new Int32Array(nodeCount).fill(UNVISITED);
    const entered = new Int32Array(nodeCount);
    const lowest = new Int32Array(nodeCount);
    const cursor = lastIn.slice(0, nodeCount);
    const path: number[] = [];
    const open: number[] = [];
    let clock = 0;
    const enter = (node: number): void => {
      component[node] = ON_PATH;
      entered[node] = lowest[node] = clock++;
      path.push(node);
      open.push(node);
    };
    for (let root = 0; root < nodeCount; root++) {
      if (component[root] === UNVISITED) enter(root);
      while (path.length > 0) {
        const node = path[path.length - 1];
        const edge = cursor[node];
        if (edge !== NONE) {
          const next = source[edge];
          if (component[next] === UNVISITED) {
            enter(next);
            continue;
          }
          if (component[next] === ON_PATH) lowest[node] = Math.min(lowest[node], lowest[next]);
          cursor[node] = previousIn[edge];
          continue;
        }
        path.pop();
        if (lowest[node] !== entered[node]) continue;
        const name = open[open.length - 1] === node ? NONE : node;
        while (component[node] === ON_PATH) component[open.pop()!] = name;
      }
    }
    return component;
  }
}
