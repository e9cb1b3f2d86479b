import { grouped } from '../../support/words';
import { type Child, type Tag, tag } from './tags';
import type { CycleView, EdgeView } from './view';

const MOST_EDGES_DRAWN = 24;
const LONGEST_KEY = 14;
const CHARACTER_WIDTH = 7.5;

type Point = Readonly<Record<'x' | 'y', number>>;

/** Lays out the edges of a cycle, which are in order. */
export function cycleView(edges: readonly EdgeView[]): CycleView | undefined {
  if (edges.length === 0) return undefined;
  const graph = edges.length > MOST_EDGES_DRAWN ? undefined : graphOf(edges);
  return { edges, graph, sentences: tag('ol', {}, edges.map(sentenceOf)) };
}

function sentenceOf({ from, to, kind, sentence, step, endedAt }: EdgeView, index: number): Tag {
  const times = endedAt !== undefined &&
    step !== undefined && [
      ' (',
      tag('a', { 'data-step': endedAt }, `${from} ended at step ${grouped(endedAt)}`),
      `; ${to} began at step ${grouped(step)})`,
    ];
  return tag(
    'li',
    {},
    tag('a', { 'data-edge': index, 'data-step': step }, sentence),
    times,
    ' ',
    tag('small', {}, kind),
  );
}

/** Nodes go by position, since names may repeat. */
function graphOf(edges: readonly EdgeView[]): Tag {
  // dagre ships CommonJS, but declares its types for `import` only.
  const { graphlib, layout } = require('@dagrejs/dagre');
  const graph = new graphlib.Graph();
  // Laid out downwards, a cycle of any length fits a phone, or a column beside its run.
  graph.setGraph({ rankdir: 'TB', ranksep: 44, nodesep: 22, edgesep: 12, marginx: 4, marginy: 4 });
  const sized = (text: string, height: number) => ({ text, width: text.length * CHARACTER_WIDTH + 22, height });
  const ends = (index: number): [string, string] => [`${index}`, `${(index + 1) % edges.length}`];
  for (const [index, { from }] of edges.entries()) graph.setNode(`${index}`, sized(from, 34));
  for (const [index, { kind, key = '' }] of edges.entries()) {
    const shortKey = key.length > LONGEST_KEY ? `${key.slice(0, LONGEST_KEY - 1)}…` : key;
    graph.setEdge(...ends(index), { ...sized(`${index + 1}. ${kind} ${shortKey}`.trim(), 22), labelpos: 'c' });
  }
  layout(graph);
  const { width, height } = graph.graph();
  const nodes = edges.map((_, index) => tag('g', { class: 'node' }, box(graph.node(`${index}`))));
  const arrows = edges.map(({ kind, sentence, step }, index) => {
    const placed = graph.edge(...ends(index));
    const link = { class: `edge ${kind}`, 'data-edge': index, 'data-step': step, tabindex: -1 };
    return tag('a', link, tag('title', {}, sentence), arrow(placed.points.map(rounded)), box(placed));
  });
  const frame = { viewBox: `0 0 ${width} ${height}`, style: `width:${width / 16}rem` };
  return tag('svg', { ...frame, 'aria-label': 'The dependency cycle' }, arrows, nodes);
}

function rounded({ x, y }: Point): Point {
  return { x: Math.round(x), y: Math.round(y) };
}

function arrow(points: readonly Point[]): Child {
  const d = `M${points.map(({ x, y }) => `${x},${y}`).join('L')}`;
  const [before, tip] = points.slice(-2);
  const degrees = (Math.atan2(tip.y - before.y, tip.x - before.x) * 180) / Math.PI;
  const transform = `translate(${tip.x},${tip.y}) rotate(${degrees})`;
  return [
    tag('path', { class: 'reach', d }),
    tag('path', { class: 'line', d }),
    tag('path', { class: 'head', d: 'M0,0L-10,-4.5L-10,4.5Z', transform }),
  ];
}

/** dagre places a box by its centre. */
function box({ text, width, height, ...centre }: Point & { text: string; width: number; height: number }): Child {
  const { x, y } = rounded(centre);
  return [tag('rect', { x: x - width / 2, y: y - height / 2, width, height, rx: 6 }), tag('text', { x, y }, text)];
}
