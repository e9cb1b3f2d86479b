import type { Rules } from '../../history/levels';
import { cycleOtherwise, lostUpdateOf, mildestCycle } from './alternatives';
import { type Anomaly, type Cycle, type Flaw, renumbered } from './anomaly';
import { findFailingWindow } from './attempts';
import { certainFindings } from './certain';
import { findCycles } from './cycles';
import { decide, trace } from './decide';
import { byCompletion } from './dependencies';
import { Excerpts } from './excerpt';
import { type IndexedHistory, writersIn } from './keys';
import type { Failure } from './search';
import * as sentences from './sentences';

/** Shrinking one witness stops after trials of this many transactions in all. The witness is then larger, but still a proof. */
const TRANSACTIONS_TRIED = 300_000;
const SEARCH_STEPS_PER_TRIAL = 2_000_000;
const SEARCH_STEPS_FOR_SHRINKING = 100_000_000;

/** One anomaly of each type found in a history that breaks the rules, each with as few transactions as will show it. */
export function explain(history: IndexedHistory, rules: Rules, failure: Failure, searchSteps: number): Anomaly[] {
  const excerpts = new Excerpts(history);
  const { flaws, graphs } = certainFindings(history, rules);
  const anomalies = flaws.map((flaw) => ofFlaw(excerpts, rules, flaw));
  // A graph with fewer kinds of edge comes first. It shows graver cycles, which shorter and milder ones would hide.
  const cycles = graphs.flatMap(({ shownUnder, found }) => found.map((cycle) => ({ cycle, shownUnder })));
  for (const { cycle, shownUnder } of cycles) {
    if (!cycle.hidesConflict && !anomalies.some(({ type }) => type === cycle.type))
      anomalies.push(ofCycle(excerpts, shownUnder, cycle));
  }
  // Where nothing else shows that snapshots were broken, the pair that looked like write skew does.
  const conflict = cycles.find(({ cycle }) => cycle.hidesConflict);
  if (conflict && anomalies.every(({ type }) => type.startsWith('G2-item'))) {
    const members = excerpts.withEvidence(conflict.cycle.edges.map(({ from }) => from));
    anomalies.unshift(ofEveryOrder(excerpts, { ...conflict.shownUnder, reads: 'snapshot' }, members));
  }
  if (anomalies.length > 0) return anomalies;
  return [ofEveryOrder(excerpts, rules, failure.members ?? failingPart(excerpts, rules, failure.suspect, searchSteps))];
}

function ofFlaw(excerpts: Excerpts, rules: Rules, flaw: Flaw): Anomaly {
  const { type, key } = flaw;
  const culprits = [...new Set(flaw.transactions)];
  const shows = (evidence: readonly number[]): boolean =>
    trace(excerpts.indexed([...culprits, ...evidence]), rules, 'certain').flaws.some((each) => each.type === type);
  const values = [flaw.value, flaw.other].flat().flatMap((value) => (value == null ? [] : [[key, value] as const]));
  const evidence = shows([]) ? [] : shrink(excerpts.withEvidence(culprits, values).slice(culprits.length), shows);
  const message = sentences.describeFlaw(flaw, excerpts.history.transactions);
  const about = { key, values: sentences.valuesAtFault(flaw) };
  return { type, message, transactions: [...culprits, ...evidence], edges: [], about };
}

function ofCycle(excerpts: Excerpts, rules: Rules, { type, edges }: Cycle): Anomaly {
  const cycleAmong = (members: readonly number[]): Cycle | undefined =>
    findCycles(trace(excerpts.indexed(members), rules, 'certain')).find(
      (one) => one.type === type && !one.hidesConflict,
    );
  const candidates = excerpts.withEvidence(edges.map(({ from }) => from));
  const members = shrink(candidates, (fewer) => cycleAmong(fewer) !== undefined);
  const place = new Map(members.map((member, i) => [member, i]));
  const original = edges.map((edge) => ({ ...edge, from: place.get(edge.from)!, to: place.get(edge.to)! }));
  const anomaly = anomalyOf(excerpts.indexed(members), rules, cycleAmong(members) ?? { type, edges: original }, false);
  return renumbered(anomaly, (at) => members[at]);
}

/** For a history in which no one cycle is certain, but every order of the writes has some cycle. */
function ofEveryOrder(excerpts: Excerpts, rules: Rules, candidates: readonly number[]): Anomaly {
  const budget = { steps: SEARCH_STEPS_FOR_SHRINKING };
  const members = shrink(candidates, (fewer) => budget.steps > 0 && fails(excerpts.indexed(fewer), rules, budget));
  const excerpt = excerpts.indexed(members.sort((a, b) => a - b));
  // Transactions that break snapshots too are more than write skew, and are told as that.
  const weaker: Rules = { ...rules, reads: 'snapshot' };
  if (rules.reads === 'serial' && fails(excerpt, weaker)) return ofEveryOrder(excerpts, weaker, members);
  const anomaly = anomalyOf(excerpt, rules, mildestCycle(excerpt, rules, SEARCH_STEPS_PER_TRIAL), true);
  return renumbered(anomaly, (at) => members[at]);
}

/** Transactions that fail by themselves: those near the suspect, some other stretch of the history, or else all. */
function failingPart(excerpts: Excerpts, rules: Rules, suspect: number, searchSteps: number): number[] {
  const timeline = byCompletion(excerpts.history.transactions);
  const centre = timeline.indexOf(suspect);
  for (const reach of [16, 128]) {
    const nearby = excerpts.withEvidence(timeline.slice(Math.max(0, centre - reach), centre + reach));
    if (fails(excerpts.indexed(nearby), rules)) return nearby;
  }
  return findFailingWindow(excerpts.history, rules, { steps: searchSteps / 3 }) ?? timeline;
}

/** Whether a short search proves a failure. Its steps are taken from `budget`. */
function fails(excerpt: IndexedHistory, rules: Rules, budget = { steps: 0 }): boolean {
  const trial = { steps: SEARCH_STEPS_PER_TRIAL };
  const { outcome } = decide(excerpt, rules, trial);
  budget.steps -= SEARCH_STEPS_PER_TRIAL - trial.steps;
  return outcome === 'impossible';
}

function anomalyOf(excerpt: IndexedHistory, rules: Rules, found: Cycle, isOneOfMany: boolean): Anomaly {
  const { transactions, logs } = excerpt;
  const lost = lostUpdateOf(excerpt, rules, found);
  // The edges have to take the two writes in the order that the message gives them.
  const cycle = lost?.cycle ?? found;
  const edges = cycle.edges.map((edge) => {
    const otherwise = edge.assumed && cycleOtherwise(excerpt, rules, edge);
    return { ...edge, sentence: sentences.describeDependency(edge, transactions, otherwise, lost) };
  });
  const unordered = logs.flatMap((log) => (isOneOfMany && new Set(writersIn(log).values()).size > 1 ? log.key : []));
  const keepsSnapshots = cycle.type === 'G2-item' && !fails(excerpt, { reads: 'snapshot', realTime: false });
  const message = lost
    ? sentences.describeLostUpdate(lost, transactions)
    : unordered.length > 0
      ? sentences.describeEveryOrder(cycle, transactions, unordered)
      : sentences.describeCycle(cycle, transactions, keepsSnapshots);
  const members = new Set([...edges.map(({ from }) => from), ...transactions.keys()]);
  // The type says what the level forbids, such as a cycle that rests on real time.
  return { type: found.type, message, transactions: [...members], edges };
}

/** Drops ever smaller runs of members, last first, while the rest still show the anomaly. */
function shrink(members: readonly number[], shows: (members: readonly number[]) => boolean): number[] {
  let kept = [...members];
  let allowance = TRANSACTIONS_TRIED + 8 * members.length;
  for (let run = Math.ceil(kept.length / 2); run > 0; ) {
    const before = kept.length;
    for (let end = kept.length; end > 0 && allowance > 0; end -= run) {
      const fewer = [...kept.slice(0, Math.max(0, end - run)), ...kept.slice(end)];
      allowance -= fewer.length;
      if (shows(fewer)) kept = fewer;
    }
    if (run > 1) run = Math.ceil(Math.min(run, kept.length) / 2);
    else if (kept.length === before) break;
  }
  return kept;
}
