import { EPOCH } from '../../kernel/clocks';
import { FairOrder } from '../../kernel/fair-order';
import { UNHEARD } from '../../kernel/notices';
import type { System } from '../../kernel/server';
import { World } from '../../kernel/world';
import type { Blueprint, Model } from '../../model/model';
import { type Kind, RANDOM_SEED, TIMERS } from '../model';
import { Runs } from '../runs';
import type { Site } from './machine';

const MOST_PRINTED_LINES = 40;
const MOST_STEPS_TO_SETTLE = 1_000;

/** Gives each run of one model its site, and starts its machines. */
export class Sites {
  /** What every model of machines has. */
  readonly parts: Pick<Model, 'rules' | 'settings' | 'kindOf' | 'stepCost' | 'listen' | 'sharingGlobal'>;
  private readonly runs: Runs;
  private latest: Site | undefined = undefined;

  /** `output` is what a report calls the machines' output. */
  constructor({ runtime, sharingGlobal }: Pick<Kind, 'runtime' | 'sharingGlobal'>, output: string) {
    this.runs = new Runs(runtime);
    this.parts = {
      rules: {},
      settings: [RANDOM_SEED, TIMERS],
      kindOf: (transaction) => transaction,
      stepCost: 40,
      listen: this.runs.listener(output, () => this.latest?.printed.slice(-MOST_PRINTED_LINES).join('\n')),
      sharingGlobal: (name, work) => {
        // Instrumented code counts what it does, so no turn may be spared or made again for an earlier run.
        this.runs.forget();
        return sharingGlobal ? sharingGlobal(name, work) : work();
      },
    };
  }

  open({ settings, keys }: Blueprint<object>): Site {
    const seed = String(settings.randomSeed ?? 0);
    this.latest = { states: this.runs.next(seed), seed, keys: new Set(keys), isBounded: false, origin: 0, printed: [] };
    return this.latest;
  }

  /** Starts the servers, and does `work` in their world, without faults. The run then takes the servers over. */
  setUp(system: System, { settings }: Blueprint<object>, work: (order: FairOrder) => void): World {
    const site = this.latest!;
    const order = new FairOrder(new World(system, { listener: UNHEARD }));
    const { world } = order;
    for (const node of world.nodes) {
      node.up = false;
      world.apply({ do: 'restart', node });
    }
    order.drain(MOST_STEPS_TO_SETTLE);
    work(order);
    new FairOrder(world).drain(MOST_STEPS_TO_SETTLE);
    site.origin = world.clocks.time - EPOCH;
    site.isBounded = settings.timers === 'bounded';
    return world;
  }
}
