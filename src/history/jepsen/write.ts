import { extname } from 'node:path';
import { type Atom, isUninvoked, type ObservedOperation, type ObservedTransaction } from '../observed';
import { HistoryError } from './error';

export type HistoryFormat = 'edn' | 'json' | 'jsonl';

export interface WriteOptions {
  /** For an excerpt: keep the `:index` labels and the processes of the file that it came from. */
  readonly keepLabels?: boolean;
  /** Atoms that are EDN text already, such as keywords and vectors. Other text is written as a string. */
  readonly literals?: ReadonlySet<Atom>;
}

interface Entry {
  readonly at: number;
  readonly isInvocation: boolean;
  readonly transaction: ObservedTransaction;
}

const COMPLETION_TYPE = { committed: 'ok', aborted: 'fail', unknown: 'info' } as const;
const FUNCTION_NAME = { append: 'append', write: 'w', read: 'r', 'read-list': 'r' } as const;

export function formatOf(path: string): HistoryFormat {
  const extension = extname(path).slice(1).toLowerCase();
  if (extension === 'edn' || extension === 'json' || extension === 'jsonl') return extension;
  throw new HistoryError(`${path}: a history's file name must end in .edn, .json or .jsonl`);
}

/** The text of a Jepsen history whose order of lines gives the same real-time order as the transactions' times. */
export function formatHistory(
  transactions: readonly ObservedTransaction[],
  format: HistoryFormat,
  { keepLabels = false, literals }: WriteOptions = {},
): string {
  const edn = (value: Atom | null | readonly Atom[]): string => {
    if (value === null) return 'nil';
    if (typeof value === 'object') return `[${value.map(edn).join(' ')}]`;
    return literals?.has(value) ? String(value) : JSON.stringify(value);
  };
  const entries = entriesOf(transactions);
  const processes = keepLabels ? undefined : assignProcesses(entries);
  const lines = entries.map(({ isInvocation, transaction }, position) => {
    const isAnonymous = isUninvoked(transaction) && transaction.listedAt === undefined;
    const process = isAnonymous ? undefined : (processes?.get(transaction) ?? transaction.process);
    const label = isInvocation ? transaction.invokedAt : transaction.id;
    const index = keepLabels ? label : position;
    const type = isInvocation ? 'invoke' : COMPLETION_TYPE[transaction.outcome];
    const value = transaction.operations.map(
      (operation) => [FUNCTION_NAME[operation.kind], operation.key, argumentOf(operation, type === 'ok')] as const,
    );
    if (format !== 'edn') return JSON.stringify({ index, type, process, f: 'txn', value });
    const operations = value.map(([name, key, argument]) => `[:${name} ${edn(key)} ${edn(argument)}]`).join(' ');
    const by = process === undefined ? '' : ` :process ${process},`;
    return `{:index ${index}, :type :${type},${by} :f :txn, :value [${operations}]}`;
  });
  const initial = new Map<Atom, Atom>();
  for (const { operations } of transactions) {
    for (const one of operations)
      if (one.kind === 'read' && one.initial !== undefined) initial.set(one.key, one.initial);
  }
  if (initial.size > 0) {
    const pairs = [...initial].map(([key, value]) => `${edn(key)} ${edn(value)}`).join(', ');
    const json = JSON.stringify({ type: 'ok', f: 'init', value: Object.fromEntries(initial) });
    lines.unshift(format === 'edn' ? `{:type :ok, :f :init, :value {${pairs}}}` : json);
  }
  return format === 'json' ? `[${lines.join(',\n ')}]\n` : `${lines.join('\n')}\n`;
}

function argumentOf(operation: ObservedOperation, showReads: boolean): Atom | null | readonly Atom[] {
  if (operation.kind === 'read-list') return showReads ? operation.values : null;
  return operation.kind === 'read' && !showReads ? null : operation.value;
}

function entriesOf(transactions: readonly ObservedTransaction[]): Entry[] {
  const entries: Entry[] = [];
  for (const transaction of transactions) {
    const { invokedAt, completedAt, listedAt = -Infinity } = transaction;
    const isAlone = isUninvoked(transaction);
    if (!isAlone) entries.push({ at: invokedAt, isInvocation: true, transaction });
    entries.push({ at: isAlone ? listedAt : completedAt, isInvocation: false, transaction });
  }
  // Equal times mean "concurrent", so invocations go first.
  entries.sort((a, b) => (a.at === b.at ? Number(b.isInvocation) - Number(a.isInvocation) : a.at - b.at));
  return entries;
}

/** A Jepsen process runs one transaction at a time and ends at an unknown outcome, so a client may need a new number. */
function assignProcesses(entries: readonly Entry[]): Map<ObservedTransaction, number> {
  let unused = entries.reduce((highest, { transaction }) => Math.max(highest, transaction.process), -1) + 1;
  const renamed = new Map<number, number>();
  const busy = new Set<number>();
  const assigned = new Map<ObservedTransaction, number>();
  for (const { isInvocation, transaction } of entries) {
    if (!assigned.has(transaction)) {
      let process = renamed.get(transaction.process) ?? transaction.process;
      if (process < 0 || busy.has(process)) process = unused++;
      renamed.set(transaction.process, process);
      assigned.set(transaction, process);
      busy.add(process);
    }
    if (!isInvocation && transaction.outcome !== 'unknown') busy.delete(assigned.get(transaction)!);
  }
  return assigned;
}
