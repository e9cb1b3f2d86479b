import { Journal, type RunNotice } from '../../run/journal';
import type { Setup } from '../../run/scenario';
import type { Assumption } from './assumptions';
import { HistoryTable, type SharedHistory } from './history-table';
import type { Log } from './logs';
import type { Tables } from './tables';

type Call = Extract<RunNotice, { type: 'invoke' | 'commit-call' }>;

/** One search's use of the shared histories. */
export class SharedHistories {
  readonly items: readonly SharedHistory[];
  readonly impossible: SharedHistory;
  /** Whether any step of this search made such a claim. `Successor` says what they are. */
  hasClaimedAhead = false;
  hasWildClaim = false;
  private readonly table: HistoryTable;

  constructor(
    private readonly setup: Setup,
    assumptions: ReadonlySet<Assumption>,
    { context, histories }: Tables,
  ) {
    const key = `${setup.transactions.map(({ id }) => id)} ${[...assumptions]}`;
    this.table = histories.get(key) ?? new HistoryTable(setup, assumptions, context);
    histories.set(key, this.table);
    this.items = this.table.items;
    this.impossible = this.table.impossible;
  }

  apply(history: SharedHistory, log: Log): SharedHistory {
    if (log.id === 0) return history;
    const { next, claimsAhead, claimsWildly } = this.table.successor(history, log);
    if (claimsAhead) this.hasClaimedAhead = true;
    if (claimsWildly) this.hasWildClaim = true;
    return next;
  }

  isAsStrict(first: number, second: number): boolean {
    return first === second || this.table.isAsStrict(first, second);
  }

  /** A journal with the same history as any run that leaves this shared history, and these records on its nodes. */
  journal({ facts }: SharedHistory, records: readonly Log[], journal = new Journal(this.setup.initial)): Journal {
    const calls: Call[] = [];
    const outcomes = new Map<string, RunNotice>();
    const rest: RunNotice[] = [];
    for (const { notices } of records) {
      for (const { data } of notices) {
        if (data.type === 'invoke' || data.type === 'commit-call') calls.push(data);
        else if (data.type === 'outcome') outcomes.set(data.transaction, data);
        else rest.push(data as RunNotice);
      }
    }
    const earlier = ({ type, transaction }: Call): readonly string[] =>
      (type === 'invoke' ? facts.begunAfter : facts.calledAfter)[transaction] ?? facts.begunAfter[transaction] ?? [];
    const rank = (call: Call): number => (call.type === 'invoke' ? call.id : Number.MAX_SAFE_INTEGER);
    calls.sort((a, b) => earlier(a).length - earlier(b).length || rank(a) - rank(b));
    for (const call of calls) {
      for (const name of earlier(call)) {
        const outcome = outcomes.get(name);
        if (outcome) journal.notice(outcome);
        outcomes.delete(name);
      }
      journal.notice(call);
    }
    for (const notice of rest) journal.notice(notice);
    for (const notice of facts.others) journal.notice(notice);
    for (const notice of outcomes.values()) journal.notice(notice);
    const tell = (notice: RunNotice): void => journal.notice(notice);
    for (const transaction in facts.commitTs)
      tell({ type: 'commit-ts', transaction, commitTs: facts.commitTs[transaction] });
    if (facts.highestIssued >= 0) tell({ type: 'issued', first: facts.highestIssued, count: 1 });
    journal.regression = facts.regression;
    return journal;
  }
}
