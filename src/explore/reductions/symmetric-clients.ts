import { canonical } from '../../kernel/data';
import { transactionName } from '../../run/client';
import type { Setup } from '../../run/scenario';
import type { PlannedTransaction } from '../../workload/workload';
import type { Assumption } from '../meaning/assumptions';
import { permutations, type Renaming, renamed } from './renaming';

/** Each renaming has to be checked, so clients are taken for alike only as far as that makes at most this many. */
const MAX_RENAMINGS = 120;
const MAX_RENAMED_KEYS = 4;
const SAME_KEYS: ReadonlyMap<string, string> = new Map();

/** Which clients of a setup are taken to be interchangeable. */
export interface Symmetries {
  /** By client, the one that acts before it. Every run is a renaming of one that keeps to this. */
  readonly predecessors: ReadonlyMap<number, number>;
  /** Those renamings, each of which maps the setup to itself. */
  readonly ofClients: readonly Renaming[];
  readonly ofKeys: readonly Renaming[];
}

/** Clients with the same transactions. */
type Twins = readonly number[];

export function symmetriesOf(setup: Setup, assumptions: ReadonlySet<Assumption>): Symmetries {
  if (!assumptions.has('clients are symmetric')) return { predecessors: new Map(), ofClients: [], ofKeys: [] };
  const byPlan = twinsByPlan(setup);
  const sets = [...byPlan.values()];
  const predecessors = new Map(sets.flatMap((twins) => twins.slice(1).map((client, at) => [client, twins[at]])));
  const ofClients = renamings(setup, sets, sets, SAME_KEYS).slice(1);
  const ofKeys: Renaming[] = [];
  for (const keys of assumptions.has('keys are symmetric') ? keyRenamings(setup) : []) {
    const images = sets.map(([client]) => byPlan.get(planOf(setup, client, keys)) ?? []);
    if (images.some((image, at) => image.length !== sets[at].length)) continue;
    const [[leader], [image]] = [sets[0], images[0]];
    if (image === leader || predecessors.has(image)) continue;
    if (ofKeys.length + 2 * (ofClients.length + 1) > MAX_RENAMINGS) break;
    predecessors.set(image, leader);
    ofKeys.push(...renamings(setup, sets, images, keys));
  }
  return { predecessors, ofClients, ofKeys };
}

function transactionsOf({ transactions }: Setup, client: number): PlannedTransaction[] {
  return transactions.filter((each) => each.client === client);
}

/** Equal for clients that may be symmetric. `kindOf` is included only to avoid checking clients that are known to differ. */
function planOf(setup: Setup, client: number, keys: Renaming['keys']): string {
  return canonical(
    transactionsOf(setup, client).map(({ id, operations }) => [
      operations.map((operation) => ({ ...operation, key: operation.key && renamed(keys, operation.key) })),
      setup.model.kindOf?.(transactionName(id), setup.settings),
    ]),
  );
}

/** A client that would make too many renamings stands alone, under a name that is no plan's. */
function twinsByPlan(setup: Setup): Map<string, Twins> {
  const byPlan = new Map<string, Twins>();
  let count = 1;
  for (const client of new Set(setup.transactions.map((each) => each.client))) {
    const plan = planOf(setup, client, SAME_KEYS);
    const twins = [...(byPlan.get(plan) ?? []), client];
    if (count * twins.length > MAX_RENAMINGS) {
      byPlan.set(String(client), [client]);
    } else {
      count *= twins.length;
      byPlan.set(plan, twins);
    }
  }
  return byPlan;
}

/** The other orders of the keys, where neither the operations, the first values nor the tablets tell keys apart. */
function keyRenamings({ keys, initial, settings, transactions, workload }: Setup): Map<string, string>[] {
  const areAlike =
    transactions.length > 1 &&
    keys.length <= Math.min(MAX_RENAMED_KEYS, Number(settings.tablets)) &&
    workload?.operations === undefined &&
    new Set(keys.map((key) => canonical(initial.get(key)))).size === 1 &&
    transactions.every(({ operations }) => operations.every(({ to }) => to === undefined));
  const orders = areAlike ? permutations(keys).slice(1) : [];
  return orders.map((order) => new Map(keys.map((key, at) => [key, order[at]])));
}

/** Every way to give the clients of each set the places of those in its image. */
function renamings(setup: Setup, sets: readonly Twins[], images: readonly Twins[], keys: Renaming['keys']): Renaming[] {
  let pairings: [number, number][][] = [[]];
  for (const [index, twins] of sets.entries()) {
    const orders = permutations(images[index]).map((order) => order.map((to, at): [number, number] => [twins[at], to]));
    pairings = pairings.flatMap((earlier) => orders.map((order) => [...earlier, ...order]));
  }
  return pairings.map((pairs) => {
    const ids = pairs.flatMap(([from, to]) =>
      transactionsOf(setup, from).map(({ id }, at): [number, number] => [id, transactionsOf(setup, to)[at].id]),
    );
    return { transactions: new Map(ids), clients: new Map(pairs), keys };
  });
}
