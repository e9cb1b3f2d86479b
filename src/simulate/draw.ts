import { type GroupOf, groupingOf } from '../model/groups';
import type { Settings, SettingValue } from '../model/settings';
import { keepsToGroups } from '../run/reach';
import { boundIn, plainSetup, type Scenario, type Setup } from '../run/scenario';
import { watchInput } from '../run/watchdog/watchdog';
import { lookUp } from '../support/by-name';
import { Random } from '../support/random';
import { drawTransactions, initialData, keysToDraw } from '../workload/drawing';
import { MAX_OPERATIONS } from '../workload/operations';
import { keysOfRun } from '../workload/rehearsal';
import type { Draw, Operation } from '../workload/workload';
import { ANY_SIZE, type Shape, tacticOf } from './tactics';

/** The share of picks that go to the first few keys. */
const HOT_SHARES = [0, 0, 0.3, 0.6];
/** Some readers and small writers are not drawn again, so that they can see what the others leave behind. */
const REDRAW_PROBABILITY = 0.85;
const MOST_READS = 6;

/**
 * Draws a seed's size, contention and transactions. The model's settings are drawn last, so that different models
 * meet the same transactions on the same seed.
 */
export function drawSetup(scenario: Scenario, seed: number): Setup {
  return watchInput(() => drawUnwatched(scenario, seed));
}

function drawUnwatched(scenario: Scenario, seed: number): Setup {
  const random = new Random(`setup ${seed}`);
  const { model, level, settings: fixed } = scenario;
  const { shape } = tacticOf(scenario.faults, seed);
  const isPresent = (fixed.initial ?? random.pick(['absent', 'present'])) === 'present' && !model.submit;
  // Groups of keys may depend on the settings, which are then drawn first, from a generator of their own.
  const early = model.groupOf && drawSettings(scenario, new Random(`settings ${seed}`));
  const drawn: Drawn = scenario.transactions
    ? plainSetup({ model, level, settings: { initial: isPresent ? 'present' : 'absent' } }, scenario.transactions)
    : drawWorkload(scenario, shape, random, isPresent, early && groupingOf(model, early));
  const tablets = fixed.tablets ?? drawTablets(shape, random, drawn.keys.length);
  const settings = { tablets, ...boundIn(fixed), ...(early ?? drawSettings(scenario, random)) };
  const { keys, initial, transactions, workload } = drawn;
  const setup = { model, level, settings, keys, initial, transactions, workload };
  return early && (workload === undefined || workload.isUsers) ? fittedToGroups(setup, fixed) : setup;
}

function drawSettings({ model, settings: fixed }: Scenario, random: Random): Settings {
  const settings: Record<string, SettingValue> = {};
  for (const setting of model.settings ?? []) {
    const value = setting.draw?.(random) ?? setting.default;
    settings[setting.name] = lookUp(fixed, setting.name) ?? value;
  }
  return settings;
}

/** A drawn setting must not part keys that the user's transactions join. It takes its default instead. */
function fittedToGroups(setup: Setup, fixed: Settings): Setup {
  if (keepsToGroups(setup)) return setup;
  const free = (setup.model.settings ?? []).filter(({ name }) => lookUp(fixed, name) === undefined);
  const withDefaults = (settings: typeof free): Setup => ({
    ...setup,
    settings: { ...setup.settings, ...Object.fromEntries(settings.map((each) => [each.name, each.default])) },
  });
  return free.map((setting) => withDefaults([setting])).find(keepsToGroups) ?? withDefaults(free);
}

type Drawn = Pick<Setup, 'keys' | 'initial' | 'transactions' | 'workload'>;

function drawTablets({ bias }: Shape, random: Random, keys: number): number {
  const most = Math.max(1, Math.min(keys, 4), Math.min(32, keys >> 4));
  return bias && random.chance(bias.spreadShare) ? most : random.between(1, most);
}

function drawWorkload(
  { model, settings: fixed, workloads }: Scenario,
  shape: Shape,
  random: Random,
  isPresent: boolean,
  groupOf: GroupOf | undefined,
): Drawn {
  const workload = random.pick(workloads);
  const clients = Number(fixed.clients ?? random.pick(shape.clients));
  const count = Number(fixed.transactions ?? clients * random.pick(shape.transactionsPerClient));
  // A large run gets more keys, so that it is a test of scale and not one long queue for a lock.
  const scale = Math.max(1, clients >> 2, count >> 7);
  const keys = keysToDraw(workload, Number(fixed.keys ?? random.pick(shape.keys) * scale));
  const hotShare = random.pick(HOT_SHARES);
  const hotKeys = Math.min(keys.length, 2 * scale);
  const draw: Draw = {
    random,
    keys,
    transactions: count,
    lockingReads: model.lockingReads === true,
    key: () => keys[random.below(random.chance(hotShare) ? hotKeys : keys.length)],
  };

  const drawSome = (some: number): Operation[][] => drawTransactions(workload, draw, some, groupOf);
  // A transaction that is sent whole cannot give up.
  const bias = shape.bias && model.submit ? { ...shape.bias, abortShares: [0] } : shape.bias;
  const drawn = bias ? drawColliding(bias, random, count, drawSome) : drawSome(count);
  const readerShare = bias?.readerShares && !workload.isUsers ? random.pick(bias.readerShares) : 0;
  if (readerShare > 0)
    for (const at of drawn.keys()) if (random.chance(readerShare)) drawn[at] = drawReader(keys, groupOf, random);
  const all = workload.isUsers ? keysOfRun(workload, keys, drawn, isPresent, model.derivedKeys?.(keys)) : keys;
  const transactions = drawn.map((operations, index) => ({ id: index + 1, client: (index % clients) + 1, operations }));
  return { keys: all, initial: initialData(workload, all, isPresent), transactions, workload };
}

/**
 * Favours transactions that change two keys, and aborts some. That is safe for any workload, since a model may abort
 * any.
 */
function drawColliding(
  bias: NonNullable<Shape['bias']>,
  random: Random,
  count: number,
  drawSome: (count: number) => Operation[][],
): Operation[][] {
  const redraws = random.pick(bias.redraws);
  const abortShare = random.pick(bias.abortShares);
  return drawSome(count).map((first) => {
    let operations = first;
    for (let left = redraws; left > 0 && !changesTwoKeys(operations) && random.chance(REDRAW_PROBABILITY); left--)
      [operations] = drawSome(1);
    const givesUp =
      random.chance(abortShare) && operations.at(-1)?.op !== 'abort' && operations.length < MAX_OPERATIONS;
    return givesUp ? [...operations, { op: 'abort' }] : operations;
  });
}

/** A transaction that reads keys of one group, in any order. A built-in workload allows that, as it does the audit. */
export function drawReader(
  keys: readonly string[],
  groupOf: GroupOf | undefined,
  random: Random,
  suspect?: string,
): Operation[] {
  const read = [suspect !== undefined && keys.includes(suspect) ? suspect : random.pick(keys)];
  for (let tries = 0; tries < MOST_READS; tries++) {
    const key = random.pick(keys);
    if (!read.includes(key) && groupOf?.(key) === groupOf?.(read[0]))
      read.splice(random.below(read.length + 1), 0, key);
  }
  return read.map((key) => ({ op: 'r', key }));
}

/** A workload's own operation is taken to change its keys. A locking read is not, so all models get the same draws. */
function changesTwoKeys(operations: readonly Operation[]): boolean {
  let first: string | undefined;
  for (const { op, key, to = key } of operations) {
    if (op === 'r' || op === 'l' || op === 's' || key === undefined) continue;
    first ??= key;
    if (key !== first || to !== first) return true;
  }
  return false;
}

/** The most transactions that any seed of the scenario can draw. */
export function mostTransactions({ settings, transactions }: Scenario): number {
  const clients = Number(settings.clients ?? Math.max(...ANY_SIZE.clients));
  return transactions?.length ?? Number(settings.transactions ?? clients * Math.max(...ANY_SIZE.transactionsPerClient));
}
