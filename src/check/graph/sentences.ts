import { type Atom, isWrite, type ObservedTransaction, writesOf } from '../../history/observed';
import type { LostUpdate } from './alternatives';
import type { Cycle, CycleType, Dependency, Flaw } from './anomaly';

type Transactions = readonly ObservedTransaction[];

const ELEMENTS_SHOWN = 8;

const CYCLE_MEANING: Readonly<Record<CycleType, string>> = {
  G0: 'Writes took effect in contradictory orders',
  G1c: 'Information flows in a circle',
  'G-single': 'A transaction missed a write that came before it',
  'G-nonadjacent': 'Transactions disagree about the order of writes (long fork)',
  'G2-item': 'No serial order explains what was read',
  'G0-process': 'Writes took effect against the order in which a process ran its transactions',
  'G1c-process': 'A read shows a write that follows from what its own process did later',
  'G-single-process': 'A transaction missed a write that came before it, given the order of a process',
  'G-nonadjacent-process': 'Transactions disagree about the order of writes, given the order of each process',
  'G2-item-process': 'No serial order explains what was read and also follows the order of each process',
  'G0-realtime': 'Writes took effect against the order of real time',
  'G1c-realtime': 'A read shows a write from the future',
  'G-single-realtime': 'A transaction missed a write that came before it, given real time',
  'G-nonadjacent-realtime': 'Transactions disagree about the order of writes, given real time',
  'G2-item-realtime': 'No serial order explains what was read and also follows real time',
};

/**
 * A list in Jepsen's notation. A long one keeps the elements that matter with their neighbours, so that no cut can hide
 * or fake a gap beside them. It also keeps as many of its last elements as there is room for, and at least one.
 * A cut could also hide an element that matters, so those that the list lacks are named.
 */
export function showList(values: readonly Atom[], matters: ReadonlySet<Atom> = new Set()): string {
  const isKept = values.map((_, i) => [i - 1, i, i + 1].some((near) => matters.has(values[near])));
  let room = ELEMENTS_SHOWN - isKept.filter(Boolean).length;
  for (let i = values.length - 1; i >= 0 && (room > 0 || i === values.length - 1); i--) {
    if (!isKept[i]) room--;
    isKept[i] = true;
  }
  const shown = values.flatMap((value, i) => (isKept[i] ? value : i === 0 || isKept[i - 1] ? '…' : []));
  const held = new Set(values);
  const absent = isKept.includes(false) ? [...matters].filter((value) => !held.has(value)) : [];
  return `[${shown.join(' ')}${absent.length > 0 ? `; no ${absent.join(' or ')}` : ''}]`;
}

export function describeFlaw(flaw: Flaw, transactions: Transactions): string {
  const [first, second, third] = flaw.transactions.map((index) => `T${transactions[index].id}`);
  const key = `key ${flaw.key}`;
  const [value, other] = [flaw.value, flaw.other].map((each) =>
    Array.isArray(each) ? showList(each, new Set(valuesAtFault(flaw))) : (each ?? 'nil'),
  );
  switch (flaw.type) {
    case 'garbage-read':
      return `${first} read ${value} from ${key}, but no transaction wrote that${flaw.other == null ? '' : `, and the key starts as ${other}`}.`;
    case 'G1a':
      return `${first} read ${value} from ${key}, but its writer ${second} failed.`;
    case 'dirty-update':
      return `${first} appended ${value} to ${key} on top of ${other}, whose writer ${second} failed, as ${third}'s read shows.`;
    case 'G1b':
      return `${first} read ${key} as ${second} left it halfway: after writing ${value}, before writing ${other}.`;
    case 'future-read':
      return `${first} read ${value} from ${key} before writing that value itself.`;
    case 'duplicate-elements':
      return `${first} read ${key} and found ${value} in it twice, though it was appended once.`;
    case 'incompatible-order':
      return Array.isArray(flaw.value)
        ? `${first} read ${key} as ${value} and ${second} read it as ${other}, and neither is a prefix of the other.`
        : `${first} read ${value} from ${key} with no ${other} before it, though ${second} appended ${other} first.`;
    case 'internal':
      if (writesOf(transactions[flaw.transactions[0]], flaw.key).length === 0)
        return `${first} read ${key} as ${other} and then as ${value}, without writing it (non-repeatable read).`;
      return `${first} read ${key} as ${value}, but its own earlier operations imply ${other}.`;
    case 'lost-update':
      return `${first} and ${second} both read ${key} as ${value} and both wrote it, so one missed the other's update.`;
  }
}

/** The values that a flaw is about. Of two lists, those are the elements at which they part. */
export function valuesAtFault({ value, other }: Flaw): Atom[] {
  if (!Array.isArray(value) || !Array.isArray(other))
    return [value, other].flatMap((each) => (typeof each === 'object' ? [] : (each ?? [])));
  // If only the end of a list is known, the two are compared from their ends.
  const [one, two] = other[0] === '…' ? [value.toReversed(), other.toReversed()] : [value, other];
  let at = 0;
  while (at < one.length && one[at] === two[at]) at++;
  return [one[at], two[at]].filter((element) => element !== undefined);
}

/** `keepsSnapshots` says that the transactions keep snapshot isolation, and break only serializability. */
export function describeCycle(cycle: Cycle, transactions: Transactions, keepsSnapshots: boolean): string {
  const meaning = (keepsSnapshots ? meaningOfSkew : meaningOfMiss)(cycle, transactions);
  return `${meaning ?? CYCLE_MEANING[cycle.type]}: ${showCycle(cycle, transactions)}.`;
}

/** For one cycle of several possible. `keys` are those whose order of writes had to be searched. */
export function describeEveryOrder(cycle: Cycle, transactions: Transactions, keys: readonly Atom[]): string {
  return `Every order of the writes to ${keys.length === 1 ? 'key' : 'keys'} ${keys.join(', ')} gives a forbidden cycle, such as ${showCycle(cycle, transactions)}.`;
}

function showCycle({ edges }: Cycle, transactions: Transactions, arrowOf = (_: Dependency) => '→'): string {
  const hops = edges.map((edge) => ` ${arrowOf(edge)} T${transactions[edge.to].id}`);
  return `T${transactions[edges[0].from].id}${hops.join('')}`;
}

export function describeLostUpdate({ overwrite: { from, to, key } }: LostUpdate, transactions: Transactions): string {
  const [loser, winner] = [transactions[from], transactions[to]];
  return `T${winner.id} overwrote T${loser.id}'s write of ${writesOf(loser, key!).at(-1)} to key ${key}, which it never saw (lost update).`;
}

/** Write skew is two transactions that each miss the other's write. A longer cycle has a name only if a mere reader closes it. */
function meaningOfSkew({ type, edges }: Cycle, transactions: Transactions): string | undefined {
  if (edges.length === 2) return `${CYCLE_MEANING[type]} (write skew)`;
  const hasReader = edges.some(({ from }) => !transactions[from].operations.some(isWrite));
  return hasReader ? `${CYCLE_MEANING[type]} (read-only anomaly)` : undefined;
}

/** Cycles with one rw edge go by several names, which depend on why the write should have been seen. */
function meaningOfMiss({ type, edges }: Cycle, transactions: Transactions): string | undefined {
  if (!type.startsWith('G-single')) return undefined;
  const miss = edges.find(({ kind }) => kind === 'rw')!;
  const intoReader = edges.find(({ to }) => to === miss.from)!;
  const [reader, writer] = [transactions[miss.from], transactions[miss.to]];
  if (type === 'G-single') {
    if (writesOf(reader, miss.key!).length > 0)
      return 'A transaction wrote a key without seeing an earlier write to it (lost update)';
    return intoReader.kind === 'wr' ? `${CYCLE_MEANING[type]} (read skew)` : undefined;
  }
  if (type === 'G-single-process') return edges.length === 2 ? 'A process missed its own earlier write' : undefined;
  if (writer.outcome === 'committed' && writer.completedAt < reader.invokedAt) {
    return 'A transaction missed a write that came before it in real time (stale read)';
  }
  if (intoReader.kind === 'realtime')
    return 'A transaction missed a write that had taken effect before it began (stale read)';
  if (intoReader.kind !== 'wr') return undefined;
  return 'A transaction saw one write and missed another that preceded it in real time (causal reverse)';
}

/**
 * Names single elements, never a whole list, so that the sentence is as true of the whole history as of an excerpt.
 * `otherwise` is the cycle that rules out the reverse of an assumed order.
 */
export function describeDependency(
  { from, to, kind, key, assumed }: Dependency,
  transactions: Transactions,
  otherwise?: Cycle,
  lost?: LostUpdate,
): string {
  const [source, target] = [transactions[from], transactions[to]];
  const [a, b] = [`T${source.id}`, `T${target.id}`];
  if (kind === 'process') return `${a} was acknowledged before the same process went on to ${b}.`;
  if (key === undefined) return `${a} was acknowledged before ${b} began.`;
  if (kind === 'realtime') return `${a} was acknowledged before ${b} began, and both touch key ${key}.`;
  const isList = source.operations.some(
    (one) => one.key === key && (one.kind === 'append' || one.kind === 'read-list'),
  );
  const [sourceWrites, targetWrites] = [writesOf(source, key), writesOf(target, key)];
  const caveat = assumed ? (lost ? caveatOfLoss(lost, transactions) : caveatOf(otherwise, transactions)) : '';
  if (kind === 'wr') {
    const value = readsOf(target, key)
      .flat()
      .findLast((read) => sourceWrites.includes(read));
    return `${a} ${isList ? 'appended' : 'wrote'} ${value} to key ${key}, and ${b} read it.`;
  }
  if (kind === 'rw') {
    const reads = readsOf(source, key);
    if (!isList)
      return `${a} read key ${key} as ${overwrittenRead(source, target, key) ?? 'nil'}, and ${b} overwrote that with ${targetWrites.at(-1)}${caveat}.`;
    const missed = targetWrites.find((value) => reads.some((read) => !read.includes(value)));
    return `${a} read key ${key} and did not see ${missed}, which ${b} appended.`;
  }
  if (!isList)
    return `${a} wrote ${sourceWrites.at(-1)} to key ${key}, and ${b} overwrote it with ${targetWrites.at(-1)}${caveat}.`;
  const [earlier, later, proof] = appendOrder(sourceWrites, targetWrites, key, transactions);
  return `${a} appended ${earlier} to key ${key} before ${b} appended ${later}${assumed ? caveat : proof}.`;
}

function caveatOfLoss({ overwrite, observer }: LostUpdate, transactions: Transactions): string {
  const [loser, winner, reader] = [overwrite.from, overwrite.to, observer].map((at) => `T${transactions[at].id}`);
  return ` (${reader} began after ${loser} was acknowledged, and read ${winner}'s value)`;
}

function caveatOf(otherwise: Cycle | undefined, transactions: Transactions): string {
  if (otherwise === undefined) return ' (in the order of writes taken here)';
  return ` (the other order of these writes gives the cycle ${showCycle(otherwise, transactions, ({ kind }) => `-${kind}→`)})`;
}

/** A transaction whose reads disagree has several to choose from: the one that the overwriter also read, or the initial value. */
function overwrittenRead(reader: ObservedTransaction, writer: ObservedTransaction, key: Atom): Atom | undefined {
  const reads = readsOf(reader, key).map((read) => read.at(0));
  const basis = readsOf(writer, key)[0]?.[0];
  if (reads.includes(basis)) return basis;
  const initial = reader.operations.flatMap((one) => (one.kind === 'read' && one.key === key ? [one.initial] : []))[0];
  return reads.includes(initial) ? initial : reads[0];
}

/** An append of each transaction, and the read that proves their order. */
function appendOrder(first: readonly Atom[], second: readonly Atom[], key: Atom, transactions: Transactions): Atom[] {
  const reads = transactions.flatMap((reader) => readsOf(reader, key).map((values) => ({ reader, values })));
  for (const { reader, values } of reads.sort((a, b) => b.values.length - a.values.length)) {
    const at = values.findIndex((value) => first.includes(value));
    const before = new Set(values.slice(0, at));
    const later = second.find((value) => !before.has(value));
    if (at < 0 || later === undefined) continue;
    const seen = values.includes(later) ? 'them in that order' : `${values[at]} without ${later}`;
    return [values[at], later, `: T${reader.id} read ${seen}`];
  }
  return [first[0], second[0], ''];
}

/** Each read of the key as a list: a register's has one element, or none for nil. */
function readsOf({ operations, outcome }: ObservedTransaction, key: Atom): (readonly Atom[])[] {
  return operations.flatMap((one) => {
    if (one.key !== key || outcome !== 'committed') return [];
    if (one.kind === 'read') return [one.value === null ? [] : [one.value]];
    return one.kind === 'read-list' ? [one.values] : [];
  });
}
