import { type GroupOf, groupingOf, isOneGroup, stretchesOf } from '../model/groups';
import { keyNames } from '../model/keys';
import type { SettingValue } from '../model/settings';
import { plainSetup, type Scenario, type Setup } from '../run/scenario';
import { Random } from '../support/random';
import { plural } from '../support/words';
import { drawTransactions, initialData, keysToDraw } from '../workload/drawing';
import { keysOf, parseTransaction, showTransaction } from '../workload/operations';
import { keysOfRun } from '../workload/rehearsal';
import type { Operation, Workload } from '../workload/workload';
import { everyRenaming, type Renaming } from './reductions/renaming';

type Transactions = readonly (readonly Operation[])[];

const SMALL = { transactions: 3, operations: 5, keys: 2, operationsWithRareOnes: 3 } as const;
const DRAWS = 12;
const DRAWN_TRANSACTIONS = 2;

/** The smallest workloads for the anomalies of Berenson et al. (SIGMOD 1995), by stage. Later stages take more states. */
const STAGES = {
  'lone transactions': ['w a', 'd a', 'w a, w b'],
  'dirty reads and writes': ['w a | r a', 'w a | w a'],
  'half-seen commits': ['w a, w b | r a', 'w a, w b | r b'],
  'fuzzy reads': ['r a, l a | w a', 'r a, r a | w a'],
  'lost updates': ['r a, w a | r a, w a'],
  'read skew': ['w a, w b | r a, r b', 'w a, w b | r b, r a'],
  'rival writers': ['w a, w b | w a', 'r a, w a | w a', 'r a, w b | r b, w a', 'w a, w b | w b', 'w a, w b | w b, w a'],
};

/** Each classic conflict, and its stage. */
const CLASSIC = new Map<Transactions, string>(
  Object.entries(STAGES).flatMap(([stage, texts]) =>
    texts.map((text) => [text.split('|').map(parseTransaction), stage] as const),
  ),
);

/** Every list of up to `count` transactions, with `operations` in all, of which none is longer than the one before. */
function* combinations(
  alphabet: readonly Operation[],
  count: number,
  operations: number,
  longest: number,
): Generator<Transactions> {
  if (count === 0) {
    if (operations === 0) yield [];
    return;
  }
  for (let length = Math.ceil(operations / count); length <= Math.min(longest, operations - count + 1); length++) {
    let firsts: Operation[][] = [[]];
    for (let at = 0; at < length; at++) firsts = firsts.flatMap((start) => alphabet.map((last) => [...start, last]));
    for (const first of firsts) {
      for (const rest of combinations(alphabet, count - 1, operations - length, length)) yield [first, ...rest];
    }
  }
}

/** Equal for workloads that differ only in the order of their transactions. */
function textOf(transactions: Transactions): string {
  return transactions.map(showTransaction).sort().join(' | ');
}

/**
 * The classic conflicts and then every other small workload, smallest first. Workloads that differ only in the order of
 * their transactions, or by swapping one group's keys, are given once.
 */
export function* smallWorkloads(
  maxTransactions: number,
  keyCount: number,
  lockingReads = false,
  groupOf: GroupOf = () => 0,
): Generator<Transactions> {
  const keys = keyNames(keyCount);
  const onEachKey = (op: string): Operation[] => keys.map((key) => ({ op, key }));
  const common = [...onEachKey('w'), ...onEachKey('r')];
  const scans = stretchesOf(keys, groupOf).map((each) => ({ op: 's', key: each[0], to: each.at(-1) }));
  const rare = [...onEachKey('d'), ...scans, ...(lockingReads ? onEachKey('l') : [])];
  const isMirrored = isOneGroup(keys, groupOf);
  const mirror = (operation: Operation): Operation =>
    !isMirrored || operation.op === 's' ? operation : { ...operation, key: keys.at(-1 - keys.indexOf(operation.key!)) };
  const seen = new Set<string>();
  function* unseen(candidates: Iterable<Transactions>): Generator<Transactions> {
    for (const transactions of candidates) {
      if (seen.has(textOf(transactions))) continue;
      if (!isMirrored && !transactions.every((each) => isOneGroup(keysOf([each]), groupOf))) continue;
      seen.add(textOf(transactions)).add(textOf(transactions.map((each) => each.map(mirror))));
      yield transactions;
    }
  }
  const fits = (each: Transactions): boolean =>
    each.length <= maxTransactions &&
    keysOf(each).length <= keyCount &&
    (lockingReads || each.flat().every(({ op }) => op !== 'l'));
  yield* unseen([...CLASSIC.keys()].filter(fits));
  for (let operations = 1; operations <= SMALL.operations; operations++) {
    const alphabet = operations <= SMALL.operationsWithRareOnes ? [...common, ...rare] : common;
    for (let count = 1; count <= Math.min(maxTransactions, operations); count++)
      yield* unseen(combinations(alphabet, count, operations, operations));
  }
}

/** The distinct results of the first few draws from a workload. */
function drawnWorkloads(
  workload: Workload,
  count: number,
  keys: readonly string[],
  lockingReads: boolean,
  groupOf: GroupOf | undefined,
): Transactions[] {
  const drawn = new Map<string, Transactions>();
  for (let seed = 1; seed <= DRAWS; seed++) {
    const random = new Random(seed);
    const draw = { random, keys, lockingReads, key: () => random.pick(keys) };
    const transactions = drawTransactions(workload, draw, count, groupOf);
    drawn.set(textOf(transactions), transactions);
  }
  return [...drawn.values()].sort((a, b) => a.flat().length - b.flat().length);
}

function groupingIn(scenario: Scenario): GroupOf | undefined {
  return groupingOf(scenario.model, plainSetup(scenario, []).settings);
}

function initialChoices({ settings }: Scenario): SettingValue[] {
  return settings.initial === undefined ? ['absent', 'present'] : [settings.initial];
}

/** The workload's own choice of transactions, unless the user has asked for another size. */
function exploredOf({ settings }: Scenario, { explored }: Workload): Transactions | undefined {
  return settings.transactions === undefined && settings.keys === undefined ? explored : undefined;
}

function* workloadSetups(scenario: Scenario, workload: Workload): Generator<Setup> {
  const { settings } = scenario;
  const explored = exploredOf(scenario, workload);
  const drawnKeys = explored && !workload.keys ? [] : keysToDraw(workload, Number(settings.keys ?? SMALL.keys));
  const count = Number(settings.transactions ?? settings.clients ?? DRAWN_TRANSACTIONS);
  const clients = Number(settings.clients ?? (explored ? (workload.exploredClients ?? explored.length) : count));
  const lockingReads = scenario.model.lockingReads === true;
  for (const drawn of explored
    ? [explored]
    : drawnWorkloads(workload, count, drawnKeys, lockingReads, groupingIn(scenario))) {
    const plain = plainSetup(scenario, drawn);
    const transactions = plain.transactions.map((each, index) => ({ ...each, client: (index % clients) + 1 }));
    for (const choice of workload.initial ? ['its own'] : initialChoices(scenario)) {
      const base = explored ? [...new Set([...drawnKeys, ...plain.keys])].sort() : drawnKeys;
      const keys = keysOfRun(workload, base, drawn, choice === 'present', scenario.model.derivedKeys?.(base));
      const initial = initialData(workload, keys, choice === 'present');
      const tablets = settings.tablets ?? keys.length;
      yield { ...plain, workload, keys, initial, transactions, settings: { ...plain.settings, tablets } };
    }
  }
}

function smallBounds({ settings }: Scenario): [transactions: number, keys: number] {
  const transactions = Math.min(
    Number(settings.transactions ?? SMALL.transactions),
    Number(settings.clients ?? Number.POSITIVE_INFINITY),
  );
  return [Math.min(transactions, SMALL.operations), Math.min(Number(settings.keys ?? SMALL.keys), SMALL.operations)];
}

/** In any one setup of the scenario. */
export function mostTransactions(scenario: Scenario): number {
  const isSmall = !scenario.transactions && scenario.workloads.length !== 1;
  return isSmall ? smallBounds(scenario)[0] : familiesOf(scenario).next().value.setup.transactions.length;
}

/** A setup, and the renamings that give the others of its kind. */
export interface Family {
  readonly setup: Setup;
  readonly renamings: readonly Renaming[];
  /** What has been covered once this family is searched, with those before it and the others of its size. */
  readonly size: string;
}

function upTo(transactions: Transactions): string {
  return `of up to ${plural(transactions.flat().length, 'operation')}`;
}

/** The setups that `explore` checks: the given transactions, a few draws of one workload, or every small workload. */
export function* familiesOf(scenario: Scenario): Generator<Family> {
  const { transactions, workloads } = scenario;
  if (transactions) {
    yield { setup: plainSetup(scenario, transactions), renamings: [], size: 'the given transactions' };
  } else if (workloads.length === 1) {
    for (const setup of workloadSetups(scenario, workloads[0])) {
      const size = `${workloads[0].name}'s samples ${upTo(setup.transactions.map(({ operations }) => operations))}`;
      yield { setup, renamings: [], size };
    }
  } else {
    const [count, keys] = smallBounds(scenario);
    const groupOf = groupingIn(scenario);
    const swapped = groupOf && !isOneGroup(keyNames(keys), groupOf) ? [] : keyNames(keys);
    const renamings = Array.from({ length: count + 1 }, (_, size) => everyRenaming(size, swapped));
    const familyOf = (small: Transactions, initial: SettingValue, size: string): Family => ({
      setup: plainSetup({ ...scenario, settings: { ...scenario.settings, initial } }, small),
      renamings: renamings[small.length],
      size,
    });
    const postponed: Family[] = [];
    for (const small of smallWorkloads(count, keys, scenario.model.lockingReads, groupOf)) {
      const initials = initialChoices(scenario);
      if (CLASSIC.has(small)) {
        // The second initial state seldom shows more, so it is postponed. A delete needs its key present.
        const [first, ...others] = small[0][0].op === 'd' ? initials.toReversed() : initials;
        yield familyOf(small, first, `classic conflicts as far as ${CLASSIC.get(small)}`);
        postponed.push(
          ...others.map((initial) => familyOf(small, initial, 'all classic conflicts, with keys absent and present')),
        );
      } else {
        yield* postponed.splice(0);
        for (const initial of initials)
          yield familyOf(small, initial, `all classic conflicts, and all small workloads ${upTo(small)}`);
      }
    }
  }
}

/** A setup's transactions and keys. Transactions that share a client are joined by "then". */
function describeSetup({ transactions, keys }: Setup): string {
  const clients = [...new Set(transactions.map(({ client }) => client))].map((client) =>
    transactions
      .filter((each) => each.client === client)
      .map(({ operations }) => `'${showTransaction(operations)}'`)
      .join(' then '),
  );
  return `${clients.join(' against ')} on keys ${keys.join(', ') || '(none)'}`;
}

/** What `familiesOf` covers, in words. */
export function describeSetups(scenario: Scenario): string {
  const { transactions, workloads, settings } = scenario;
  if (transactions) {
    const listed = transactions.map((each) => `'${showTransaction(each)}'`).join(', ');
    return `${listed}, with keys ${keysOf(transactions).join(', ')} ${settings.initial ?? 'absent'} at the start`;
  }
  if (workloads.length === 1) {
    const [workload] = workloads;
    const source = exploredOf(scenario, workload) ? 'named by' : `the distinct ones among ${DRAWS} small draws from`;
    const listed = new Set(Array.from(workloadSetups(scenario, workload), describeSetup));
    return `${source} ${workload.name}: ${[...listed].join('; ')}`;
  }
  const [count, keys] = smallBounds(scenario);
  const rare = scenario.model.lockingReads ? 'deletes, scans and locking reads' : 'deletes and scans';
  const size = `${SMALL.operations} reads and writes in all (${SMALL.operationsWithRareOnes} operations with ${rare})`;
  const within = scenario.model.groupOf ? ', each within one group of keys' : '';
  return `every workload with transactions up to ${count}${within}, on keys ${keyNames(keys).join(', ')}, and up to ${size}`;
}
