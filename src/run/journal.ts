import type { Outcome } from '../history/observed';
import { type Access, invoked, type RunHistory, type TransactionRecord, type Value } from '../history/run';
import type { ModelNotice, Notice } from '../kernel/notices';
import { addOnce, emptyBasis } from '../support/basis';

/** What the bench's own client code reports. `transaction` is a name, such as `T2`. */
export type ClientNotice =
  | { readonly type: 'invoke'; readonly transaction: string; readonly id: number; readonly client: number }
  | { readonly type: 'start-ts'; readonly transaction: string; readonly startTs: number | undefined }
  | { readonly type: 'reads-latest'; readonly transaction: string }
  | { readonly type: 'commit-call'; readonly transaction: string }
  | { readonly type: 'access'; readonly transaction: string; readonly access: Access }
  /** The writes of a transaction that has been sent whole. They stand for its accesses until it is answered. */
  | { readonly type: 'intent'; readonly transaction: string; readonly writes: readonly Access[] }
  | { readonly type: 'purpose'; readonly transaction: string; readonly purpose: string }
  | { readonly type: 'outcome'; readonly transaction: string; readonly outcome: Outcome };

export type RunNotice = ClientNotice | ModelNotice;

/** Builds a history from the notices of a run. */
export class Journal implements RunHistory {
  readonly transactions: TransactionRecord[] = [];
  readonly probes: string[] = [];
  readonly basis = emptyBasis();
  regression: RunHistory['regression'] = undefined;
  hasAppends: boolean | undefined;
  /** Counts the clients' notices. It is both the real-time order and the measure of progress. */
  clock = 0;
  private highestIssued = -1;
  private readonly byName = new Map<string, TransactionRecord>();

  constructor(readonly initial: ReadonlyMap<string, Value>) {}

  notice(any: Notice): void {
    const notice = any as RunNotice;
    switch (notice.type) {
      case 'issued':
        if (notice.first <= this.highestIssued) this.regression ??= { issued: notice.first, after: this.highestIssued };
        this.highestIssued = Math.max(this.highestIssued, notice.first + notice.count - 1);
        break;
      case 'invoke':
        this.transactions.push(invoked(notice.id, notice.client, ++this.clock));
        this.byName.set(notice.transaction, this.transactions.at(-1)!);
        break;
      case 'basis':
        addOnce(this.basis[notice.part], notice.item);
        break;
      case 'probe':
        this.probes.push(notice.name);
        break;
      default: {
        // A model may make claims about a transaction that is in no history, such as a trial of progress.
        const record = this.byName.get(notice.transaction);
        if (record) this.update(record, notice);
      }
    }
  }

  isOpen(transaction: string): boolean {
    return this.byName.get(transaction)?.completedAt === Number.POSITIVE_INFINITY;
  }

  private update(record: TransactionRecord, notice: RunNotice): void {
    const { type } = notice;
    if (type === 'access') {
      this.clock++;
      record.accesses.push(notice.access);
    } else if (type === 'outcome') {
      record.outcome = notice.outcome;
      record.completedAt = ++this.clock;
    } else if (type === 'intent') {
      record.accesses.splice(0, Number.POSITIVE_INFINITY, ...notice.writes);
      this.hasAppends ||= notice.writes[0]?.appended;
    } else if (type === 'start-ts') record.startTs = notice.startTs;
    else if (type === 'commit-ts') record.commitTs = notice.commitTs;
    else if (type === 'lock-ts') record.lockedAt = (record.lockedAt ?? new Map()).set(notice.key, notice.lockTs);
    else if (type === 'reads-latest') record.readsLatest = true;
    else if (type === 'commit-call') record.commitCalledAt = ++this.clock;
    else if (type === 'purpose') record.purpose = notice.purpose;
  }
}
