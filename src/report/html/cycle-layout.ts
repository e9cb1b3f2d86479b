import type { Box, CycleView, EdgeView, Point } from './view';

const MOST_EDGES_DRAWN = 24;
const MOST_EDGES_ACROSS = 4;
const LONGEST_KEY = 14;
const CHARACTER_WIDTH = 7.5;

/** Lays out the edges of a cycle, which are in order. Nodes go by position, since names may repeat. */
export function cycleView(edges: readonly EdgeView[]): CycleView | undefined {
  if (edges.length === 0) return undefined;
  if (edges.length > MOST_EDGES_DRAWN) return { edges };
  // dagre ships CommonJS, but declares its types for `import` only.
  const { graphlib, layout } = require('@dagrejs/dagre');
  const graph = new graphlib.Graph();
  const rankdir = edges.length > MOST_EDGES_ACROSS ? 'TB' : 'LR';
  graph.setGraph({ rankdir, ranksep: rankdir === 'LR' ? 70 : 40, nodesep: 22, edgesep: 22, marginx: 4, marginy: 4 });
  const sized = (text: string, height: number) => ({ text, width: text.length * CHARACTER_WIDTH + 22, height });
  const ends = (index: number): [string, string] => [`${index}`, `${(index + 1) % edges.length}`];
  for (const [index, { from }] of edges.entries()) graph.setNode(`${index}`, sized(from, 34));
  for (const [index, { kind, key = '' }] of edges.entries()) {
    const shortKey = key.length > LONGEST_KEY ? `${key.slice(0, LONGEST_KEY - 1)}…` : key;
    graph.setEdge(...ends(index), { ...sized(`${index + 1}. ${kind} ${shortKey}`.trim(), 22), labelpos: 'c' });
  }
  layout(graph);
  const point = ({ x, y }: Point): Point => ({ x: Math.round(x), y: Math.round(y) });
  const box = (placed: Box): Box => ({ ...point(placed), text: placed.text, width: placed.width });
  const { width, height } = graph.graph();
  const nodes = edges.map((_, index) => box(graph.node(`${index}`)));
  const arrows = edges.map((_, index) => {
    const placed = graph.edge(...ends(index));
    return { points: placed.points.map(point), label: box(placed) };
  });
  return { edges, drawing: { width, height, nodes, arrows } };
}
