import type { Answer, Checklist } from '../check/checklist';
import { checkHistory } from '../check/history';
import { readsAreFresh } from '../history/levels';
import { AUDIT_ID, type RunHistory, type TransactionRecord } from '../history/run';
import { DAY } from '../kernel/clocks';
import type { Notice } from '../kernel/notices';
import { unknown } from '../support/verdict';
import { fork, type QuiescentState, readAll } from './audit';
import { Journal } from './journal';
import type { Setup } from './scenario';

/** A store has converged once so many audits in a row have read nothing new. */
const QUIET_AUDITS = 20;

/**
 * Checks a history that ends with its audit. A level without real-time order lets that audit be stale, so before a write
 * is called lost, the audit is repeated until the store has converged. `rest` is needed only then.
 */
export function checkOnceConverged(setup: Setup, rest: () => QuiescentState, journal: Journal): Checklist {
  const { level } = setup;
  let checks = checkHistory(journal, level);
  if (!checks.violation?.mayConverge || readsAreFresh(level)) return checks;
  for (const audit of laterAudits(setup, rest(), journal)) {
    if (!('accesses' in audit)) return checkHistory(withoutAudit(journal), level).add(audit);
    journal.transactions.push({ ...audit, invokedAt: ++journal.clock, completedAt: ++journal.clock });
    checks = checkHistory(journal, level);
    if (!checks.violation?.mayConverge) return checks;
  }
  const bound = `Nothing changed in ${QUIET_AUDITS} more audits, with a long wait before each.`;
  checks.violation = { ...checks.violation!, message: `${checks.violation!.message} ${bound}` };
  return checks;
}

function withoutAudit({ initial, regression, hasAppends, transactions }: Journal): RunHistory {
  return { initial, regression, hasAppends, transactions: transactions.filter(({ id }) => id !== AUDIT_ID) };
}

/** Gives each audit that reads something new, or else why one could not finish. */
function* laterAudits(
  setup: Setup,
  rest: QuiescentState,
  journal: Journal,
): Generator<TransactionRecord | NonNullable<Answer>> {
  // This copy of the servers issues the first audit's timestamps again, so only its claims about commits are passed on.
  const own = new Journal(setup.initial);
  const notice = (heard: Notice): void => (heard.type === 'commit-ts' ? journal : own).notice(heard);
  const order = fork(rest, { notice });
  const stateIn = ({ accesses }: TransactionRecord): string => accesses.map(({ tag }) => tag).join();
  const seen = new Set([stateIn(journal.transactions.at(-1)!)]);
  // A store that catches up shows at least one more transaction each time that it changes.
  const mostStates = journal.transactions.length + QUIET_AUDITS;
  for (let quiet = 0; quiet < QUIET_AUDITS; quiet++) {
    order.wait(DAY);
    const name = `audit-again-${own.transactions.length + 1}`;
    const failure = readAll(setup, order, own, name);
    const audit = own.transactions.at(-1)!;
    if (failure) yield failure;
    if (seen.size === seen.add(stateIn(audit)).size) continue;
    quiet = -1;
    yield seen.size > mostStates ? unknown(`the store was still changing after ${seen.size} audits`) : audit;
  }
}
