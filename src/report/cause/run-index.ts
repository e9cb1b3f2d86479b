import { ABSENT_TAG, type Access, writerOf } from '../../history/run';
import type { TraceEntry } from '../../kernel/trace';
import type { CallWords, Model } from '../../model/model';
import type { StoredRun } from '../../replay/inspect';
import { type Field, overlap } from '../../replay/state-watcher';
import { transactionName } from '../../run/client';
import type { RunNotice } from '../../run/journal';
import { addTo } from '../../support/collections';
import { callWordsOf } from '../adapter-story';
import { type Cell, CellLog } from './cell-log';

/** The steps at which things happened to one transaction. */
interface Milestones {
  begin?: number;
  /** A model may mark more than one, when two parties each decide the transaction. */
  readonly commitPoints: number[];
  end?: number;
  crash?: number;
}

/** A request that was handled. A server may answer at a later step than the one at which the request reached it. */
interface Exchange {
  readonly delivered: number;
  answered?: number;
  reply?: unknown;
}

/**
 * Ties a run's history and cells to its steps, from what was recorded and never from the names of messages.
 * Steps count from 1, and those of the audit follow on from the run's own.
 */
export class RunIndex {
  readonly entries: readonly TraceEntry[];
  readonly model: Model;
  readonly cells: CellLog;
  /** For a read, the step at which a server looked the value up. For a write, the step at which the client made it. */
  readonly accesses = new Map<Access, number>();
  /** The steps that handed out timestamps. */
  readonly issues: Readonly<Record<'step' | 'first' | 'last', number>>[] = [];
  private readonly transactions = new Map<string, Milestones>();
  private readonly owners: string[] = [];
  private readonly departures = new Map<number, number>();
  private readonly deliveries = new Map<number, number>();
  /** The requests that a server did not answer at once. */
  private readonly held: Exchange[] = [];

  constructor(readonly run: StoredRun) {
    this.entries = [...run.entries, ...run.auditEntries];
    this.model = run.setup.model;
    this.cells = new CellLog(run);
    for (const { id } of run.history.transactions) this.transactions.set(transactionName(id), { commitPoints: [] });
    this.followMessages();
  }

  entry(step: number): TraceEntry {
    return this.entries[step - 1];
  }

  /** An adapter's own words for the step's message. */
  wordsAt(step: number): CallWords | undefined {
    return callWordsOf(this.entry(step), this.model);
  }

  milestones(transaction: string): Readonly<Milestones> {
    return this.transactions.get(transaction) ?? { commitPoints: [] };
  }

  isTransaction(name: string): boolean {
    return this.transactions.has(name);
  }

  /** Whom a step serves. What a server does because a transaction asked, such as replicating, is that transaction's. */
  ownerOf(step: number): string {
    return this.owners[step];
  }

  /**
   * Whose cell this is. That is the owner of the step that added it, unless the cell names a transaction whose request
   * the server had left waiting, as when one transaction's step frees a lock and grants it to another.
   */
  authorOf({ addedAt, server, text }: Cell): string {
    const named = text.split(/[^\w.]+/);
    const waiters = this.held
      .filter(({ delivered, answered = addedAt }) => delivered < addedAt && addedAt <= answered)
      .flatMap(({ delivered }) => (this.entry(delivered).node === server ? this.ownerOf(delivered) : []));
    return [this.ownerOf(addedAt), ...waiters].find((name) => named.includes(name)) ?? this.ownerOf(addedAt);
  }

  /** The keys of the rows that the step's handler took. */
  keysAt(step: number): readonly string[] {
    return this.run.footprints[step - 1]?.keys ?? [];
  }

  /** The fields that a step used. A server that used none looked for something absent, so all its state counts. */
  usesAt(step: number): readonly Pick<Field, 'path'>[] {
    const { uses = [] } = this.run.footprints[step - 1] ?? {};
    return uses.length > 0 || this.entry(step).step.do !== 'deliver'
      ? uses
      : [{ path: 'durable' }, { path: 'volatile' }];
  }

  writesAt(step: number): readonly Field[] {
    return this.run.footprints[step - 1]?.writes ?? [];
  }

  /** The last step before this one that changed a field of this one's node, and what it changed there. */
  sourceOf(step: number, path: string): { step: number; writes: Field[] } | undefined {
    for (let at = step - 1; at > 0; at--) {
      if (this.entry(at).node !== this.entry(step).node) continue;
      const writes = this.writesAt(at).filter((write) => overlap(write.path, path));
      if (writes.length > 0) return { step: at, writes };
    }
    return undefined;
  }

  /** The step at which this step's request, or its answer, set out. */
  sentAt(step: number): number | undefined {
    return this.departures.get(step);
  }

  /** For a step that brings an answer, the step at which the server handled the request. */
  deliveryOf(step: number): number | undefined {
    return this.deliveries.get(step);
  }

  issuesTimestamps(step: number): boolean {
    return this.issues.some((issue) => issue.step === step);
  }

  /** The steps, in order, that pass the test. */
  steps(test: (entry: TraceEntry, step: number) => boolean): number[] {
    return this.entries.flatMap((entry, index) => (test(entry, index + 1) ? [index + 1] : []));
  }

  private followMessages(): void {
    const sent = new Map<number, number>();
    const exchanges = new Map<number, Exchange>();
    /** For each transaction, the answers that it has had since it last read or wrote. */
    const received = new Map<string, Exchange[]>();
    /** A client may fetch a key ahead of a read, as when it takes its primary lock. */
    const fetched = new Map<string, Exchange[]>();
    /** What each transaction has done to each key so far. */
    const done = new Map<string, Access[]>();
    for (const [index, entry] of this.entries.entries()) {
      const number = index + 1;
      const { step, message } = entry;
      // The audit numbers its messages afresh.
      if (index === this.run.entries.length) sent.clear();
      const request = message && sent.get(message.id);
      const exchange = message?.wasHandled ? exchanges.get(message.id) : undefined;
      const departure = exchange ? (exchange.answered ?? exchange.delivered) : request;
      if (departure) this.departures.set(number, departure);
      const caller = step.do === 'deliver' ? this.wordsAt(number)?.by : undefined;
      this.owners[number] = caller && this.isTransaction(caller) ? caller : this.ownerFor(entry, request);
      if (step.do === 'deliver') exchanges.set(message!.id, { delivered: number });
      if (step.do === 'deliver' && message!.reply === undefined) this.held.push(exchanges.get(message!.id)!);
      if (step.do === 'reply' && exchange) {
        this.deliveries.set(number, exchange.delivered);
        exchange.reply = message!.reply;
        addTo(received, step.by, exchange);
        addTo(fetched, `${step.by} ${step.key}`, exchange);
      }
      for (const id of this.run.footprints[index]?.answered ?? []) exchanges.get(id)!.answered = number;
      for (const id of entry.sent) sent.set(id, number);
      this.noteMilestones(entry, number);
      const accesses = (entry.notices as RunNotice[]).filter((notice) => notice.type === 'access');
      for (const { transaction, access } of accesses) {
        const id = `${transaction} ${access.key}`;
        const earlier = done.get(id) ?? [];
        const ahead = earlier.length === 0 ? fetched.get(id)?.at(-1) : undefined;
        const source = this.lookUp(transaction, access, earlier, received.get(transaction) ?? [], fetched.get(id));
        this.accesses.set(access, source ?? (ahead && this.lookUp(transaction, access, [], [ahead])) ?? number);
        addTo(done, id, access);
      }
      for (const { transaction } of accesses) received.delete(transaction);
    }
  }

  private ownerFor({ step, node }: TraceEntry, request: number | undefined): string {
    if ('of' in step) return step.of;
    if (step.do === 'tick') return node;
    if (!('by' in step)) return step.node;
    if (this.isTransaction(step.by) || request === undefined) return step.by;
    const isServers = this.run.servers.includes(step.by) || step.by === node;
    return isServers ? this.owners[request] : step.by;
  }

  private noteMilestones({ step, notices }: TraceEntry, number: number): void {
    const own = this.transactions.get('by' in step ? step.by : step.do === 'crash' ? step.node : '');
    if (own && step.do === 'crash') own.crash = number;
    else if (own) own.begin ??= number;
    for (const notice of notices as RunNotice[]) {
      if (notice.type === 'issued')
        this.issues.push({ step: number, first: notice.first, last: notice.first + notice.count - 1 });
      const subject = 'transaction' in notice ? this.transactions.get(notice.transaction) : undefined;
      if (subject && notice.type === 'commit-point') subject.commitPoints.push(number);
      if (subject && notice.type === 'outcome') subject.end = number;
    }
  }

  /** The step at which a server took the row for the answer that gave a read its version. */
  private lookUp(
    reader: string,
    read: Access,
    earlier: Access[],
    received: Exchange[],
    fetched: Exchange[] = [],
  ): number | undefined {
    if (read.kind === 'write') return undefined;
    const stepOf = ({ delivered, answered = delivered }: Exchange): number | undefined =>
      [delivered, answered].find((step) => this.keysAt(step).includes(read.key));
    const onRow = received.filter((exchange) => stepOf(exchange) !== undefined);
    const answer = onRow.findLast(({ reply }) => carries(reply, read));
    if (answer) return stepOf(answer);
    // The reader's own delete needs no answer.
    if (read.value === null && earlier.some(({ kind, value }) => kind === 'write' && value === null)) return undefined;
    if (read.tag !== ABSENT_TAG) {
      // A client may remember what it has read, while an answer about another key happens to touch this row.
      if (earlier.some(({ kind, tag }) => kind === 'read' && tag === read.tag)) return undefined;
      // A model need not keep its data in rows. A version that no answer held came from the client's own memory.
      const source = received.findLast(({ reply }) => carries(reply, read));
      if (source || transactionName(writerOf(read.tag)) === reader) return source?.delivered;
      const ahead = fetched.findLast(({ reply }) => carries(reply, read));
      if (ahead) return stepOf(ahead);
    }
    // An absence may go unsaid, as when a scan lists the keys that exist and then reads only those.
    const witness = onRow.at(-1) === received.at(-1) ? onRow.at(-1) : onRow[0];
    return witness && stepOf(witness);
  }
}

/** Whether the data holds the version that was read: by its tag or, if it is absent, as `null`. */
function carries(data: unknown, read: Access): boolean {
  if (data === null) return read.tag === ABSENT_TAG;
  if (typeof data !== 'object') return false;
  if (isVersion(data)) return data.tag === read.tag;
  const parts = Object.values(data);
  // A `null` field beside a version says something of that version, and not that there is none.
  const isOfOneVersion = !Array.isArray(data) && !(read.key in data) && parts.some(isVersion);
  return parts.some((part) => !(isOfOneVersion && part === null) && carries(part, read));
}

function isVersion(data: unknown): data is { tag: unknown } {
  return typeof data === 'object' && data !== null && 'tag' in data && 'value' in data;
}
