import type { Setup } from '../../run/scenario';
import type { Random } from '../../support/random';
import type { Operation } from '../../workload/workload';
import type { TracedRun } from '../replay';
import { keysUsedBy, renamed, withKeys } from './edits';

/** As places in a pair of keys: those that are read, and then those that are written. The first four write. */
const FORMS = [
  [[], [0, 1]],
  [[], [0, 1]],
  [[], [0]],
  [[0], [0]],
  [[0, 1], []],
  [[0], []],
  [
    [0, 1],
    [0, 1],
  ],
];
const WRITING_FORMS = FORMS.slice(0, 4);

/** Plain transactions that meet on two of a setup's keys, which start empty. */
function plainTransactions({ setup, violation }: TracedRun, count: number, random: Random): Setup {
  const first = violation!.key ?? random.pick(setup.keys);
  const keys = [...new Set([first, random.pick(setup.keys), ...setup.keys])].slice(0, 2);
  const transactions = Array.from({ length: count }, (_, at) => {
    const pair = random.chance(0.5) ? keys : keys.toReversed();
    const [reads, writes] = random.pick(at === 0 ? WRITING_FORMS : FORMS);
    const all = (op: string, places: number[]): Operation[] =>
      places.map((place) => ({ op, key: pair[place % pair.length] }));
    return { id: at + 1, client: at + 1, operations: [...all('r', reads), ...all('w', writes)] };
  });
  return { ...setup, keys: keys.sort(), initial: new Map(), transactions, workload: undefined };
}

/** Some of a setup's transactions, or single operations of them, with mostly plainer settings. */
export function drawSmallSetup(setup: Setup, count: number, random: Random): Setup {
  const transactions = shuffled(setup.transactions, random)
    .slice(0, count)
    .map(({ operations }, index) => ({
      id: index + 1,
      client: index + 1,
      operations: operations.length > 1 && random.chance(0.5) ? [random.pick(operations)] : operations,
    }));
  const settings: Record<string, Setup['settings'][string]> = { ...setup.settings };
  if (random.chance(0.8)) settings.tablets = 1;
  for (const setting of setup.model.settings ?? [])
    if (!setting.isFixed && random.chance(0.15)) settings[setting.name] = setting.default;
  const used = keysUsedBy(transactions);
  const small = withKeys({ ...setup, settings, transactions }, random.chance(0.9) ? used : setup.keys);
  // Transactions picked at random would seldom meet.
  const merged = new Map(random.chance(0.5) ? used.map((key) => [key, used[0]]) : []);
  return renamed({ setup: small, steps: [] }, new Map(), merged).setup;
}

/** A setup of so many transactions in which a run's failure may show again: some of its own, or plain ones that collide. */
export function setupLike(failing: TracedRun, count: number, random: Random): Setup {
  // To merge a workload's keys could itself break its invariants.
  const isPlain = random.chance(0.7) || failing.setup.workload?.invariants?.length;
  return isPlain ? plainTransactions(failing, count, random) : drawSmallSetup(failing.setup, count, random);
}

export function shuffled<Item>(items: readonly Item[], random: Random): Item[] {
  const left = [...items];
  return items.map(() => left.splice(random.below(left.length), 1)[0]);
}
