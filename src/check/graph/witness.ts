import type { Rules } from '../../history/levels';
import { cycleOtherwise, lostUpdateOf, mildestCycle } from './alternatives';
import type { Anomaly, Cycle, CycleType, Flaw } from './anomaly';
import { findFailingWindow, type Judgement } from './attempts';
import { certainFindings } from './certain';
import { findCycles } from './cycles';
import { decide, trace } from './decide';
import { byCompletion } from './dependencies';
import type { Budget } from './dynamic-order';
import { Excerpts } from './excerpt';
import { type IndexedHistory, indexByKey, writersIn } from './keys';
import { describeCycle, describeDependency, describeFlaw, describeLostUpdate, valuesAtFault } from './sentences';

/** Shrinking one witness stops after trials of this many transactions in all. The witness is then larger, but still a proof. */
const TRANSACTIONS_TRIED = 300_000;
const SEARCH_STEPS_PER_TRIAL = 2_000_000;
const SEARCH_STEPS_FOR_SHRINKING = 100_000_000;

type Failure = Judgement & { readonly outcome: 'impossible' };

/** One anomaly of each type found in a history that breaks the rules, each with as few transactions as will show it. */
export function explain(history: IndexedHistory, rules: Rules, failure: Failure, searchSteps: number): Anomaly[] {
  const witnesses = new Witnesses(history, rules);
  const { flaws, graphs } = certainFindings(history, rules);
  const cycles = new Map<CycleType, [Cycle, Rules]>();
  let conflict: [Cycle, Rules] | undefined;
  // A graph with fewer kinds of edge shows graver cycles, which shorter and milder ones would otherwise hide.
  for (const { shownUnder, found } of graphs) {
    for (const cycle of found) {
      if (cycle.hidesConflict) conflict ??= [cycle, shownUnder];
      else if (!cycles.has(cycle.type)) cycles.set(cycle.type, [cycle, shownUnder]);
    }
  }
  const anomalies = [
    ...flaws.map((flaw) => witnesses.ofFlaw(flaw)),
    ...[...cycles.values()].map(([cycle, shownUnder]) => witnesses.ofCycle(cycle, shownUnder)),
  ];
  // Where nothing else shows that snapshots were broken, the pair that looked like write skew does.
  if (conflict !== undefined && anomalies.every(({ type }) => type.startsWith('G2-item'))) {
    const [{ edges }, shownUnder] = conflict;
    const members = witnesses.excerpts.withEvidence(edges.map(({ from }) => from));
    anomalies.unshift(new Witnesses(history, { ...shownUnder, reads: 'snapshot' }).ofEveryOrder(members));
  }
  return anomalies.length > 0 ? anomalies : [witnesses.ofEveryOrder(witnesses.failingPart(failure, searchSteps))];
}

class Witnesses {
  readonly excerpts: Excerpts;

  constructor(
    private readonly history: IndexedHistory,
    private readonly rules: Rules,
  ) {
    this.excerpts = new Excerpts(history);
  }

  ofFlaw(flaw: Flaw): Anomaly {
    const culprits = [...new Set(flaw.transactions)];
    const shows = (evidence: readonly number[]): boolean =>
      trace(this.excerpt([...culprits, ...evidence]), this.rules, 'certain').flaws.some(
        ({ type }) => type === flaw.type,
      );
    const values = [flaw.value, flaw.other]
      .flat()
      .flatMap((value) => (value == null ? [] : [[flaw.key, value] as const]));
    const evidence = shows([])
      ? []
      : shrink(this.excerpts.withEvidence(culprits, values).slice(culprits.length), shows);
    const about = { key: flaw.key, values: valuesAtFault(flaw) };
    const message = describeFlaw(flaw, this.history.transactions);
    return { type: flaw.type, message, transactions: [...culprits, ...evidence], edges: [], about };
  }

  ofCycle(cycle: Cycle, rules: Rules): Anomaly {
    const cycleAmong = (members: readonly number[]): Cycle | undefined =>
      findCycles(trace(this.excerpt(members), rules, 'certain')).find(
        ({ type, hidesConflict }) => type === cycle.type && !hidesConflict,
      );
    const candidates = this.excerpts.withEvidence(cycle.edges.map(({ from }) => from));
    const members = shrink(candidates, (fewer) => cycleAmong(fewer) !== undefined);
    const place = new Map(members.map((member, i) => [member, i]));
    const original = cycle.edges.map((edge) => ({ ...edge, from: place.get(edge.from)!, to: place.get(edge.to)! }));
    return this.anomalyOf(cycleAmong(members) ?? { type: cycle.type, edges: original }, members, false);
  }

  /** For a history in which no one cycle is certain, but every order of the writes has some cycle. */
  ofEveryOrder(candidates: readonly number[]): Anomaly {
    const budget = { steps: SEARCH_STEPS_FOR_SHRINKING };
    const members = shrink(candidates, (fewer) => budget.steps > 0 && this.fails(fewer, budget)).sort((a, b) => a - b);
    const weaker = this.brokenSnapshots(members);
    if (weaker !== undefined) return new Witnesses(this.history, weaker).ofEveryOrder(members);
    return this.anomalyOf(mildestCycle(this.excerpt(members), this.rules, SEARCH_STEPS_PER_TRIAL), members, true);
  }

  /** The rules of snapshots, if ours are serial and these transactions break both. Then the anomaly is not write skew. */
  private brokenSnapshots(members: readonly number[], rules = this.rules): Rules | undefined {
    if (rules.reads !== 'serial') return undefined;
    const weaker: Rules = { ...rules, reads: 'snapshot' };
    const { outcome } = decide(this.excerpt(members), weaker, { steps: SEARCH_STEPS_PER_TRIAL });
    return outcome === 'impossible' ? weaker : undefined;
  }

  /** Transactions that fail by themselves: those near the suspect, some other stretch of the history, or else all. */
  failingPart({ members, suspect }: Failure, searchSteps: number): readonly number[] {
    if (members !== undefined) return members;
    const timeline = byCompletion(this.history.transactions);
    const centre = timeline.indexOf(suspect);
    for (const reach of [16, 128]) {
      const nearby = this.excerpts.withEvidence(timeline.slice(Math.max(0, centre - reach), centre + reach));
      if (this.fails(nearby, { steps: SEARCH_STEPS_PER_TRIAL })) return nearby;
    }
    return findFailingWindow(this.history, this.rules, { steps: searchSteps / 3 }) ?? timeline;
  }

  private fails(members: readonly number[], budget: Budget): boolean {
    const trial = { steps: SEARCH_STEPS_PER_TRIAL };
    const { outcome } = decide(this.excerpt(members), this.rules, trial);
    budget.steps -= SEARCH_STEPS_PER_TRIAL - trial.steps;
    return outcome === 'impossible';
  }

  private excerpt(members: readonly number[]): IndexedHistory {
    return indexByKey(this.excerpts.of(members));
  }

  /** `cycle` counts transactions by their place in `members`. */
  private anomalyOf(found: Cycle, members: readonly number[], isOneOfMany: boolean): Anomaly {
    const excerpt = this.excerpt(members);
    const lost = lostUpdateOf(excerpt, this.rules, found);
    // The edges have to take the two writes in the order that the message gives them.
    const cycle = lost?.cycle ?? found;
    const otherwise = cycle.edges.map((edge) => edge.assumed && cycleOtherwise(excerpt, this.rules, edge));
    const edges = cycle.edges.map((edge, at) => ({
      ...edge,
      from: members[edge.from],
      to: members[edge.to],
      sentence: describeDependency(edge, excerpt.transactions, otherwise[at], lost),
    }));
    const unordered = isOneOfMany ? excerpt.logs.filter((log) => new Set(writersIn(log).values()).size > 1) : [];
    const unorderedKeys = unordered.map(({ key }) => key);
    const keepsSnapshots =
      cycle.type === 'G2-item' && !this.brokenSnapshots(members, { reads: 'serial', realTime: false });
    return {
      type: cycle.type,
      message: lost
        ? describeLostUpdate(lost, excerpt.transactions)
        : describeCycle(cycle, excerpt.transactions, unorderedKeys, keepsSnapshots),
      transactions: [...new Set([...edges.map(({ from }) => from), ...members])],
      edges,
    };
  }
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
