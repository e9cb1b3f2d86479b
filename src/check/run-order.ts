import { includesRealTime, type Level, readsOneState, rulesOf } from '../history/levels';
import { ABSENT_TAG, type Access, auditOf, INITIAL_TAG, type RunHistory, writerOf } from '../history/run';
import { addTo } from '../support/collections';
import type { Verdict } from '../support/verdict';
import { inTermsOfRun, observe, readableNames, type SourceOf } from './as-registers';
import type { Anomaly } from './graph/anomaly';
import { judgeWithin } from './graph/attempts';
import type { Dependencies } from './graph/dependencies';
import { checkIndexed, checkIsolation, defaultSearchBudget, type IsolationOptions } from './graph/isolation';
import { type AbsentKey, type IndexedHistory, indexByKey } from './graph/keys';
import { findInExternalReads, possibleVersions, type WriteIndex } from './writes';

/** A committed read that found nothing in a key that somebody deleted. `reader` is an index into the history. */
export interface OpenRead {
  readonly reader: number;
  readonly read: Access;
}

/** What an order has to explain, besides the reads whose source is known. */
export interface Constraints {
  readonly level: Level;
  readonly open: readonly OpenRead[];
  /** How many of the audit's reads count, as coming after everything. Without it, the audit is a reader like any other. */
  readonly finalReads?: number;
  /** Sources that are taken for granted. */
  readonly assumed?: ReadonlyMap<Access, number>;
}

/** Asks whether a run's transactions have an order that keeps a level, explains what was found absent, and ends with the audit. */
export class RunOrder {
  /** In the order of the history. */
  readonly open: OpenRead[] = [];
  /** The audit's index, or -1. */
  readonly audit: number;
  private readonly options: IsolationOptions;
  private writers: Map<string, { setters: number[]; deleters: number[] }> | undefined = undefined;
  /** Each transaction's index, by its id. */
  private places: Map<number, number> | undefined = undefined;
  /** For each read that found nothing and is not open, the tag that it must have seen. */
  private readonly settled = new Map<Access, number>();

  constructor(
    readonly history: RunHistory,
    index: WriteIndex,
  ) {
    const { transactions } = history;
    this.audit = auditOf(history) ? transactions.length - 1 : -1;
    this.options = {
      orderHint: (at) => transactions[at].commitTs ?? transactions[at].startTs ?? transactions[at].completedAt,
    };
    for (const [reader, transaction] of transactions.entries()) {
      if (transaction.outcome !== 'committed') continue;
      findInExternalReads(transaction, (read) => {
        if (read.tag !== ABSENT_TAG) return;
        const known = index.absences.get(read);
        const isOpen = known === undefined && this.writersOf(read.key).deleters.length > 0;
        if (isOpen) this.open.push({ reader, read });
        else this.settled.set(read, known ?? (history.initial.has(read.key) ? ABSENT_TAG : INITIAL_TAG));
      });
    }
  }

  /** The writers that did not abort, by what they left in the key. */
  writersOf(key: string): Pick<AbsentKey, 'setters' | 'deleters'> {
    if (this.writers === undefined) {
      this.writers = new Map();
      for (const [written, ofKey] of possibleVersions(this.history)) {
        const leaving = (isAbsent: boolean): number[] =>
          ofKey.filter(({ write }) => (write.value === null) === isAbsent).map(({ writer }) => this.placeOf(writer.id));
        this.writers.set(written, { setters: leaving(false), deleters: leaving(true) });
      }
    }
    return this.writers.get(key) ?? { setters: [], deleters: [] };
  }

  /** Open reads are left out, unless `assumed` explains them. */
  sources(assumed?: Constraints['assumed']): SourceOf {
    return (read) => (read.tag === ABSENT_TAG ? (this.settled.get(read) ?? assumed?.get(read)) : read.tag);
  }

  /** The history with an audit that real time does not place, so that it may be stale. */
  withUntimedAudit(): RunHistory {
    const { initial, regression, transactions } = this.history;
    if (this.audit < 0) return this.history;
    const audit = { ...transactions[this.audit], invokedAt: Number.NEGATIVE_INFINITY };
    return { initial, regression, transactions: transactions.with(this.audit, audit) };
  }

  verdict(constraints: Constraints): Verdict {
    return checkIndexed(this.indexed(constraints), judgedAs(constraints.level), this.options, false).verdict;
  }

  /** The first anomaly, if any is found, under the names that a reader knows. */
  anomaly(level: Level, history: RunHistory, sourceOf = this.sources(), searchBudget?: number): Anomaly | undefined {
    const observed = observe(history, sourceOf, readableNames(history));
    const [found] = checkIsolation(observed, level, { ...this.options, searchBudget }).anomalies;
    return found && inTermsOfRun(found, history);
  }

  /** Gives an order that meets the constraints, if the search finds one. It is good only until the next search. */
  find(constraints: Constraints): Dependencies | undefined {
    const rules = rulesOf(judgedAs(constraints.level));
    const result = judgeWithin(this.indexed(constraints), rules, defaultSearchBudget(this.history.transactions.length));
    return result.outcome === 'ordered' ? result.sorted : undefined;
  }

  private indexed(constraints: Constraints): IndexedHistory {
    const { level, finalReads } = constraints;
    const { audit } = this;
    const known = this.sources(constraints.assumed);
    const precedences: [number, number][] = [];
    const isFinal = (reader: number): boolean => reader === audit && finalReads !== undefined;
    // Where reads need not show one state, all that a read says is that its source came first.
    const sourceOf: SourceOf = (read, reader, position) => {
      const tag = known(read, reader, position);
      if (isFinal(reader)) return position < finalReads! && !this.mayBeDirty(read, level) ? tag : undefined;
      if (readsOneState(level)) return tag;
      if (level !== 'read-uncommitted' && tag) precedences.push([this.placeOf(writerOf(tag)), reader]);
      return undefined;
    };
    const indexed = indexByKey(observe(isFinal(audit) ? this.history : this.withUntimedAudit(), sourceOf));
    if (isFinal(audit) && !includesRealTime(level)) {
      for (let at = 0; at < audit; at++) {
        if (this.history.transactions[at].outcome === 'committed') precedences.push([at, audit]);
      }
    }
    const open = constraints.open.filter(({ reader, read }) =>
      isFinal(reader) ? !this.mayBeDirty(read, level) : level !== 'read-uncommitted',
    );
    if (open.length === 0 && readsOneState(level)) return { ...indexed, precedences };
    // A delete of unknown outcome may explain a read. One that did not take effect has its place after the audit.
    const provenBy = new Map(indexed.provenBy);
    for (const [writer, reader] of precedences) provenBy.set(writer, reader);
    for (const [key, readers] of readersByKey(open)) {
      for (const deleter of this.writersOf(key).deleters) provenBy.set(deleter, readers[0]);
    }
    const tookEffect = (at: number): boolean => indexed.transactions[at].outcome === 'committed' || provenBy.has(at);
    const absences = [true, false].flatMap((seesLatest) => {
      const reads = open.filter(({ reader }) => (readsOneState(level) || isFinal(reader)) === seesLatest);
      return Array.from(readersByKey(reads), ([key, readers]): AbsentKey => {
        const { setters, deleters } = this.writersOf(key);
        const isPresentAtFirst = this.history.initial.has(key);
        return { key, isPresentAtFirst, readers, deleters, setters: seesLatest ? setters.filter(tookEffect) : [] };
      });
    });
    return { ...indexed, provenBy, precedences, absences };
  }

  /** At read uncommitted, a write of unknown outcome may remain although the rest of its transaction does not. */
  private mayBeDirty({ key, tag }: Access, level: Level): boolean {
    if (level !== 'read-uncommitted' || tag === INITIAL_TAG) return false;
    const writers = tag === ABSENT_TAG ? this.writersOf(key).deleters : [this.placeOf(writerOf(tag))];
    return writers.some((at) => this.history.transactions[at].outcome === 'unknown');
  }

  private placeOf(transaction: number): number {
    this.places ??= new Map(this.history.transactions.map(({ id }, at) => [id, at]));
    return this.places.get(transaction)!;
  }
}

/** A weak level's reads are turned into precedences. What is left needs only some order, as serializability does. */
function judgedAs(level: Level): Level {
  return readsOneState(level) ? level : 'serializable';
}

function readersByKey(reads: readonly OpenRead[]): Map<string, number[]> {
  const byKey = new Map<string, number[]>();
  for (const { reader, read } of reads) addTo(byKey, read.key, reader);
  return byKey;
}
