import type { Atom } from '../../history/observed';
import { cycleOtherwise, lostUpdateOf, mildestCycle } from './alternatives';
import type { Anomaly, Cycle, CycleType, Dependency, Flaw } from './anomaly';
import { findFailingWindow, type Judgement } from './attempts';
import { certainFindings } from './certain';
import { findCycles } from './cycles';
import { decide, trace } from './decide';
import { byCompletion, type Rules } from './dependencies';
import type { Budget } from './dynamic-order';
import { Excerpts } from './excerpt';
import { type IndexedHistory, indexByKey } from './keys';
import { describeCycle, describeDependency, describeFlaw, describeLostUpdate, valuesAtFault } from './sentences';

/** Shrinking one witness stops after trials of this many transactions in all. It is then larger, but still a proof. */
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
    anomalies.unshift(new Witnesses(history, { ...shownUnder, reads: 'snapshot' }).ofConflict(edges, searchSteps));
  }
  return anomalies.length > 0 ? anomalies : [witnesses.ofEveryOrder(failure, searchSteps)];
}

class Witnesses {
  private readonly excerpts: Excerpts;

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

  /** For a cycle that `hidesConflict`, under the rules of snapshots. */
  ofConflict(edges: readonly Dependency[], searchSteps: number): Anomaly {
    const members = this.excerpts.withEvidence(edges.map(({ from }) => from));
    return this.ofEveryOrder({ outcome: 'impossible', suspect: members[0], members }, searchSteps);
  }

  /** For a history in which no one cycle is certain, but every order of the writes has some cycle. */
  ofEveryOrder({ members: known, suspect }: Failure, searchSteps: number): Anomaly {
    const candidates =
      known ??
      this.failingNear(suspect) ??
      findFailingWindow(this.history, this.rules, { steps: searchSteps / 3 }) ??
      byCompletion(this.history.transactions);
    const budget = { steps: SEARCH_STEPS_FOR_SHRINKING };
    const members = shrink(candidates, (fewer) => budget.steps > 0 && this.fails(fewer, budget)).sort((a, b) => a - b);
    const weaker = this.brokenSnapshots(members);
    if (weaker !== undefined) {
      return new Witnesses(this.history, weaker).ofEveryOrder({ outcome: 'impossible', suspect, members }, searchSteps);
    }
    return this.anomalyOf(mildestCycle(this.excerpt(members), this.rules, SEARCH_STEPS_PER_TRIAL), members, true);
  }

  /** The rules of snapshots, if ours are serial and these transactions break both. Then write skew is not the story. */
  private brokenSnapshots(members: readonly number[], rules = this.rules): Rules | undefined {
    if (rules.reads !== 'serial') return undefined;
    const weaker: Rules = { ...rules, reads: 'snapshot' };
    const { outcome } = decide(this.excerpt(members), weaker, { steps: SEARCH_STEPS_PER_TRIAL });
    return outcome === 'impossible' ? weaker : undefined;
  }

  private failingNear(suspect: number): number[] | undefined {
    const timeline = byCompletion(this.history.transactions);
    const centre = timeline.indexOf(suspect);
    for (const reach of [16, 128]) {
      const nearby = this.excerpts.withEvidence(timeline.slice(Math.max(0, centre - reach), centre + reach));
      if (this.fails(nearby, { steps: SEARCH_STEPS_PER_TRIAL })) return nearby;
    }
    return undefined;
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
  private anomalyOf(cycle: Cycle, members: readonly number[], isOneOfMany: boolean): Anomaly {
    const excerpt = this.excerpt(members);
    const otherwise = cycle.edges.map((edge) => edge.assumed && cycleOtherwise(excerpt, this.rules, edge));
    const lost = lostUpdateOf(excerpt, this.rules, cycle);
    const edges = cycle.edges.map((edge, at) => ({
      ...edge,
      from: members[edge.from],
      to: members[edge.to],
      sentence: describeDependency(edge, excerpt.transactions, otherwise[at], lost),
    }));
    const unorderedKeys: Atom[] = isOneOfMany ? keysWithRivalWriters(excerpt) : [];
    const isSkew = cycle.type === 'G2-item' && !this.brokenSnapshots(members, { reads: 'serial', realTime: false });
    return {
      type: cycle.type,
      message: lost
        ? describeLostUpdate(lost, excerpt.transactions)
        : describeCycle(cycle, excerpt.transactions, unorderedKeys, isSkew),
      transactions: [...new Set([...edges.map(({ from }) => from), ...members])],
      edges,
    };
  }
}

function keysWithRivalWriters({ logs }: IndexedHistory): Atom[] {
  const writersIn = ({ operations, owners }: IndexedHistory['logs'][number]): Set<number> =>
    new Set(owners.filter((_, i) => operations[i].kind === 'write' || operations[i].kind === 'append'));
  return logs.filter((log) => writersIn(log).size > 1).map(({ key }) => key);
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
