import type { Outcome } from '../history/observed';
import { ABSENT_TAG, type Access, nameOf, tagOf, uniqueValue, type Value } from '../history/run';
import type { Process } from '../kernel/effects';
import type { Client } from '../kernel/participant';
import type { MicroOperation, Receipt, Submission } from '../model/model';
import type { PlannedTransaction } from '../workload/workload';
import { OutOfReach } from './reach';
import { report } from './recorded-store';
import type { Setup } from './scenario';

/** Runs transactions on a model that takes them whole. It stores bare integers, so a value has to tell who wrote it. */

const UNWRITTEN_TAG = -3;
const NAMES: Readonly<Record<string, string>> = { d: 'delete', s: 'scan', l: 'locking read', abort: 'abort' };

interface Writes {
  readonly by: Submission['writesBy'];
  /** By value and key. */
  readonly tags: ReadonlyMap<string, number>;
}

const writesBySetup = new WeakMap<Setup['transactions'], Writes>();

function microOperationsOf({ id, operations }: PlannedTransaction): MicroOperation[] {
  let writes = 0;
  return operations.map(({ op, key = '', value: given }) => {
    if (op === 'r') return { op, key };
    if (op !== 'w' && op !== 'append')
      throw new OutOfReach(`a node's transactions have no ${NAMES[op] ?? op}, but only 'r', 'w' and 'append'`);
    const unique = uniqueValue(id, ++writes);
    const value = (op === 'w' ? given : undefined) ?? unique;
    if (!Number.isSafeInteger(value))
      throw new OutOfReach(`a node stores integers, and ${nameOf(id)} writes ${JSON.stringify(value)}`);
    return { op, key, value: value as number };
  });
}

/** Refuses transactions that cannot be sent whole, or whose reads could not be traced to their writes. */
export function writesOf({ transactions }: Pick<Setup, 'transactions'>): Writes {
  const known = writesBySetup.get(transactions);
  if (known) return known;
  let by: Writes['by'];
  const tags = new Map<string, number>();
  for (const planned of transactions) {
    let writes = 0;
    for (const { op, key, value } of microOperationsOf(planned)) {
      if (op === 'r') continue;
      if (op !== (by ?? op))
        throw new OutOfReach("a node keeps lists or registers in a run, so use 'append' or 'w', not both");
      if (tags.has(`${value} ${key}`))
        throw new OutOfReach(`${value} is written to ${key} twice, and a node's reads would not tell which they saw`);
      by = op;
      tags.set(`${value} ${key}`, tagOf(planned.id, ++writes));
    }
  }
  return writesBySetup.set(transactions, { by, tags }).get(transactions)!;
}

export function* submitTransaction(
  client: Client<object>,
  setup: Setup,
  planned: PlannedTransaction,
  name: string,
): Process<Outcome> {
  const { by, tags } = writesOf(setup);
  const operations = microOperationsOf(planned);
  const accessOf = ({ op, key, value: written }: MicroOperation, read: Value | null = null): Access => {
    if (op !== 'r') {
      const write = { kind: 'write', key, value: written!, tag: tags.get(`${written} ${key}`)! } as const;
      return op === 'w' ? write : { ...write, value: [written!], appended: true };
    }
    // A list is the version that its last element made.
    const last = Array.isArray(read) ? (read.at(-1) ?? null) : read;
    if (last === null) return { kind: 'read', key, value: null, tag: ABSENT_TAG };
    return { kind: 'read', key, value: read, tag: tags.get(`${last} ${key}`) ?? UNWRITTEN_TAG };
  };
  const writes = operations.filter(({ op }) => op !== 'r').map((each) => accessOf(each));
  report(client, { type: 'invoke', transaction: name, id: planned.id, client: planned.client });
  report(client, { type: 'intent', transaction: name, writes });
  // Shrinking can leave a transaction empty, and Maelstrom never sends such a one.
  const { outcome, values }: Receipt =
    operations.length === 0
      ? { outcome: 'committed' }
      : yield* setup.model.submit!(client, { name, operations, writesBy: by });
  if (values) {
    report(client, { type: 'intent', transaction: name, writes: [] });
    for (const [at, operation] of operations.entries())
      report(client, { type: 'access', transaction: name, access: accessOf(operation, values[at]) });
  }
  report(client, { type: 'outcome', transaction: name, outcome });
  return outcome;
}
