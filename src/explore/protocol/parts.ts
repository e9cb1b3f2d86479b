import type { Violation } from '../../check/violation';
import type { Rest } from '../../scenario/audit';
import type { Journal } from '../../scenario/journal';
import { Activities } from './activity';
import { Budgets, type FaultBudget } from './budget';
import type { Context } from './context';
import { Ledgers } from './ledger';
import { Moves } from './moves';
import { Processes } from './processes';
import { Servers } from './servers';
import { Steps } from './steps';
import { elderTwins } from './twins';

/** A state is these two words, then one for each server's data, one for the servers' activity and one per client. */
export const FLAGS = 0;
export const LEDGER = 1;
export const FIRST_SERVER = 2;

/** The flags: faults spent, then the twins that have acted, then the steps still to be counted. */
export const SPENT_MASK = 0xfff;
const FIRST_TWIN_FLAG = 1 << 12;
export const OWED_STEP = 1 << 24;

export interface PartsOptions {
  readonly budget: FaultBudget;
  readonly reduce: boolean;
  readonly symmetry: boolean;
}

/** Sees each run that has come to rest, or in which the model threw. Says whether the search should stop there. */
export interface Referee {
  atRest(rest: Rest, journal: Journal): boolean;
  onError(error: Violation): boolean;
}

/** What the words of a state stand for. All searches of one setup share these tables and their caches. */
export class Parts {
  readonly reduce: boolean;
  readonly budgets: Budgets;
  readonly ledgers: Ledgers;
  readonly servers: Servers;
  readonly activities: Activities;
  readonly steps: Steps;
  readonly moves: Moves;
  readonly width: number;
  /** The word of the servers' activity. */
  readonly firstActivity: number;
  /** By word: the word of a client's elder twin, and the flag that an elder sets by acting. 0 where there is none. */
  readonly elders: Int32Array;
  readonly actedFlags: Int32Array;

  constructor(
    readonly context: Context,
    { budget, reduce, symmetry }: PartsOptions,
  ) {
    this.reduce = reduce;
    this.budgets = new Budgets(budget);
    this.ledgers = new Ledgers(context.setup, context.assumptions);
    this.servers = new Servers(context);
    this.activities = new Activities(context, new Processes(context));
    this.steps = new Steps(context, this.activities, this.budgets, reduce);
    this.moves = new Moves(context, this.steps, this.servers, this.budgets, reduce);
    this.firstActivity = FIRST_SERVER + context.system.servers.length;
    this.width = this.firstActivity + 1 + context.clients.length;
    this.elders = new Int32Array(this.width);
    this.actedFlags = new Int32Array(this.width);
    if (symmetry) this.pairTwins();
  }

  /** A state with the servers' first data, and with the words of the activities still to be filled in. */
  blank(): Int32Array {
    const state = new Int32Array(this.width);
    for (const { id, index } of this.servers.initial) state[FIRST_SERVER + index] = id;
    return state;
  }

  /** The ways in which a client can run up to its first wait. */
  clientStarts(index: number): ReturnType<Activities['spawn']> {
    const { name, body, args } = this.context.clients[index];
    const origin = this.context.origin(name, name, undefined, body, args);
    return this.activities.spawn(this.steps.change(this.activities.idle(name), 0), [origin]);
  }

  rest(state: Int32Array): Rest {
    const states = Array.from(state.subarray(FIRST_SERVER, this.firstActivity), (id) => this.servers.items[id].state);
    return { system: this.context.system, states, now: 0 };
  }

  journal(state: Int32Array): Journal {
    const records = Array.from(state.subarray(this.firstActivity), (id) => this.activities.items[id].record);
    return this.ledgers.journal(this.ledgers.items[state[LEDGER]], records);
  }

  /** Those whose processes have not ended. */
  waiting(state: Int32Array): string[] {
    const threads = Array.from(state.subarray(this.firstActivity)).flatMap((id) => this.activities.items[id].threads);
    return [...new Set(threads.map(({ process }) => process.actor))];
  }

  private pairTwins(): void {
    const wordOf = (client: string): number =>
      this.firstActivity + 1 + this.context.clients.findIndex(({ name }) => name === client);
    let flag = FIRST_TWIN_FLAG;
    for (const [younger, elder] of elderTwins(this.context.setup)) {
      if (flag === OWED_STEP) return;
      this.elders[wordOf(younger)] = wordOf(elder);
      this.actedFlags[wordOf(elder)] = flag;
      flag *= 2;
    }
  }
}
