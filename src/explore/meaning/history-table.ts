import { canonical, copy } from '../../kernel/data';
import { transactionName } from '../../run/client';
import type { RunNotice } from '../../run/journal';
import type { Setup } from '../../run/scenario';
import { InputError } from '../../support/input-error';
import { cached } from '../search/interning';
import { PairMap } from '../search/pair-map';
import { type Assumption, refute } from './assumptions';
import type { Context } from './context';
import type { Log, SearchNotice } from './logs';
import { type ClockLook, continuations, essential, firstTimeline, type Timeline, UntriedReading } from './timelines';

interface Facts {
  /** For each transaction that has begun, those that had been acknowledged by then: the real-time order. */
  readonly begunAfter: Record<string, string[]>;
  /** Likewise for each that has called commit, in a model that promises to keep that order. */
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

/** What a log makes of a history. */
interface Successor {
  readonly next: SharedHistory;
  /** Whether the log claims a commit timestamp that no oracle has issued yet. */
  readonly claimsAhead: boolean;
}

/** The shared histories of all searches with the same transactions' names, assumptions and clocks. */
export class HistoryTable {
  readonly items: SharedHistory[] = [];
  /** Whether a step of the current search has claimed a commit timestamp that no oracle had issued yet. */
  hasClaimedAhead = false;
  /** The history after a clock reading that no timeline explains. A search discards such a state. */
  readonly impossible: SharedHistory;
  private readonly known = new Map<string, SharedHistory>();
  private readonly kinds = new Map<string, number>();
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

  apply(history: SharedHistory, log: Log): SharedHistory {
    if (log.id === 0) return history;
    const { next, claimsAhead } = cached(history.after, log.id, () => this.successor(history.facts, log));
    this.hasClaimedAhead ||= claimsAhead;
    return next;
  }

  /** For two histories of one kind: whether the first puts in order all that the second does. */
  isAsStrict(first: number, second: number): boolean {
    if (first === second) return true;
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

  private successor(before: Facts, log: Log): Successor {
    const timelines = this.continued(before.timelines, log.looks);
    if (timelines.length === 0) return { next: this.impossible, claimsAhead: false };
    const facts: Facts = { ...copy({ ...before, timelines: [] }), timelines };
    let claimsAhead = false;
    for (const { data } of log.notices) {
      claimsAhead ||= data.type === 'commit-ts' && data.commitTs > facts.highestIssued;
      this.note(facts, data);
    }
    return { next: this.intern(facts), claimsAhead };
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

  private note(facts: Facts, notice: SearchNotice): void {
    switch (notice.type) {
      case 'clock':
        break;
      case 'invoke':
        if (!this.planned.includes(notice.transaction)) refute(this.assumptions, 'only planned transactions');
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
        if ((facts.commitTs[notice.transaction] ?? notice.commitTs) !== notice.commitTs && !('isOwn' in notice))
          refute(this.assumptions, 'claims agree');
        facts.commitTs[notice.transaction] = notice.commitTs;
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

  private intern(facts: Facts): SharedHistory {
    const allBegun =
      !this.context.setup.model.ordersCommits &&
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
    const unordered = cached(this.kinds, text, () => this.kinds.size);
    return cached(this.known, `${unordered}${order}`, () => {
      const id = this.items.length;
      const kind = this.assumptions.has('the strictest order decides') ? unordered : id;
      this.items.push({ id, facts, kind, allBegun, after: new Map() });
      return this.items[id];
    });
  }
}
