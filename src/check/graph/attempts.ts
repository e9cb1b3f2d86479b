import { covers, type Rules } from '../../history/levels';
import { type Approach, decide } from './decide';
import { byCompletion } from './dependencies';
import type { Budget } from './dynamic-order';
import { Excerpts } from './excerpt';
import type { IndexedHistory } from './keys';
import type { SearchResult } from './search';

const STRICTER_RULES: readonly Rules[] = [
  { reads: 'serial', realTime: true },
  { reads: 'snapshot', realTime: true },
  { reads: 'serial', realTime: true, within: 'commits' },
  { reads: 'snapshot', realTime: true, within: 'commits' },
  { reads: 'serial', realTime: false },
];

const PLAIN: Approach = { infer: false, restart: false };
const SMALLEST_WINDOW = 128;
const STEPS_PER_TRANSACTION = { first: 150, window: 1000, excerpt: 100 } as const;

/**
 * Judges within `steps` in all. A short search settles most histories. A long one can lose itself far from the answer,
 * so the rest is shared between approaches. Two are short cuts: an order that keeps stricter rules, which leave less
 * freedom, proves a pass; and a stretch of the history that fails by itself proves a failure.
 */
export function judgeWithin(history: IndexedHistory, rules: Rules, steps: number): SearchResult {
  let left = steps;
  const spend = <Result>(wanted: number, work: (budget: Budget) => Result): Result => {
    const allowed = Math.ceil(Math.min(wanted, left));
    const budget = { steps: allowed };
    const result = work(budget);
    left -= allowed - budget.steps;
    return result;
  };
  const shortSearch = Math.min(steps / 8, 1_000_000 + STEPS_PER_TRANSACTION.first * history.transactions.length);
  const first = spend(shortSearch, (budget) => decide(history, rules, budget, PLAIN));
  if (first.outcome !== 'exhausted') return first;
  const stricter = STRICTER_RULES.filter((each) => covers(each, rules) && !covers(rules, each));
  const withoutLateDeletes: IndexedHistory = { ...history, hasNoLateDeletes: true };
  const shortCuts = [
    ...(history.absences?.length ? [...stricter, rules].map((each) => [withoutLateDeletes, each] as const) : []),
    ...stricter.map((each) => [history, each] as const),
  ];
  for (const [narrowed, under] of shortCuts) {
    const result = spend(Math.min(left / 4, 8 * shortSearch), (budget) => decide(narrowed, under, budget, PLAIN));
    if (result.outcome === 'ordered') return result;
  }
  const inferred = spend(left / 2, (budget) => decide(history, rules, budget));
  if (inferred.outcome !== 'exhausted') return inferred;
  const members = spend(left / 4, (budget) => findFailingWindow(history, rules, budget));
  if (members !== undefined) return { outcome: 'impossible', suspect: members[0], members };
  return spend(left, (budget) => decide(history, rules, budget, { restart: false }));
}

/** Tries overlapping stretches of the history, short ones first. Returns one that fails, with its evidence. */
export function findFailingWindow(history: IndexedHistory, rules: Rules, budget: Budget): number[] | undefined {
  const excerpts = new Excerpts(history);
  const timeline = byCompletion(history.transactions);
  for (let size = SMALLEST_WINDOW; size < timeline.length; size *= 4) {
    for (let start = 0; start + size / 4 < timeline.length; start += (3 * size) / 4) {
      if (budget.steps <= 0) return undefined;
      const members = excerpts.withEvidence(timeline.slice(start, start + size)).sort((a, b) => a - b);
      const allowed = STEPS_PER_TRANSACTION.window * members.length;
      const trial = { steps: allowed };
      if (decide(excerpts.indexed(members), rules, trial).outcome === 'impossible') return members;
      budget.steps -= allowed - trial.steps + STEPS_PER_TRANSACTION.excerpt * members.length;
    }
  }
  return undefined;
}
