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
      case 'access':
        this.clock++;
        this.byName.get(notice.transaction)!.accesses.push(notice.access);
        break;
      case 'issued':
        if (notice.first <= this.highestIssued) this.regression ??= { issued: notice.first, after: this.highestIssued };
        this.highestIssued = Math.max(this.highestIssued, notice.first + notice.count - 1);
        break;
      case 'invoke':
        this.invoke(notice.transaction, notice.id, notice.client);
        break;
      case 'start-ts':
        this.byName.get(notice.transaction)!.startTs = notice.startTs;
        break;
      case 'reads-latest':
        this.byName.get(notice.transaction)!.readsLatest = true;
        break;
      case 'commit-call':
        this.byName.get(notice.transaction)!.commitCalledAt = ++this.clock;
        break;
      case 'outcome': {
        const record = this.byName.get(notice.transaction)!;
        record.outcome = notice.outcome;
        record.completedAt = ++this.clock;
        break;
      }
      case 'commit-ts': {
        const record = this.byName.get(notice.transaction);
        if (record) record.commitTs = notice.commitTs;
        break;
      }
      case 'intent':
        this.byName.get(notice.transaction)!.accesses.splice(0, Number.POSITIVE_INFINITY, ...notice.writes);
        this.hasAppends ||= notice.writes[0]?.appended;
        break;
      case 'purpose':
        this.byName.get(notice.transaction)!.purpose = notice.purpose;
        break;
      case 'lock-ts': {
        const record = this.byName.get(notice.transaction);
        if (record) record.lockedAt = (record.lockedAt ?? new Map()).set(notice.key, notice.lockTs);
        break;
      }
      case 'basis':
        addOnce(this.basis[notice.part], notice.item);
        break;
      case 'probe':
        this.probes.push(notice.name);
    }
  }

  isOpen(transaction: string): boolean {
    return this.byName.get(transaction)?.completedAt === Number.POSITIVE_INFINITY;
  }

  private invoke(name: string, id: number, client: number): void {
    const record = invoked(id, client, ++this.clock);
    this.transactions.push(record);
    this.byName.set(name, record);
  }
}
