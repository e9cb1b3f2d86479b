import { canonical } from '../../kernel/data';
import type { Setup } from '../../run/scenario';
import { emptyBasis } from '../../support/basis';
import { Random } from '../../support/random';
import { cached } from '../search/interning';
import { Audits } from './audits';
import { Context } from './context';
import type { HistoryTable } from './history-table';
import { Processes } from './processes';
import { Servers } from './servers';
import { widerReadings } from './timelines';

/** Past this many steps, the tables are dropped between two setups. */
const MAX_SIZE = 400_000;
/** Walks take this many steps for each known step, up to a limit, and beyond that one for every ten known steps. */
const [WALK_FACTOR, MOST_EXTRA_WALK_STEPS] = [50, 30_000];

/** All that the model's code has been seen to do in one deployment. No fault budget bears on it. */
export interface Tables {
  readonly context: Context;
  readonly servers: Servers;
  readonly processes: Processes;
  readonly audits: Audits;
  readonly histories: Map<string, HistoryTable>;
}

/** Setups of one model and workload that differ only in their transactions share their tables. */
export class TableCache {
  /** The probes that some step has reached. */
  readonly probes = new Set<string>();
  readonly basis = emptyBasis();
  private readonly byDeployment = new Map<string, Tables>();

  /** The readings to try, by clock bound, where waits have needed more than `firstReadings`. */
  private readonly readings = new Map<number | undefined, readonly number[]>();

  constructor(
    private readonly leasesCanEnd: boolean,
    readonly ticks: number,
  ) {}

  /** Makes later tables try this reading too. Says whether there was room for it. */
  widen({ context: { readings, system } }: Tables, reading: number): boolean {
    const wider = widerReadings(readings!, reading, system.clockBound!);
    if (wider === undefined) return false;
    this.readings.set(system.clockBound, wider);
    this.drop();
    return true;
  }

  of(setup: Setup): Tables {
    return cached(this.byDeployment, canonical([setup.settings, setup.keys, [...setup.initial]]), () => {
      const context = new Context(setup, this.leasesCanEnd, this.probes, this.basis, this.ticks, this.readings);
      const [servers, processes] = [new Servers(context), new Processes(context)];
      return { context, servers, processes, audits: new Audits(context, servers), histories: new Map() };
    });
  }

  dropIfLarge(): void {
    let size = 0;
    for (const { servers, processes } of this.byDeployment.values()) size += servers.size + processes.size;
    if (size > MAX_SIZE) this.drop();
  }

  /** Forgets the tables. First a sample of their steps is run again, since hidden state has now had time to change. */
  drop(): void {
    const random = new Random('walks');
    const extra = MOST_EXTRA_WALK_STEPS / this.byDeployment.size;
    for (const { context, processes } of this.byDeployment.values()) {
      context.rechecks.run();
      processes.testByWalks(Math.min(WALK_FACTOR * processes.size, extra) + processes.size / 10, random);
    }
    this.byDeployment.clear();
  }
}
