import { readsAreFresh } from '../history/levels';
import { FairOrder } from '../kernel/fair-order';
import { UNHEARD } from '../kernel/notices';
import type { Server } from '../kernel/server';
import { World } from '../kernel/world';
import type { Blueprint, Model } from '../model/model';
import { ModelFailure } from '../model/model-failure';
import type { Setting } from '../model/settings';
import { begin } from './client';
import { codeServer } from './code-server';
import { wordsFor } from './describe';
import { loadInitial } from './loading';
import type { Cluster } from './messages';
import { Runs } from './runs';
import type { Manifest, Runtime } from './runtime';
import { deployStorage } from './storage';

export const RANDOM_SEED: Setting = {
  name: 'randomSeed',
  summary: 'where the random numbers of the code under test start',
  default: 0,
  draw: (random) => random.below(1_000),
};

const EXTREME_DRAWS: Setting = {
  name: 'extremeDraws',
  summary: 'whether one random number in a run may be put at an end of its range, as it is in a search',
  default: 'off',
  searched: 'on',
  choices: ['off', 'on'],
};

export const TIMERS: Setting = {
  name: 'timers',
  summary: 'whether clocks, idle timers and polling are cut down so that states repeat, as they are in a search',
  default: 'free',
  searched: 'bounded',
  choices: ['free', 'bounded'],
};

/** The set-up shows which optional operations the code has. */
export function lacksOf(deploy: (blueprint: Blueprint<object>) => { optional: readonly string[] }): Model['lacks'] {
  return (operation) => {
    const wanted = { d: 'delete', s: 'scan' }[operation];
    if (wanted === undefined) return undefined;
    try {
      const { optional } = deploy({ rules: {}, settings: { tablets: 1 }, keys: [], initial: new Map() });
      return optional.includes(wanted) ? undefined : wanted;
    } catch (thrown) {
      // The first run will report the failure.
      if (thrown instanceof ModelFailure) return undefined;
      throw thrown;
    }
  };
}

/** What tells the kinds of outside code apart. */
export interface Kind extends Pick<Model, 'stepCost' | 'program' | 'sharingGlobal'> {
  /** Asked at the start of each run. */
  runtime(): Runtime;
  /** What a report calls the code's output. */
  readonly output: string;
  readonly assumptions: readonly string[];
}

/** The model that stands for some code. */
export function adapterModel(
  { name, summary, promise, instances }: Manifest,
  { runtime, output, assumptions, ...fields }: Kind,
): Model {
  const isShared = instances !== 'per-client';
  const mayLag = isShared && !readsAreFresh(promise);
  const runs = new Runs(runtime);

  function deploy({ rules, settings, keys, initial }: Blueprint<object>) {
    const { tablets, locate, servers } = deployStorage(keys, Number(settings.tablets));
    const cluster: Cluster = { isShared, keys, tablets, locate };
    const code = codeServer(runs.next(), {
      seed: String(settings.randomSeed),
      triesExtremes: settings.extremeDraws === 'on',
      boundsTimers: settings.timers === 'bounded',
    });
    const system = { rules, cluster, servers: [code, ...servers], clientsShareProcess: isShared };
    const order = new FairOrder(new World(system, { listener: UNHEARD }));
    const { world, optional } = loadInitial(order, settings, initial, mayLag);
    const loaded = world.serverStates().map(({ rows, durable }, index): Server => {
      const server = world.system.servers[index];
      return { ...server, rows: server.rows && rows, durable };
    });
    return { cluster, servers: loaded, clientsShareProcess: isShared, optional };
  }

  const model: Model<object, Cluster> = {
    name,
    summary: summary ?? 'code under test',
    promise,
    assumesAway: isShared ? ['duplicate', 'client-crash'] : ['duplicate'],
    assumptions: ['The code waits only at pauses, timers and calls to percolab.', ...assumptions],
    rules: {},
    settings: [RANDOM_SEED, EXTREME_DRAWS, TIMERS],
    // Instances draw different random numbers, and the code may treat the first to arrive differently.
    kindOf: (transaction) => transaction,
    deploy,
    begin,
    wordsFor,
    lacks: lacksOf(deploy),
    listen: runs.listener(output),
    ...fields,
  };
  return model as Model;
}
