import { nameOf } from '../../history/run';
import { isFault, type Step } from '../../kernel/steps';
import { keysBetween } from '../../model/keys';
import type { Setup } from '../../run/scenario';
import { writesOf } from '../../run/submit';
import { keysOf } from '../../workload/operations';
import type { Operation, PlannedTransaction } from '../../workload/workload';

/** Each pass proposes edits of a failing run. None knows whether its edit still fails. */
export interface Candidate {
  readonly setup: Setup;
  readonly steps: readonly Step[];
}

/** Edits that cost more with every transaction wait until there are this few. */
export const FEW_TRANSACTIONS = 8;

export type Pass = (current: Candidate) => Iterable<Candidate>;

/** The list without one stretch of it: halves first, single items last, and later stretches before earlier ones. */
function* withoutStretches<Item>(items: readonly Item[]): Iterable<Item[]> {
  for (let length = Math.ceil(items.length / 2); length >= 1; length = length > 1 ? Math.ceil(length / 2) : 0) {
    for (let end = items.length; end > 0; end -= length)
      yield items.toSpliced(Math.max(0, end - length), Math.min(end, length));
  }
}

function withTransactions({ setup, steps }: Candidate, transactions: readonly PlannedTransaction[]): Candidate {
  return { setup: { ...setup, transactions }, steps };
}

function withOperations(current: Candidate, index: number, operations: readonly Operation[]): Candidate {
  const { transactions } = current.setup;
  return withTransactions(current, transactions.with(index, { ...transactions[index], operations }));
}

function withSettings({ setup, steps }: Candidate, changes: Setup['settings']): Candidate {
  return { setup: { ...setup, settings: { ...setup.settings, ...changes } }, steps };
}

export function keysUsedBy(transactions: readonly PlannedTransaction[]): string[] {
  return keysOf(transactions.map(({ operations }) => operations));
}

export function* removeTransactions(current: Candidate): Iterable<Candidate> {
  for (const transactions of withoutStretches(current.setup.transactions))
    yield withTransactions(current, transactions);
}

export function* removeOperations(current: Candidate): Iterable<Candidate> {
  for (const [index, { operations }] of current.setup.transactions.entries()) {
    for (const fewer of withoutStretches(operations)) yield withOperations(current, index, fewer);
  }
}

function removeSome(isRemovable: (step: Step) => boolean): Pass {
  return function* ({ setup, steps }) {
    for (const kept of withoutStretches(steps.filter(isRemovable))) {
      const keeps = new Set(kept);
      yield { setup, steps: steps.filter((step) => !isRemovable(step) || keeps.has(step)) };
    }
  };
}

export const removeFaults = removeSome(isFault);
export const removeChoices = removeSome((step) => step.do === 'choose');
/** A machine times out by a message from its own timer, which is as good as a fault. */
export const removeTimers = removeSome((step) => 'request' in step && step.request === 'timer');

/** A machine reads its clock at every step, and seldom minds what it shows. */
export function* removeAllTicks({ setup, steps }: Candidate): Iterable<Candidate> {
  yield { setup, steps: steps.filter((step) => step.do !== 'tick') };
}

/** Replies need no edit of their own: replay skips one whose request has gone. */
export const removeSteps = removeSome((step) => step.do !== 'reply');

/** A needless poll is a few steps of one actor, with others' steps in between. */
export function* removeDetours({ setup, steps }: Candidate): Iterable<Candidate> {
  const longest = 12;
  for (const actor of new Set(steps.map(actorOf))) {
    const own = steps.filter((step) => actorOf(step) === actor);
    for (const [start, first] of own.entries()) {
      const repeats = own.flatMap((step, at) => (step.do === first.do && isSameMessage(step, first) ? [at] : []));
      const ends = repeats.filter((at) => at > start);
      if (!(ends[0] <= start + longest)) continue;
      // From the first of many polls, try to skip them all, and then half as many.
      for (let count = start === repeats[0] ? ends.length : 1; count > 0; count >>= 1) {
        const detour = new Set(own.slice(start, ends[count - 1]));
        yield { setup, steps: steps.filter((step) => !detour.has(step)) };
      }
    }
  }
}

/** A story reads best when each reply follows its request or, if that had to wait, its transaction's last step. */
export function* hastenReplies({ setup, steps }: Candidate): Iterable<Candidate> {
  for (const [index, step] of steps.entries()) {
    if (step.do !== 'reply') continue;
    const request = steps.findLastIndex(
      (other, at) => at < index && other.do === 'deliver' && isSameMessage(other, step),
    );
    if (request < 0 || request === index - 1) continue;
    yield { setup, steps: steps.toSpliced(index, 1).toSpliced(request + 1, 0, step) };
    yield { setup, steps: steps.toSpliced(index, 0, steps[request]).toSpliced(request, 1) };
    const last = steps.findLastIndex((other, at) => at < index && 'by' in other && other.by === step.by);
    if (last > request && last < index - 1)
      yield { setup, steps: steps.toSpliced(index, 1).toSpliced(last + 1, 0, step) };
  }
}

function plainerForms({ op, key, to, value }: Operation, { keys }: Setup): Operation[][] {
  const read = (key?: string): Operation => ({ op: 'r', key });
  const write = (key?: string): Operation => ({ op: 'w', key });
  if (op === 'r' || op === 'abort' || (op === 'w' && value === undefined)) return [];
  if (op === 's') {
    const covered = keysBetween(keys, key!, to!);
    return [...covered.map((each) => [read(each)]), covered.map(read)];
  }
  const forms = [[read(key)], [write(key)], [read(key), write(key)]];
  if (to === undefined) return forms;
  return [
    ...forms,
    [write(to)],
    [write(key), write(to)],
    [read(key), read(to)],
    [read(key), read(to), write(key)],
    [read(key), write(key), read(to), write(to)],
  ];
}

/** Replaces one operation at a time by each of its forms. */
function rewriteEach(formsOf: (operation: Operation, setup: Setup) => Operation[][]): Pass {
  return function* (current) {
    for (const [index, { operations }] of current.setup.transactions.entries()) {
      for (const [position, operation] of operations.entries()) {
        for (const form of formsOf(operation, current.setup))
          yield withOperations(current, index, operations.toSpliced(position, 1, ...form));
      }
    }
  };
}

export const rewriteOperations = rewriteEach(plainerForms);

/** A shorter value, out of those that the same operation had in `original`, may give jobs less to do. */
export function shortenValues(original: Setup): Pass {
  const most = 12;
  const lengthOf = (value: Operation['value']): number => (value === undefined ? 0 : String(value).length);
  const known = original.transactions.flatMap(({ operations }) => operations);
  return rewriteEach((operation) =>
    [...new Set(known.filter(({ op }) => op === operation.op).map(({ value }) => value))]
      .filter((value) => value !== undefined && lengthOf(value) < lengthOf(operation.value))
      .sort((a, b) => lengthOf(a) - lengthOf(b))
      .slice(0, most)
      .map((value) => [{ ...operation, value }]),
  );
}

/** One transaction takes over another's operations and steps, or only reads what the other touched. */
export function* mergeTransactions(current: Candidate): Iterable<Candidate> {
  const { transactions } = current.setup;
  for (const gone of transactions) {
    for (const kept of transactions) {
      if (kept === gone) continue;
      const own = kept.operations.filter(({ op }) => op !== 'abort');
      const reads = keysUsedBy([gone, kept]).map((key): Operation => ({ op: 'r', key }));
      const { steps } = renamed(current, new Map([[nameOf(gone.id), nameOf(kept.id)]]), new Map());
      for (const operations of [[...own, ...gone.operations], [...reads, ...own], reads]) {
        const merged = transactions
          .filter((each) => each !== gone)
          .map((each) => (each === kept ? { ...kept, operations } : each));
        yield withTransactions({ setup: current.setup, steps }, merged);
      }
    }
  }
}

/** Setups that are worth a search for another schedule, in groups that are to be tried equally often. */
export function toReschedule(current: Candidate): Candidate[][] {
  const { length } = current.setup.transactions;
  const fewer = length > 1 ? [...removeTransactions(current)] : [];
  const merged = length <= FEW_TRANSACTIONS ? [...mergeTransactions(current)] : [];
  return [fewer, fewer, fewer, merged, merged, [...resetSettings(current), current]].filter(
    (group) => group.length > 0,
  );
}

export function* mergeKeys(current: Candidate): Iterable<Candidate> {
  const keys = keysUsedBy(current.setup.transactions);
  for (const [index, gone] of keys.entries()) {
    for (const kept of keys.slice(0, index)) yield renamed(current, new Map(), new Map([[gone, kept]]));
  }
}

function* resetSettings({ setup, steps }: Candidate): Iterable<Candidate> {
  // Under another setting, a request may go to another server.
  const unaddressed = steps.map((step) => ('request' in step ? { ...step, to: undefined } : step));
  for (const setting of setup.model.settings ?? []) {
    if (setup.settings[setting.name] === setting.default || setting.isFixed) continue;
    yield withSettings({ setup, steps: unaddressed }, { [setting.name]: setting.default });
  }
}

/** Tries values just above a setting's default. Where the setting bounds what jobs do, they then end sooner. */
export function* lowerSettings({ setup, steps }: Candidate): Iterable<Candidate> {
  const furthest = 12;
  for (const { name, default: usual, choices } of setup.model.settings ?? []) {
    if (choices || typeof usual !== 'number') continue;
    for (let value = usual + 1; value < Number(setup.settings[name]) && value <= usual + furthest; value++)
      yield withSettings({ setup, steps }, { [name]: value });
  }
}

/** A named choice in place of an unusual number, where it has the same effect, since it is easier to read. */
export function* nameSettings({ setup, steps }: Candidate): Iterable<Candidate> {
  const { model, settings } = setup;
  const numbers = (model.settings ?? []).filter(
    (each) => !each.choices && !each.isFixed && settings[each.name] !== each.default,
  );
  for (const { name, choices = [] } of model.settings ?? []) {
    for (const choice of choices) {
      for (const number of numbers)
        yield withSettings({ setup, steps }, { [name]: choice, [number.name]: number.default });
    }
  }
}

export function* simplifySetup({ setup, steps }: Candidate): Iterable<Candidate> {
  const edited = (edit: Partial<Setup>): Candidate => ({ setup: { ...setup, ...edit }, steps });
  const { transactions, settings } = setup;
  const used = new Set(keysUsedBy(transactions));
  if (used.size < setup.keys.length) {
    yield edited(withKeys(setup, [...used]));
    for (const kept of withoutStretches(setup.keys.filter((key) => !used.has(key))))
      yield edited(withKeys(setup, [...used, ...kept]));
  }
  if (transactions.length <= FEW_TRANSACTIONS) {
    yield edited({ transactions: transactions.map((transaction) => ({ ...transaction, client: transaction.id })) });
  }
  yield* resetSettings({ setup, steps });
  if (settings.tablets !== 1) yield withSettings({ setup, steps }, { tablets: 1 });
  const isOwn = ({ op }: Operation): boolean => setup.workload?.operations?.[op] !== undefined;
  if (setup.workload && !setup.workload.equip && !transactions.some(({ operations }) => operations.some(isOwn)))
    yield edited({ workload: undefined });
  if (setup.initial.size > 0) yield edited({ initial: new Map() });
}

/** Edits write with `w`. A model that takes transactions whole may know only the `append` that `original` had. */
export function writingAs(original: Setup, setup: Setup): Setup {
  if (!original.model.submit || writesOf(original).by !== 'append') return setup;
  const transactions = setup.transactions.map((each) => ({
    ...each,
    operations: each.operations.map((operation) => (operation.op === 'w' ? { ...operation, op: 'append' } : operation)),
  }));
  return { ...setup, transactions };
}

export function withKeys(setup: Setup, keys: readonly string[]): Setup {
  const initial = new Map(keys.flatMap((key) => (setup.initial.has(key) ? [[key, setup.initial.get(key)!]] : [])));
  return { ...setup, keys: keys.toSorted(), initial };
}

/** Gives transactions new ids, lists them by id, and numbers their clients in that order. */
export function renumbered({ setup, steps }: Candidate, ids: ReadonlyMap<number, number>): Candidate {
  const ordered = setup.transactions
    .map((each) => ({ ...each, id: ids.get(each.id) ?? each.id }))
    .sort((a, b) => a.id - b.id);
  const clients = [...new Set(ordered.map(({ client }) => client))];
  const transactions = ordered.map((each) => ({ ...each, client: clients.indexOf(each.client) + 1 }));
  const names = new Map([...ids].map(([id, newId]) => [nameOf(id), nameOf(newId)]));
  return renamed({ setup: { ...setup, transactions }, steps }, names, new Map());
}

/** Gives actors and keys new names, in the setup and the steps alike. */
export function renamed(
  { setup, steps }: Candidate,
  actors: ReadonlyMap<string, string>,
  keys: ReadonlyMap<string, string>,
): Candidate {
  const keyFor = (key: string): string => keys.get(key) ?? key;
  const actorFor = (actor: string): string => actors.get(actor) ?? actor;
  const renameOperation = ({ key, to, ...rest }: Operation): Operation => {
    const ends = [key, to].map((end) => (end === undefined ? undefined : keyFor(end)));
    if (rest.op === 's') ends.sort();
    return { op: rest.op, key: ends[0], to: ends[1], value: rest.value };
  };
  const renameStep = (step: Step): Step => {
    if (step.do === 'tick') return step;
    if (step.do === 'choose') return { ...step, of: actorFor(step.of), name: step.name.replace(/\S+$/, keyFor) };
    // A lease may be named after a key, as "lock on b" is.
    if ('of' in step) return { ...step, of: actorFor(step.of), lease: step.lease.replace(/\S+$/, keyFor) };
    if ('node' in step) return { ...step, node: actorFor(step.node) };
    if ('key' in step && step.key !== undefined) return { ...step, by: actorFor(step.by), key: keyFor(step.key) };
    return { ...step, by: actorFor(step.by) };
  };
  return {
    setup: {
      ...setup,
      keys: [...new Set(setup.keys.map(keyFor))].sort(),
      initial: new Map([...setup.initial].map(([key, value]) => [keyFor(key), value])),
      transactions: setup.transactions.map((each) => ({ ...each, operations: each.operations.map(renameOperation) })),
    },
    steps: steps.map(renameStep),
  };
}

export function actorOf(step: Step): string | undefined {
  return 'by' in step ? step.by : undefined;
}

export function isSameMessage(a: Step, b: Step): boolean {
  return (
    'request' in a && 'request' in b && a.by === b.by && a.request === b.request && a.key === b.key && a.to === b.to
  );
}
