import { canonical, copy } from '../../kernel/data';
import { transactionName } from '../../run/client';
import type { RunNotice } from '../../run/journal';
import type { Setup } from '../../run/scenario';
import { InputError } from '../../support/input-error';
import { PairMap } from '../search/pair-map';
import { type Assumption, BrokenAssumption } from './assumptions';
import type { Context } from './context';
import { Interner } from './interner';
import type { Log, SearchNotice } from './logs';
import { type ClockLook, continuations, essential, firstTimeline, type Timeline, UntriedReading } from './timelines';

interface Facts {
  /** For each transaction that has begun, those that had been acknowledged by then: the real-time order. */
  readonly begunAfter: Record<string, string[]>;
  /** Likewise for each that has called commit, if that order is kept. */
  readonly calledAfter: Record<string, string[]>;
  readonly acknowledged: string[];
  readonly commitTs: Record<string, number>;
  highestIssued: number;
  regression?: { readonly issued: number; readonly after: number };
  /** Whatever else servers have told the journal. */
  readonly others: RunNotice[];
  timelines: readonly Timeline[];
}

/** The part of a history that several nodes write. What a transaction read and wrote stays with its node. */
export interface SharedHistory {
  readonly id: number;
  readonly facts: Facts;
  /** Equal for histories that differ only in how strict their real-time order is, where the strictest decides. */
  readonly kind: number;
  /** Whether no transaction can begin any more, so that the place of an acknowledgement no longer matters. */
  readonly allBegun: boolean;
  readonly after: Map<number, Successor>;
}

/** What a log makes of a history, and whether it claims a commit timestamp in one of the ways named there. */
export interface Successor {
  next: SharedHistory;
  /** Before any oracle issued it. */
  claimsAhead: boolean;
  /** Beyond even the next timestamp, or by a server against an earlier claim. */
  claimsWildly: boolean;
}

/** The shared histories of all searches with the same transactions' names, assumptions and clocks. */
export class HistoryTable {
  private readonly known = new Interner<SharedHistory>();
  readonly items: readonly SharedHistory[] = this.known.items;
  /** Follows on a reading of a clock that no run can have had there. Such a state is not one. */
  readonly impossible: SharedHistory;
  private readonly kinds = new Interner<number>();
  private readonly strictness = new PairMap();
  private readonly assumptions: ReadonlySet<Assumption>;
  private readonly planned: readonly string[];

  constructor(
    setup: Setup,
    assumptions: ReadonlySet<Assumption>,
    private readonly context: Context,
  ) {
    this.assumptions = new Set(assumptions);
    this.planned = setup.transactions.map(({ id }) => transactionName(id));
    const blank = { begunAfter: {}, calledAfter: {}, acknowledged: [], commitTs: {}, highestIssued: -1, others: [] };
    this.intern({ ...blank, timelines: [firstTimeline(context.ticks)] });
    this.impossible = this.intern({ ...blank, timelines: [] });
  }

  successor(history: SharedHistory, log: Log): Successor {
    let successor = history.after.get(log.id);
    if (successor === undefined) {
      const timelines = this.continued(history.facts.timelines, log.looks);
      successor = { next: this.impossible, claimsAhead: false, claimsWildly: false };
      if (timelines.length > 0) {
        const facts: Facts = { ...copy({ ...history.facts, timelines: [] }), timelines };
        for (const { data } of log.notices) this.note(facts, data, successor);
        successor.next = this.intern(facts);
      }
      history.after.set(log.id, successor);
    }
    return successor;
  }

  /** For two histories of one kind: whether the first puts in order all that the second does. */
  isAsStrict(first: number, second: number): boolean {
    let known = this.strictness.get(first, second);
    if (known === 0) {
      const [strict, loose] = [this.items[first].facts, this.items[second].facts];
      const holds = (['begunAfter', 'calledAfter'] as const).every((order) =>
        Object.entries(loose[order]).every(([name, earlier]) =>
          earlier.every((each) => strict[order][name].includes(each)),
        ),
      );
      known = holds ? 1 : -1;
      this.strictness.add(first, second, known);
    }
    return known > 0;
  }

  private continued(timelines: readonly Timeline[], looks: readonly ClockLook[]): readonly Timeline[] {
    if (looks.length === 0) return timelines;
    const { readings, system } = this.context;
    const requireTried = (reading: number): void => {
      if (!readings!.includes(reading)) throw new UntriedReading(reading);
    };
    const bound = system.clockBound!;
    return essential(
      timelines.flatMap((each) => continuations(each, looks, bound, requireTried)),
      bound,
    );
  }

  private note(facts: Facts, notice: SearchNotice, successor: Successor): void {
    switch (notice.type) {
      case 'clock':
        break;
      case 'invoke':
        if (!this.planned.includes(notice.transaction)) this.refute('only planned transactions');
        if (notice.transaction in facts.begunAfter)
          throw new InputError(`two transactions are named ${notice.transaction}`);
        facts.begunAfter[notice.transaction] = [...facts.acknowledged];
        break;
      case 'commit-call':
        facts.calledAfter[notice.transaction] = [...facts.acknowledged];
        break;
      case 'outcome':
        facts.acknowledged.push(notice.transaction);
        facts.acknowledged.sort();
        break;
      case 'commit-ts':
        if ((facts.commitTs[notice.transaction] ?? notice.commitTs) !== notice.commitTs) {
          if (!('isOwn' in notice)) this.refute('claims agree');
          successor.claimsWildly ||= 'byServer' in notice;
        }
        successor.claimsWildly ||= notice.commitTs > facts.highestIssued + 1;
        facts.commitTs[notice.transaction] = notice.commitTs;
        successor.claimsAhead ||= notice.commitTs > facts.highestIssued;
        break;
      case 'issued':
        if (notice.first <= facts.highestIssued)
          facts.regression ??= { issued: notice.first, after: facts.highestIssued };
        facts.highestIssued = Math.max(facts.highestIssued, notice.first + notice.count - 1);
        break;
      default:
        facts.others.push(notice);
    }
  }

  private refute(assumption: Assumption): void {
    if (this.assumptions.has(assumption)) throw new BrokenAssumption(assumption);
  }

  private intern(facts: Facts): SharedHistory {
    const keepsCalls = this.context.setup.model.ordersCommits && !this.assumptions.has('timestamps order the commits');
    const allBegun =
      !keepsCalls &&
      this.assumptions.has('only planned transactions') &&
      this.planned.every((name) => name in facts.begunAfter);
    // Only a later begin would look at these.
    if (allBegun) facts.acknowledged.length = 0;
    const { begunAfter, calledAfter, acknowledged, commitTs, highestIssued, regression, others, timelines } = facts;
    const [begun, called] = [Object.keys(begunAfter).sort(), Object.keys(calledAfter).sort()];
    const claims = Object.entries(commitTs).map(String).sort();
    const text =
      JSON.stringify([begun, called, acknowledged, claims, highestIssued, regression, timelines]) + canonical(others);
    const order = JSON.stringify([begun.map((name) => begunAfter[name]), called.map((name) => calledAfter[name])]);
    const unordered = this.kinds.intern(text, (id) => id);
    return this.known.intern(`${unordered}${order}`, (id) => {
      const kind = this.assumptions.has('the strictest order decides') ? unordered : id;
      return { id, facts, kind, allBegun, after: new Map() };
    });
  }
}
