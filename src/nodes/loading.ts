import type { Version } from '../history/run';
import { DAY } from '../kernel/clocks';
import { type Process, sleep } from '../kernel/effects';
import { FairOrder } from '../kernel/fair-order';
import { UNHEARD } from '../kernel/notices';
import { hasMachines } from '../kernel/server';
import { World } from '../kernel/world';
import { ModelFailure } from '../model/model-failure';
import type { Settings } from '../model/settings';
import { settle } from '../run/progress';
import { InputError } from '../support/input-error';
import { AdaptedTransaction, type AdapterClient } from './client';
import { LATE_READER, LOADER } from './messages';

/** The store starts empty, so the initial data goes in through the code itself, before the run and without faults. */

const KEYS_CHECKED_EMPTY = 2;
const WRITES_PER_TRANSACTION = 4;
const MOST_READS_BACK = 20;
/** For the work that the set-up leaves in the background. */
const GRACE_STEPS = 200;

type Body = (client: AdapterClient) => Process<void>;

interface Load {
  readonly initial: readonly (readonly [string, Version])[];
  readonly settings: Settings;
  /** Filled in: the optional operations that the code has. */
  optional: readonly string[];
  /** Rises with each transaction that commits, and each key that is read back. */
  progress: number;
  /** Why the latest try did not commit. */
  setback?: string | undefined;
}

/** A transaction that does not commit is tried again, as a client would. */
function* load(client: AdapterClient, job: Load): Process<void> {
  for (let first = 0, tries = 1; first === 0 || first < job.initial.length; tries++) {
    const transaction = new AdaptedTransaction(client, `${LOADER}-${tries}`);
    const writes = job.initial.slice(first, first + WRITES_PER_TRANSACTION);
    if (yield* store(transaction, tries === 1 ? client.cluster.keys.slice(0, KEYS_CHECKED_EMPTY) : [], writes)) {
      first += WRITES_PER_TRANSACTION;
      job.optional = transaction.optional;
      job.setback = undefined;
      job.progress++;
    } else {
      job.setback = transaction.rejection ?? 'commit() did not give "committed"';
      yield* sleep(1000);
    }
  }
}

/** Says whether the transaction committed. */
function* store(transaction: AdaptedTransaction, empty: readonly string[], writes: Load['initial']): Process<boolean> {
  if (!(yield* transaction.begin(true))) return false;
  let isAlive = true;
  for (const key of empty) {
    const version: Version | null | 'aborted' = isAlive ? yield* transaction.get(key) : null;
    isAlive &&= version !== 'aborted';
    if (isAlive && version !== null)
      throw new InputError(
        `the code under test keeps state that its instances share: get(${key}) found a value just after open()`,
      );
  }
  for (const [key, version] of writes) isAlive &&= (yield* transaction.set(key, version)) !== 'aborted';
  if (!isAlive) yield* transaction.abort();
  return isAlive && (yield* transaction.commit()) === 'committed';
}

/** Runs a client alone, and gives why it did not finish. */
function runAlone(order: FairOrder, name: string, job: Load, body: Body): string | undefined {
  // The job is not passed as an argument, since results come back through it.
  const client = order.world.addClient(name, body, undefined);
  const goal = {
    progress: () => job.progress,
    isReached: () => client.waitsFor === 'nothing',
    // A machine's background work goes on into the run, and has to be waited for only if the data does not show.
    grace: hasMachines(order.world.system) && order.world.waits === 0 ? 0 : GRACE_STEPS,
    namesWaits: true,
  };
  return settle(order, job.settings, goal)?.evidence;
}

/**
 * A store without real-time order may not show its data at once, and the run counts on seeing the data. Gives the world
 * in which the data shows. If that is at once, or never, gives the world as it was, since looking must not change the run.
 */
function converged(loaded: World, job: Load): World {
  const { system } = loaded;
  const order = new FairOrder(
    hasMachines(system) ? loaded : new World(system, { listener: UNHEARD, forkOf: loaded.serverStates() }),
  );
  let isShown = false;
  function* readBack(client: AdapterClient): Process<void> {
    const transaction = new AdaptedTransaction(client, client.name);
    if (!(yield* transaction.begin(!client.cluster.isShared))) return;
    isShown = true;
    for (const [key] of job.initial) {
      isShown &&= ![null, 'aborted'].includes((yield* transaction.get(key)) as null);
      job.progress++;
    }
    yield* transaction.abort();
  }
  try {
    for (let reads = 0; reads < MOST_READS_BACK; reads++) {
      if (runAlone(order, `${LATE_READER}-${reads}`, job, readBack)) break;
      if (isShown) return reads === 0 ? loaded : order.world;
      order.wait(DAY);
    }
  } catch (thrown) {
    // The run is the place for a failure, since only its steps can be shown.
    if (!(thrown instanceof ModelFailure)) throw thrown;
  }
  return loaded;
}

/** Gives the world once the data is in. `order` is that of a new world, whose servers have started. */
export function loadInitial(
  order: FairOrder,
  settings: Settings,
  initial: ReadonlyMap<string, Version>,
  mayLag: boolean,
): { world: World; optional: readonly string[] } {
  const job: Load = { initial: [...initial], settings, optional: [], progress: 0 };
  const evidence = runAlone(order, LOADER, job, (client) => load(client, job));
  if (evidence !== undefined) {
    const cause = job.setback ?? `it got no further${evidence}`;
    throw new ModelFailure('model-error', `A first transaction, alone and with no faults, did not commit: ${cause}.`);
  }
  return { world: mayLag && initial.size > 0 ? converged(order.world, job) : order.world, optional: job.optional };
}
