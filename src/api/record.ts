import { accessSync, constants, existsSync, mkdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Checklist, type Conclusion } from '../check/checklist';
import { withDatabase } from '../database/database';
import { drawPlan, type Plan } from '../database/plan';
import { observedIn, type Recording, recordPlan } from '../database/record';
import { parseHistory } from '../history/jepsen/read';
import { formatHistory, formatOf } from '../history/jepsen/write';
import type { Level } from '../history/levels';
import { ABSENT_TAG, type TransactionRecord } from '../history/run';
import { resolveWorkload } from '../load/resolve';
import type { RecordReport } from '../report/database';
import { watchInput } from '../run/watchdog/watchdog';
import { addBasis, emptyBasis } from '../support/basis';
import { InputError } from '../support/input-error';
import { judge, unknown } from '../support/verdict';
import { grouped, plural } from '../support/words';
import { checkWorkloadInvariants } from '../workload/invariants';
import type { OperationBody, Workload } from '../workload/workload';
import { checkHistory } from './check';
import { type IsolationOptions, infoOf, RECONNECT, resolveLevels, resolveTarget } from './database';
import { type Io, save } from './io';
import { NO_WRITE } from './untested';

export const RECORD_DEFAULTS = { workload: 'list-append', clients: 8, transactions: 1_000, keys: 8, seed: 1 } as const;

export interface RecordOptions extends IsolationOptions {
  readonly workload?: string;
  /** Fixes the transactions, but not how they interleave. */
  readonly seed?: number;
  /** The path of the Jepsen history. The default is a new file in `out`. */
  readonly history?: string;
}

/** The `record` command: runs a workload on a real database, writes the history, and checks the history and the audit. */
export async function record(options: RecordOptions, io: Io): Promise<RecordReport> {
  const { seed = RECORD_DEFAULTS.seed } = options;
  const [target, settings] = resolveTarget(options, ['clients', 'transactions', 'keys', 'initial', RECONNECT.name]);
  const { isolation, level: givenLevel } = resolveLevels(options);
  const workload = resolveWorkload(options.workload ?? RECORD_DEFAULTS.workload);
  const clients = Number(settings.clients ?? RECORD_DEFAULTS.clients);
  const planned = Number(settings.transactions ?? RECORD_DEFAULTS.transactions);
  const keys = Number(settings.keys ?? Math.max(RECORD_DEFAULTS.keys, clients));
  const plan = drawPlan(workload, { clients, transactions: planned, keys }, settings.initial === 'present', seed);
  const reconnect = Number(settings.reconnect ?? RECONNECT.default);
  const format = options.history === undefined ? 'edn' : formatOf(options.history);
  if (options.history !== undefined) checkWritable(options.history);

  const { database, recording, level, ofRun } = await withDatabase(target, async (database) => {
    const level = givenLevel ?? database.server.promise(isolation);
    const onProgress = (finished: number): void => io.progress(plural(finished, 'transaction'), finished / planned);
    const watchedPlan = { ...plan, workload: watched(workload) };
    const recording = await recordPlan(database, isolation, watchedPlan, reconnect, onProgress);
    // The file that `check` reads below holds neither the values nor the audit.
    return { database, recording, level, ofRun: await recording.check(level) };
  });

  const observed = observedIn(recording.history, plan);
  if (observed.length === 0) throw new InputError(`the recording stopped before any transaction: ${recording.stopped}`);
  const text = formatHistory(observed, format);
  // No recording can be made again, so none replaces another unless the user says so.
  const path =
    options.history ?? join(io.out, `${target.address.protocol}-${isolation}-${database.table.name.slice(-6)}.edn`);
  const history = save(io, path, () => text, { required: options.history !== undefined });
  // After a lost write, the file's anomalies are only its symptoms, such as lists in incompatible orders.
  const hasLostWrite = ofRun.violation?.mayConverge || ofRun.violation?.read?.tag === ABSENT_TAG;
  const ioOfCheck = hasLostWrite ? { ...io, writesFiles: false } : io;
  const check = checkHistory(path, parseHistory(Buffer.from(text), path), { level }, ioOfCheck);

  const ofInvariants = recording.unaudited === undefined ? checkInvariants(plan, level, recording) : [];
  const { checked: invariants, leftOut } = ofInvariants.reduce((sum, { basis }) => addBasis(sum, basis), emptyBasis());
  const isToldByCheck = check.verdict === 'fail' && ofRun.violation?.property === level;
  const failures = [...(isToldByCheck ? [] : [ofRun]), ...ofInvariants].flatMap(({ violation }) => violation ?? []);
  const { errors } = recording;
  const unexpectedErrors = errors
    .filter(({ kind }) => kind !== 'conflict')
    .map(({ count, message }) => `${plural(count, 'transaction')} ended in an error that is no conflict: ${message}`);
  const count = (wanted: string): number => observed.filter(({ outcome }) => outcome === wanted).length;
  const ours = [ofRun, ...ofInvariants, ...untested(plan, recording, observed.length).map(unknown)];
  const { warnings } = judge(ours, [...unexpectedErrors, ...database.warnings]);
  const { verdict, reasons } = judge([...ours, check]);
  // The checker's own warnings are told with its report.
  for (const warning of warnings) io.warn(warning);
  return {
    verdict,
    reason: verdict === 'inconclusive' ? reasons.join('; ') : undefined,
    database: infoOf(database),
    isolation,
    level,
    promise: database.server.promise(isolation),
    workload: workload.name,
    seed,
    clients: Math.min(clients, planned),
    transactions: observed.length,
    committed: count('committed'),
    aborted: count('aborted'),
    unknown: count('unknown'),
    complete: observed.length === planned && recording.unaudited === undefined,
    seconds: recording.seconds,
    errors,
    history,
    anomalies: hasLostWrite ? [] : check.anomalies,
    invariants,
    leftOut,
    failures: failures.map(({ property, message, anomaly }) => ({ property, message, anomaly })),
    report: check.report,
    check,
    warnings: [...warnings, ...check.warnings],
  };
}

/** Invariants are checked one at a time, so that every broken one is told: a recording cannot be made again. */
function checkInvariants({ workload, transactions }: Plan, level: Level, { history }: Recording): Conclusion[] {
  return (workload?.invariants ?? []).map((invariant) => {
    const checks = new Checklist();
    const alone = { ...workload!, invariants: [invariant] };
    checkWorkloadInvariants({ workload: alone, transactions }, level, history, checks);
    return checks.conclusion();
  });
}

/** Why a recording in which nothing is wrong would still be no pass. */
function untested({ workload, transactions }: Plan, recording: Recording, begun: number): string[] {
  const { history, errors, stopped, unaudited } = recording;
  const reasons: string[] = [];
  const unchecked = ['lost writes', ...(workload?.invariants ?? []).map(({ name }) => name)].join(' and ');
  const noAudit = `the audit could not read the final state, so ${unchecked} went unchecked`;
  if (begun < transactions.length) {
    const early = `the recording stopped after ${grouped(begun)} of ${plural(transactions.length, 'transaction')}`;
    reasons.push(`${early}, because ${stopped}${unaudited === undefined ? '' : `; ${noAudit}`}`);
  } else if (unaudited !== undefined) reasons.push(`${noAudit}: ${unaudited}`);
  if (!history.transactions.some(isCommittedWriter)) reasons.push(NO_WRITE);
  const failed = errors.reduce((sum, { kind, count }) => sum + (kind === 'conflict' ? 0 : count), 0);
  if (failed > begun / 2) {
    reasons.push(`${grouped(failed)} of ${plural(begun, 'transaction')} failed for another reason than a conflict`);
  }
  for (const [name, { message }] of history.refused) {
    if (!history.succeeded.has(name)) reasons.push(`the operation ${name} never succeeded: ${message}`);
  }
  return reasons;
}

function isCommittedWriter({ outcome, accesses }: TransactionRecord): boolean {
  return outcome === 'committed' && accesses.some(({ kind }) => kind === 'write');
}

/** A loop or an exit in a user's operation must become an error. Were the process to end, the table would stay. */
function watched(workload: Workload): Workload {
  const watchedBody = (body: OperationBody): OperationBody =>
    function* (store, operation) {
      const process = body(store, operation)[Symbol.iterator]();
      for (let answer: unknown; ; ) {
        const step = watchInput(() => process.next(answer));
        if (step.done) return;
        answer = yield step.value;
      }
    };
  const operations = Object.entries(workload.operations ?? {}).map(([name, body]) => [name, watchedBody(body)]);
  return workload.isUsers ? { ...workload, operations: Object.fromEntries(operations) } : workload;
}

/** Tried first, because a recording whose history cannot be kept is lost. */
function checkWritable(path: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
  } catch (error) {
    throw new InputError(`cannot write ${path} (${(error as NodeJS.ErrnoException).code})`);
  }
  if (existsSync(path) && statSync(path).isDirectory()) throw new InputError(`${path} is a folder; name a file`);
}
