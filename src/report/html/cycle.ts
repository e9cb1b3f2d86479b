import { legend, type Tag, type Term, tag } from './tags';
import type { CycleView } from './view';

const EDGES: Readonly<Record<string, string>> = {
  ww: 'write-write: the second overwrote what the first wrote',
  wr: 'write-read: the second read what the first wrote',
  rw: 'read-write: the first read a version that the second replaced',
  realtime: 'the first ended before the second began',
  process: 'the first ran before the second, on the same client',
};

/** The names that begin with G are Adya's. */
const ANOMALIES: Readonly<Record<string, string>> = {
  G0: 'a cycle of overwrites alone',
  G1a: 'a read of what an aborted transaction wrote',
  G1b: 'a read of a write that its own transaction later replaced',
  G1c: 'a cycle of overwrites and reads, with no rw edge',
  'G-single': 'a cycle with exactly one rw edge, as in read skew',
  'G-nonadjacent': 'a cycle with several rw edges, no two of them in a row',
  'G2-item': 'a cycle with two rw edges in a row, as in write skew',
};

export function anomalyTerm(type: string): Term | false {
  const [, plain, order] = /^(.*?)(?:-(realtime|process))?$/.exec(type)!;
  return plain in ANOMALIES && [type, `${ANOMALIES[plain]}${order ? `; it needs a ${order} edge to close` : ''}`];
}

/** A dependency cycle as a graph and as sentences. The page of a run and that of a history both show one. */
export function cycle({ type = '', edges, graph, sentences }: CycleView): Tag {
  const kinds = [...new Set(edges.map(({ kind }) => kind))].map((kind): Term => [kind, EDGES[kind]]);
  const terms = legend([
    ['→', 'the first must come before the second, so no order explains a cycle'],
    ...kinds,
    anomalyTerm(type),
  ]);
  return tag('div', { class: 'cycle' }, graph, tag('div', { class: 'sentences' }, sentences, terms));
}
