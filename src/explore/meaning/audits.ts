import { type Conclusion, failedWith } from '../../check/checklist';
import type { RunHistory, TransactionRecord } from '../../history/run';
import type { Notice } from '../../kernel/notices';
import { checkModelInvariants, type PassedTrials, type QuiescentState } from '../../run/audit';
import { auditServers, checkAudited, checkRun, modelError } from '../../run/check-run';
import { checkOnceConverged } from '../../run/convergence';
import { runClosingJob } from '../../run/job';
import { Journal, type RunNotice } from '../../run/journal';
import type { Setup } from '../../run/scenario';
import { addBasis } from '../../support/basis';
import { cached } from '../search/interning';
import { StateStore } from '../search/store';
import type { Context } from './context';
import type { DataPool, Datum } from './data-pool';
import type { Servers } from './servers';

/** The result for servers that pass their audit. */
export interface Audit {
  /** What the audit adds to a history. */
  readonly notices: readonly Datum<RunNotice>[];
  /** Set if the model's invariants need the history too, and so must be checked for each. */
  readonly serversForInvariants: QuiescentState | undefined;
}

const TIMES = new Set<string | symbol>([
  'invokedAt',
  'commitCalledAt',
  'completedAt',
] satisfies (keyof TransactionRecord)[]);

function watchingTimes({ initial, regression, transactions }: RunHistory, onTime: () => void): RunHistory {
  const get = (record: TransactionRecord, field: keyof TransactionRecord): unknown => {
    if (TIMES.has(field)) onTime();
    return record[field];
  };
  return { initial, regression, transactions: transactions.map((record) => new Proxy(record, { get })) };
}

/** Keeps what the audit adds to a history, so that it can be added to others. */
class KeepingJournal extends Journal {
  readonly notices: Datum<RunNotice>[] = [];

  constructor(
    initial: Journal['initial'],
    private readonly pool: DataPool,
  ) {
    super(initial);
  }

  override notice(notice: Notice): void {
    super.notice(notice);
    if (!['probe', 'basis', 'commit-point'].includes(notice.type)) this.notices.push(this.pool.of(notice as RunNotice));
  }
}

/** Judges runs that have come to rest. Many leave the same servers behind, which are audited once. */
export class Audits {
  private readonly keys: StateStore;
  private readonly audits: (Audit | undefined)[] = [];
  /** The trials that passed: by the keys tried, and then by the servers that were asked, those servers' data. */
  private readonly trials = new Map<string, Map<string, { asked: readonly number[]; data: StateStore }>>();

  constructor(
    private readonly context: Context,
    private readonly servers: Servers,
  ) {
    this.keys = new StateStore(context.system.servers.length);
  }

  /** `servers` holds the number of each one's data. Gives nothing if they fail the audit. */
  of(servers: Int32Array): Audit | undefined {
    const index = this.keys.add(servers);
    if (index === this.audits.length) {
      this.audits.push(this.audit(servers));
      this.context.constants.requireUnchanged(() => 'the audit');
    }
    return this.audits[index];
  }

  /** `onTime` is told if an invariant asks when a transaction began, called commit or ended. */
  judge(setup: Setup, servers: Int32Array, journal: Journal, onTime?: () => void): Conclusion {
    try {
      const audit = this.of(servers);
      if (audit === undefined) return checkRun(setup, this.rest(servers), journal);
      for (const { data } of audit.notices) journal.notice(data);
      const { serversForInvariants: rest } = audit;
      const checks = checkOnceConverged(setup, () => this.afterClosingJob(servers), journal);
      const history = onTime && (rest || setup.workload?.invariants?.length) ? watchingTimes(journal, onTime) : journal;
      return checkAudited(setup, checks, rest, history);
    } catch (thrown) {
      return failedWith(modelError(thrown));
    }
  }

  private rest(servers: Int32Array): QuiescentState {
    const { system, readings } = this.context;
    const states = Array.from(servers, (id) => this.servers.items[id].state);
    // One audit serves runs that ended at different times, so it comes after them all.
    return { system, states, waits: 0, time: readings?.at(-1) };
  }

  private afterClosingJob(servers: Int32Array): QuiescentState {
    const { setup } = this.context;
    return runClosingJob(setup, this.rest(servers), new Journal(setup.initial)) as QuiescentState;
  }

  private trialsOn(servers: Int32Array): PassedTrials {
    const { trials } = this;
    const dataOf = (asked: readonly number[]): Int32Array => new Int32Array(asked.map((place) => servers[place]));
    return {
      has(keys) {
        for (const { asked, data } of trials.get(JSON.stringify(keys))?.values() ?? [])
          if (data.indexOf(dataOf(asked)) >= 0) return true;
        return false;
      },
      add(keys, asked) {
        const byAsked = cached(trials, JSON.stringify(keys), () => new Map());
        cached(byAsked, `${asked}`, () => ({ asked, data: new StateStore(asked.length) })).data.add(dataOf(asked));
      },
    };
  }

  private audit(servers: Int32Array): Audit | undefined {
    const { setup, data } = this.context;
    const journal = new KeepingJournal(setup.initial, data);
    const { notices } = journal;
    let needsHistory = false;
    const look = (): never => {
      needsHistory = true;
      throw new Error('there is no history here');
    };
    let rest: ReturnType<typeof auditServers> | undefined;
    try {
      rest = auditServers(setup, { ...this.rest(servers), passedTrials: this.trialsOn(servers) }, journal);
      if (!('states' in rest)) return undefined;
      addBasis(this.context.basis, journal.basis);
      const history = new Proxy({} as RunHistory, { get: look, has: look, ownKeys: look });
      const holds = checkModelInvariants(setup, rest, history) === undefined && !needsHistory;
      return { notices, serversForInvariants: holds ? undefined : rest };
    } catch (thrown) {
      modelError(thrown);
      // Judging each history in full meets the same error, and reports it.
      return needsHistory ? { notices, serversForInvariants: rest as QuiescentState } : undefined;
    }
  }
}
