import type { Violation } from '../check/violation';
import type { Isolation } from '../database/dialect';
import type { ErrorCount } from '../database/record';
import type { Level } from '../history/levels';
import { sentenceOf } from '../support/verdict';
import { grouped, plural } from '../support/words';
import { type HistoryReport, type ReportedAnomaly, renderHistoryReport } from './anomalies';
import { showViolation } from './failure';
import { closingLine, linesOf } from './terminal';

/** What was seen of a real database, and its text. */

export interface DatabaseInfo {
  /** Such as `PostgreSQL 15.4`. */
  readonly product: string;
  /** The host and port. */
  readonly place: string;
  /** Those that change what an isolation level means. */
  readonly variables: Readonly<Record<string, string>>;
}

type Failure = Pick<Violation, 'property' | 'message' | 'anomaly'>;

interface DatabaseReport {
  readonly verdict: HistoryReport['verdict'];
  readonly database: DatabaseInfo;
  readonly isolation: Isolation;
  readonly level: Level;
  /** The level that the server promises at `isolation`. */
  readonly promise: Level;
  /** Whether all that was asked for was run. */
  readonly complete: boolean;
  /** Why the verdict is inconclusive. */
  readonly reason?: string | undefined;
  readonly warnings: readonly string[];
}

export interface RecordReport extends DatabaseReport {
  readonly workload: string;
  readonly seed: number;
  readonly clients: number;
  readonly transactions: number;
  readonly committed: number;
  readonly aborted: number;
  readonly unknown: number;
  readonly seconds: number;
  readonly errors: readonly ErrorCount[];
  /** The paths of the history and of its page. */
  readonly history?: string;
  readonly report?: string;
  readonly anomalies: readonly ReportedAnomaly[];
  /** The workload's invariants that were checked, and those that do not apply at the level. */
  readonly invariants: readonly string[];
  readonly leftOut: readonly string[];
  /** Broken invariants, and what only the values or the audit show, such as a lost write. */
  readonly failures: readonly Failure[];
  /** What `check` says of the history. */
  readonly check: HistoryReport;
}

export interface DatabaseExploration extends DatabaseReport {
  readonly transactions: readonly string[];
  readonly initial: 'present' | 'absent';
  readonly orders: number;
  readonly ordersWithWaits: number;
  readonly ordersWithConflicts: number;
  readonly ordersWithDeadlocks: number;
  /** Whatever the level. */
  readonly ordersNotSerializable: number;
  /** The properties that some order was checked for. */
  readonly checked: readonly string[];
  /** The first order with a deadlock, as SQL. */
  readonly deadlock?: string | undefined;
  readonly failures: readonly (Failure & { readonly sql: string })[];
}

export const ONLY_WHAT_WAS_OBSERVED =
  'A real database is not deterministic: a pass covers only what was observed, and another run may differ.';

export function showDatabase({ product, place, variables }: DatabaseInfo): string {
  const settings = Object.entries(variables).map((variable) => variable.join('='));
  return `${product} at ${place}${settings.length > 0 ? ` (${settings.join(', ')})` : ''}`;
}

function showFailure(failure: Failure): string {
  return showViolation({ violation: { ...failure, transactions: failure.anomaly?.transactions ?? [] } });
}

function beyondPromise({ level, promise }: DatabaseReport): string {
  return level === promise ? '' : ` That level was your choice: the server promises ${promise} there.`;
}

function closing(verdict: DatabaseReport['verdict'], sentence: string): string {
  return linesOf(closingLine(verdict, sentence), verdict === 'pass' && ONLY_WHAT_WAS_OBSERVED);
}

export function renderRecording(report: RecordReport): string {
  const { database, isolation, transactions, committed, aborted, unknown, errors, check, failures } = report;
  const facts = [
    `Database:  ${showDatabase(database)}, asked for ${isolation}`,
    `Workload:  ${report.workload}, ${plural(transactions, 'transaction')} on ${plural(report.clients, 'client')} in ${report.seconds.toFixed(1)} s`,
    `Outcomes:  ${grouped(committed)} committed, ${grouped(aborted)} aborted, ${grouped(unknown)} unknown`,
    ...errors.map(
      (error, index) => `${(index === 0 ? 'Errors:' : '').padEnd(11)}${grouped(error.count)} × ${error.message}`,
    ),
  ];
  // Anomalies that the report leaves out are symptoms of a lost write.
  const file =
    report.anomalies.length < check.anomalies.length ? `History:   ${check.file}` : renderHistoryReport(check);
  return [facts.join('\n'), file, ...failures.map(showFailure), recordingVerdict(report)].join('\n\n');
}

function recordingVerdict(report: RecordReport): string {
  const { verdict, database, isolation, level, anomalies, failures, invariants, leftOut, reason = '' } = report;
  const subject = `at ${isolation}, ${database.product}`;
  const rest = leftOut.length > 0 ? ` Left out, as not applying at ${level}: ${leftOut.join(', ')}.` : '';
  const broken = [...(anomalies.length > 0 ? [level] : []), ...failures.map(({ property }) => property)];
  const sentences = {
    pass: `${subject} kept ${[level, ...invariants].join(' and ')} in this recording.${rest}`,
    fail: `${subject} broke ${broken.join(' and ')}.${beyondPromise(report)}`,
    inconclusive: sentenceOf([reason]),
  };
  return closing(verdict, sentences[verdict]);
}

export function renderExploration(exploration: DatabaseExploration): string {
  const { verdict, database, isolation, level, transactions, orders, ordersWithWaits, ordersWithConflicts, deadlock } =
    exploration;
  const facts = [
    `Database:  ${showDatabase(database)}, asked for ${isolation}`,
    ...transactions.map((text, index) => `T${index + 1}:`.padEnd(11) + text),
    `At first:  ${exploration.initial === 'present' ? 'every key holds 0' : 'the table is empty'}`,
    `Orders:    ${grouped(orders)}${verdict === 'fail' ? ', up to the first violation' : ''}; a statement waited for a lock in ${ordersWithWaits}, and the server aborted a transaction in ${ordersWithConflicts}${deadlock ? `, to end a deadlock in ${exploration.ordersWithDeadlocks}` : ''}`,
  ];
  const subject = `at ${isolation}, ${database.product}`;
  const conclusion = {
    pass: `${subject} kept ${level} in all ${plural(orders, 'order')} of these statements.`,
    fail: `${subject} broke ${level}.${beyondPromise(exploration)} To see it again, paste each session's SQL into a terminal of its own, in the order above.`,
    inconclusive: `${exploration.reason}. Nothing was wrong in ${plural(orders, 'order')}.`,
  }[verdict];
  const { ordersNotSerializable: allowed } = exploration;
  const note = `${plural(allowed, 'order')} gave a result that no serial order would, such as write skew, which ${level} allows. Add --level serializable to see one.`;
  return [
    facts.join('\n'),
    ...exploration.failures.flatMap((failure) => [failure.sql, showFailure(failure)]),
    ...(verdict !== 'fail' && deadlock
      ? [
          'This order ends in a deadlock. If you paste it by hand, the server may abort the other transaction:',
          deadlock,
        ]
      : []),
    ...(verdict !== 'fail' && allowed > 0 ? [note] : []),
    closing(verdict, conclusion),
  ].join('\n\n');
}
