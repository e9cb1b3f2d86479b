import type { Level } from '../history/levels';
import type { ObservedOperation, ObservedTransaction } from '../history/observed';
import { type Access, AUDIT_ID, auditOf, nameOf, type RunHistory } from '../history/run';
import { unknown } from '../support/verdict';
import { inTermsOfRun } from './as-registers';
import type { Answer } from './checklist';
import { checkIsolation } from './graph/isolation';
import { capitalised, forbiddenAt, saying, type Violation } from './violation';

/** The checks of a run whose transactions append to lists without reading them, as in Jepsen's test. */

const MOST_ELEMENTS_SHOWN = 8;

function elementsOf({ value }: Access): readonly number[] {
  return Array.isArray(value) ? value : [];
}

function asListOperation(access: Access): ObservedOperation {
  const { kind, key } = access;
  const values = elementsOf(access);
  return kind === 'write' ? { kind: 'append', key, value: values.at(-1)! } : { kind: 'read-list', key, values };
}

export function observeLists({ transactions }: RunHistory): ObservedTransaction[] {
  return transactions.map(({ id, client, outcome, invokedAt, completedAt, accesses }) => {
    return { id, process: client, outcome, invokedAt, completedAt, operations: accesses.map(asListOperation) };
  });
}

export function checkAppends(history: RunHistory, level: Level): Answer {
  const { verdict, anomalies } = checkIsolation(observeLists(history), level);
  const found = anomalies.map((each) => inTermsOfRun(each, history));
  const ofClients = found.find(({ transactions }) => !transactions.includes(AUDIT_ID));
  // A lost append says more than the cycle through the audit that it may close.
  const lost = ofClients ? undefined : lostAppend(history, level);
  const anomaly = ofClients ?? found[0];
  if (lost) return lost;
  if (anomaly) return forbiddenAt(level, anomaly, capitalised(anomaly.message));
  return verdict === 'pass' ? undefined : unknown('the search for an order of appends ran out of budget');
}

/** The audit comes after everything, so it has to find each append of a transaction that committed, or that anyone saw. */
function lostAppend(history: RunHistory, level: Level): Violation | undefined {
  const audit = auditOf(history);
  if (audit === undefined) return undefined;
  const final = new Map(audit.accesses.map((read) => [read.key, { read, elements: new Set(elementsOf(read)) }]));
  const witnesses = new Map<number, number>();
  // A dirty read does not show that its writer committed.
  for (const { id, accesses } of level === 'read-uncommitted' ? [] : history.transactions)
    for (const access of accesses)
      if (access.kind === 'read') for (const element of elementsOf(access)) witnesses.set(element, id);
  for (const { id, outcome, accesses } of history.transactions) {
    const appends = accesses.filter(({ appended }) => appended).map((each) => [each.key, elementsOf(each)[0]] as const);
    const witness = appends.map(([, element]) => witnesses.get(element)).find((each) => each !== undefined);
    const missing = appends.find(([key, element]) => !final.get(key)!.elements.has(element));
    if (missing === undefined || outcome === 'aborted' || (outcome === 'unknown' && witness === undefined)) continue;
    const [key, element] = missing;
    const { read } = final.get(key)!;
    const name = nameOf(id);
    const reason =
      outcome === 'committed' ? `${name} was reported committed` : `${nameOf(witness!)} saw ${name} take effect`;
    const { length } = elementsOf(read);
    const found = length > MOST_ELEMENTS_SHOWN ? `The audit read ${length} elements of ${key}` : saying(audit, read);
    const message = `${found}, missing ${name}'s append of ${element}, although ${reason}: a lost write.`;
    return { property: 'truthful-outcome', message, transactions: [id, AUDIT_ID], key, read, mayConverge: true };
  }
  return undefined;
}
