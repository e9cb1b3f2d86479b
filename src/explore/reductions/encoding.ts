import type { Violation } from '../../check/violation';
import { clientName } from '../../run/client';
import { isIdleJob } from '../../run/job';
import type { Journal } from '../../run/journal';
import type { Setup } from '../../run/scenario';
import { Activities } from '../meaning/activity';
import type { Assumption } from '../meaning/assumptions';
import { Breaches } from '../meaning/breaches';
import { Budgets, type FaultBudget } from '../meaning/budget';
import type { Context, Origin } from '../meaning/context';
import type { Log } from '../meaning/logs';
import { Lookups } from '../meaning/lookups';
import type { ProcessState } from '../meaning/processes';
import type { Servers } from '../meaning/servers';
import { SharedHistories } from '../meaning/shared-history';
import { Steps } from '../meaning/steps';
import type { Tables } from '../meaning/tables';
import { Moves } from './private-steps';
import { type Symmetries, symmetriesOf } from './symmetric-clients';

/** A state is these two words, then one for each server's data, one for the servers' activity and one per client. */
export const FLAGS = 0;
export const HISTORY = 1;
export const FIRST_SERVER = 2;

/** The flags: faults spent, then the symmetric clients that have acted, then the steps still to be counted. */
export const SPENT_MASK = 0xfff;
const FIRST_ACTED_FLAG = 1 << 12;
export const OWED_STEP = 1 << 24;
export const ALL_ACTED = OWED_STEP - FIRST_ACTED_FLAG;

export interface EncodingOptions {
  readonly budget: FaultBudget;
  readonly reduce: boolean;
  readonly assumptions: ReadonlySet<Assumption>;
}

/** Sees each run that has come to rest, or in which the model threw. Says whether the search should stop there. */
export interface EndOfRun {
  atRest(state: Int32Array): boolean;
  onError(error: Violation): boolean;
}

/** What the words of a state stand for. All searches of one setup share these tables and their caches. */
export class Encoding {
  readonly context: Context;
  readonly lookups: Lookups;
  readonly clients: readonly Origin[];
  readonly symmetries: Symmetries;
  readonly reduce: boolean;
  /** Where the strictest order decides, a transaction may as well begin just before its client's next step. */
  readonly beginsLate: boolean;
  readonly budgets: Budgets;
  readonly histories: SharedHistories;
  readonly servers: Servers;
  readonly activities: Activities;
  readonly steps: Steps;
  readonly moves: Moves;
  /** Missing if no invariant has to hold after every step. */
  readonly breaches: Breaches | undefined;
  readonly width: number;
  /** The word of the servers' activity. */
  readonly firstActivity: number;
  /** By word: the word of a client's predecessor among symmetric clients, and the flag that a predecessor sets by acting. 0 where there is none. */
  readonly predecessors: Int32Array;
  readonly actedFlags: Int32Array;

  constructor(
    readonly setup: Setup,
    readonly tables: Tables,
    { budget, reduce, assumptions }: EncodingOptions,
  ) {
    const { context } = tables;
    this.context = context;
    this.lookups = new Lookups(tables, assumptions);
    this.clients = context.clientsOf(setup);
    this.symmetries = symmetriesOf(setup, assumptions);
    this.reduce = reduce;
    this.beginsLate = assumptions.has('the strictest order decides');
    this.budgets = new Budgets(budget);
    this.histories = new SharedHistories(setup, assumptions, tables);
    this.servers = tables.servers;
    this.activities = new Activities(context, this.lookups);
    this.steps = new Steps(context, this.lookups, this.activities, this.budgets, reduce);
    this.moves = new Moves(context, this.steps, this.lookups, this.budgets, reduce);
    this.breaches = Breaches.of(setup, tables, this.lookups);
    this.firstActivity = FIRST_SERVER + context.system.servers.length;
    this.width = this.firstActivity + 1 + this.clients.length;
    this.predecessors = new Int32Array(this.width);
    this.actedFlags = new Int32Array(this.width);
    this.orderSymmetricClients();
  }

  /** A state with the servers' first data, and with the words of the activities still to be filled in. */
  blank(): Int32Array {
    const state = new Int32Array(this.width);
    for (const { id, index } of this.servers.initial) state[FIRST_SERVER + index] = id;
    return state;
  }

  /** The words of a state that hold the servers' data. */
  serversOf(state: Int32Array): Int32Array {
    return state.subarray(FIRST_SERVER, this.firstActivity);
  }

  journal(state: Int32Array, empty?: Journal): Journal {
    const records: Log[] = [];
    for (let word = this.firstActivity; word < this.width; word++)
      records.push(this.activities.items[state[word]].record);
    return this.histories.journal(this.histories.items[state[HISTORY]], records, empty);
  }

  /** Those whose processes have not ended. */
  waiting(state: Int32Array): string[] {
    return [...new Set(this.processes(state).map(({ actor }) => actor))];
  }

  haveClientsFinished(state: Int32Array): boolean {
    return this.processes(state).every(
      ({ origin, actor }) => origin.task !== undefined || isIdleJob(origin.body, actor, () => this.journal(state)),
    );
  }

  private processes(state: Int32Array): ProcessState[] {
    const waiters = Array.from(state.subarray(this.firstActivity)).flatMap((id) => this.activities.items[id].waiters);
    return waiters.map(({ process }) => process);
  }

  private orderSymmetricClients(): void {
    const wordOf = (client: number): number =>
      this.firstActivity + 1 + this.clients.findIndex(({ node }) => node === clientName(client));
    let flag = FIRST_ACTED_FLAG / 2;
    for (const [follower, predecessor] of this.symmetries.predecessors) {
      const word = wordOf(predecessor);
      if (this.actedFlags[word] === 0) this.actedFlags[word] = flag *= 2;
      this.predecessors[wordOf(follower)] = word;
    }
  }
}
