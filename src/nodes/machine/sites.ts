import { EPOCH } from '../../kernel/clocks';
import { FairOrder } from '../../kernel/fair-order';
import { UNHEARD } from '../../kernel/notices';
import type { System } from '../../kernel/server';
import { World } from '../../kernel/world';
import type { Blueprint, Model } from '../../model/model';
import { isVerified, type Kind } from '../model';
import { States } from '../states';
import type { Site } from './machine';

/** Runs that begin alike, as in shrinking and searches, share their machines' turns, up to so many. */
const MOST_STATES_KEPT = 200_000;
const MOST_PRINTED_LINES = 40;
const MOST_STEPS_TO_SETTLE = 1_000;

/** Gives each run of one model its site, and starts its machines. */
export class Sites {
  private known: { readonly states: States; readonly seed: string } | undefined = undefined;
  private runs = 0;
  private isListening = false;
  private latest: Site | undefined = undefined;

  constructor(private readonly kind: Pick<Kind, 'runtime' | 'sharingGlobal' | 'output'>) {}

  /** What any model of machines has. */
  get parts(): Pick<Model, 'listen' | 'sharingGlobal'> {
    return {
      listen: () => {
        this.isListening = true;
        return () => {
          this.isListening = false;
          return { source: this.kind.output, text: this.latest?.printed.slice(-MOST_PRINTED_LINES).join('\n') ?? '' };
        };
      },
      sharingGlobal: (name, work) => {
        // Instrumented code counts what it does, so no turn may be spared or made again for an earlier run.
        this.known?.states.release();
        this.known = undefined;
        return this.kind.sharingGlobal ? this.kind.sharingGlobal(name, work) : work();
      },
    };
  }

  open({ settings, keys }: Blueprint<object>): Site {
    const seed = String(settings.randomSeed ?? 0);
    this.latest = { states: this.statesFor(seed), seed, keys: new Set(keys), isBounded: false, origin: 0, printed: [] };
    return this.latest;
  }

  /** Starts the servers, and does `work` in their world, without faults. The run then takes them over from it. */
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

  private statesFor(seed: string): States {
    const earlier = this.known;
    this.known = undefined;
    try {
      if (isVerified(++this.runs)) earlier?.states.verify();
    } finally {
      earlier?.states.release();
    }
    const { runtime: old, size } = earlier?.states ?? {};
    const isUsable =
      earlier?.seed === seed && !old!.hasEnded && old!.keepsOutput === this.isListening && size! < MOST_STATES_KEPT;
    this.known = isUsable ? earlier : { states: new States(this.kind.runtime(), () => {}), seed };
    this.known.states.runtime.keepsOutput = this.isListening;
    return this.known.states;
  }
}
