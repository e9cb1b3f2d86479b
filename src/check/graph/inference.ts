import { sortBy } from '../../support/collections';
import { type Chain, type Dependencies, RW, WW } from './dependencies';
import { type Digraph, NONE } from './digraph';
import type { Budget } from './dynamic-order';

/** Each chain is compared with this many that follow it on its key. */
const NEIGHBOURS = 4;
/** Paths are looked for from this many nodes at once, one bit each, and up to this far along the sorted graph. */
const WORDS = 16;
const SOURCES = 32 * WORDS;
const HORIZON = 16_384;
const MAX_ROUNDS = 12;

/** If there is a path between these positions, `first` must come before `second`. */
interface Question {
  readonly from: number;
  readonly to: number;
  readonly first: Chain;
  readonly second: Chain;
}

/**
 * Adds the edges of every order between neighbouring chains whose reverse would close a cycle, over and over. The
 * search meets only chains that overlap, so without these edges a large move tears apart orders that were never free.
 * The graph must be sorted. Returns the nodes on cycles; without any, the graph is left sorted.
 */
export function inferOrders(dependencies: Dependencies, budget: Budget): number[] {
  const settled = new Map<Chain, Set<Chain>>();
  for (let round = 0; round < MAX_ROUNDS && budget.steps > 0; round++) {
    const { edgeCount } = dependencies.graph;
    const questions = questionsOf(dependencies, settled, budget);
    for (const { first, second } of answeredYes(questions, dependencies.graph, budget)) {
      const followers = settled.get(first) ?? new Set();
      if (followers.has(second)) continue;
      settled.set(first, followers.add(second));
      dependencies.add(first.lastWriter, second.firstWriter, WW, 0);
      for (const reader of first.readers) dependencies.add(reader, second.firstWriter, RW, 0);
      budget.steps -= first.readers.length;
    }
    if (dependencies.graph.edgeCount === edgeCount) break;
    const onCycles = dependencies.sortByCompletion();
    if (onCycles.length > 0) return onCycles;
  }
  return [];
}

function questionsOf(dependencies: Dependencies, settled: ReadonlyMap<Chain, Set<Chain>>, budget: Budget): Question[] {
  const questions: Question[] = [];
  const ask = (from: number, to: number, first: Chain, second: Chain): void => {
    if (from < to && to - from < HORIZON) questions.push({ from, to, first, second });
  };
  const askAbout = (first: Chain, second: Chain): void => {
    ask(dependencies.placeOfStart(first.firstWriter), dependencies.placeOfCommit(second.lastWriter), first, second);
    for (const reader of second.readers)
      ask(dependencies.placeOfCommit(first.firstWriter), dependencies.placeOfStart(reader), first, second);
    budget.steps -= 2 * (1 + second.readers.length);
  };
  for (const chains of dependencies.unordered) {
    sortBy(chains, ({ firstWriter }) => dependencies.placeOfCommit(firstWriter));
    for (const [i, a] of chains.entries()) {
      for (const b of chains.slice(i + 1, i + 1 + NEIGHBOURS)) {
        if (settled.get(a)?.has(b)) continue;
        askAbout(a, b);
        askAbout(b, a);
      }
    }
  }
  return questions;
}

function answeredYes(questions: readonly Question[], graph: Digraph, budget: Budget): Question[] {
  const { nodeCount, position, lastIn, previousIn, source } = graph;
  const nodeAt = new Int32Array(nodeCount);
  for (let node = 0; node < nodeCount; node++) nodeAt[position[node]] = node;
  const batches = Array.from({ length: Math.ceil(nodeCount / SOURCES) }, (): Question[] => []);
  for (const question of questions) batches[Math.floor(question.from / SOURCES)].push(question);
  /** For each position from the batch's first on, which of the batch's sources reach it. */
  const reached = new Int32Array(Math.min(nodeCount, HORIZON + SOURCES) * WORDS);
  const yes: Question[] = [];
  for (const [number, batch] of batches.entries()) {
    if (batch.length === 0 || budget.steps <= 0) continue;
    const base = number * SOURCES;
    const length = batch.reduce((furthest, { to }) => Math.max(furthest, to), 0) - base + 1;
    reached.fill(0, 0, length * WORDS);
    for (let row = 0; row < length; row++) {
      if (row < SOURCES) reached[row * WORDS + (row >> 5)] = 1 << (row & 31);
      for (let edge = lastIn[nodeAt[base + row]]; edge !== NONE; edge = previousIn[edge]) {
        const earlier = position[source[edge]] - base;
        budget.steps--;
        if (earlier < 0) continue;
        for (let word = 0; word < WORDS; word++) reached[row * WORDS + word] |= reached[earlier * WORDS + word];
      }
    }
    for (const question of batch) {
      const bit = question.from - base;
      if ((reached[(question.to - base) * WORDS + (bit >> 5)] >>> (bit & 31)) & 1) yes.push(question);
    }
  }
  return yes;
}
