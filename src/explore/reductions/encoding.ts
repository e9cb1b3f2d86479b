import type { Violation } from '../../check/violation';
import { isLead } from '../../model/invariants';
import { clientName } from '../../run/client';
import { stepInvariantsOf } from '../../run/invariants';
import { isIdleJob } from '../../run/job';
import { Journal, type RunNotice } from '../../run/journal';
import type { Setup } from '../../run/scenario';
import { Activities, type Activity } from '../meaning/activity';
import type { Assumption } from '../meaning/assumptions';
import { Budgets, type FaultBudget } from '../meaning/budget';
import type { Context, Origin } from '../meaning/context';
import { noticesOf } from '../meaning/history-notices';
import { HistoryTable } from '../meaning/history-table';
import { Lookups } from '../meaning/lookups';
import type { ProcessState } from '../meaning/processes';
import type { Servers } from '../meaning/servers';
import { StepInvariants } from '../meaning/step-invariants';
import { Steps } from '../meaning/steps';
import type { Tables } from '../meaning/tables';
import { cached } from '../search/interning';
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

/** Sees each run that has come to rest, or in which the model threw. Says whether the search should stop there. */
export interface EndOfRun {
  atRest(state: Int32Array): boolean;
  onError(error: Violation): boolean;
}

/** What the words of a state stand for. The searches of single states and of groups share these tables and their caches. */
export class Encoding {
  readonly context: Context;
  readonly lookups: Lookups;
  readonly clients: readonly Origin[];
  readonly symmetries: Symmetries;
  /** Where the strictest order decides, a transaction may as well begin just before its client's next step. */
  readonly beginsLate: boolean;
  readonly budgets: Budgets;
  readonly histories: HistoryTable;
  readonly servers: Servers;
  readonly activities: Activities;
  readonly steps: Steps;
  readonly moves: Moves;
  /** Missing if no invariant has to hold after every step. */
  readonly stepInvariants: StepInvariants | undefined;
  readonly width: number;
  /** The word of the servers' activity. */
  readonly firstActivity: number;
  /** By a client's word: that of the symmetric client which must act before it, or 0. */
  readonly predecessors: Int32Array;
  /** By a client's word: the flag that it sets by acting, or 0 if no client waits for that. */
  readonly actedFlags: Int32Array;

  constructor(
    readonly setup: Setup,
    readonly tables: Tables,
    budget: FaultBudget,
    readonly reduce: boolean,
    readonly assumptions: ReadonlySet<Assumption>,
  ) {
    const { context } = tables;
    this.context = context;
    this.lookups = new Lookups(tables, assumptions);
    this.clients = context.clientsOf(setup);
    this.symmetries = symmetriesOf(setup, assumptions);
    this.beginsLate = assumptions.has('the strictest order decides');
    this.budgets = new Budgets(budget);
    const key = `${setup.transactions.map(({ id }) => id)} ${[...assumptions]}`;
    this.histories = cached(tables.histories, key, () => new HistoryTable(setup, assumptions, context));
    this.histories.hasClaimedAhead = false;
    this.servers = tables.servers;
    this.activities = new Activities(context, assumptions);
    this.steps = new Steps(context, this.lookups, this.activities, this.budgets, reduce);
    this.moves = new Moves(context, this.steps, this.lookups, assumptions, this.budgets, reduce);
    // A lead is only reported, so once is enough.
    const invariants = stepInvariantsOf(setup, true).filter(
      (each) => !isLead(each) || !context.basis.leads.includes(each.name),
    );
    if (invariants.length > 0) this.stepInvariants = new StepInvariants(invariants, tables, this.lookups, assumptions);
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

  /** The history of any run that leads to a state. */
  journal(state: Int32Array, rename = (notice: RunNotice) => notice, initial = this.setup.initial): Journal {
    const history = this.histories.items[state[HISTORY]];
    const records = this.activitiesOf(state).map(({ record }) => record);
    const journal = new Journal(initial);
    for (const notice of noticesOf(history, records)) journal.notice(rename(notice));
    journal.regression = history.facts.regression;
    return journal;
  }

  /** The actors whose processes have not ended. */
  waiting(state: Int32Array): string[] {
    return [...new Set(this.processes(state).map(({ actor }) => actor))];
  }

  haveClientsFinished(state: Int32Array): boolean {
    return this.processes(state).every(
      ({ origin, actor }) => origin.task !== undefined || isIdleJob(origin.body, actor, () => this.journal(state)),
    );
  }

  private activitiesOf(state: Int32Array): Activity[] {
    return Array.from(state.subarray(this.firstActivity), (id) => this.activities.items[id]);
  }

  private processes(state: Int32Array): ProcessState[] {
    return this.activitiesOf(state).flatMap(({ waiters }) => waiters.map(({ process }) => process));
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
