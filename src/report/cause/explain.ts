import type { Loop, Violation } from '../../check/violation';
import { AUDIT_ID } from '../../history/run';
import { rowPath } from '../../replay/state-watcher';
import { transactionName } from '../../run/client';
import { describeConsequences, describeStep } from '../story';
import { addAdapterSteps, FEW_TRANSACTIONS, tellAdapterSteps } from './adapter-causes';
import { ownAnomaly, stepOfEdge } from './edges';
import { type Cause, describeEffect } from './effect';
import { toldRound } from './loop';
import { addMachineSteps } from './machine-causes';
import type { RunIndex } from './run-index';
import { Selection } from './selection';
import { addHandover, addSources, rowsAt } from './sources';
import { addDivergence } from './variant-causes';
import { explainWaits } from './waits';
import { serverFaults, workBack } from './work-back';

export type { Cause };

export interface Explanation {
  /** For a variant: where it left its base, or why that is not known. */
  readonly lead?: ReturnType<typeof addDivergence>;
  readonly causes: readonly Cause[];
  /** The step at which the violation shows. */
  readonly step: number;
  /** What is wrong with that step, if it is wrong in itself. */
  readonly flaw?: string;
  /** For a stuck run: who waits for what, and why for ever. */
  readonly waits: readonly string[];
  readonly loop?: Loop;
}

/** What a model does in one step takes an adapter a fetch and a write, and a machine a request, a write and a sync. */
const MOST_STEPS = { model: 14, adapter: 22, machine: 30 };

/** Works back from a run's violation to the few steps that made it. It knows no protocol, and needs no base model. */
export function explain(index: RunIndex, violation: Violation): Explanation {
  const selection = new Selection();
  const loop = toldRound(index.run);
  const found: Finding =
    (loop && explainWaits(index, loop, selection)) ??
    badTimestamp(index, violation, selection) ??
    exception(index, violation, selection) ??
    blame(index, violation, selection);
  const lead = addDivergence(index, found.step, selection);
  const { model } = index;
  if (model.programs) addMachineSteps(index, found.step, selection);
  else if (model.wordsFor) addAdapterSteps(index, suspectsOf(index, violation), selection);
  const chosen = selection.fewest(MOST_STEPS[model.programs ? 'machine' : model.wordsFor ? 'adapter' : 'model']);
  const told = chosen.map(({ step }) => step);
  const causes = model.wordsFor
    ? tellAdapterSteps(index, chosen)
    : chosen.map(({ step, note, isDecisive }) => ({
        step,
        text: describeStep(index.entry(step), model),
        consequences: describeConsequences(index.entry(step)),
        effect: describeEffect(index, step, told, isDecisive),
        note,
      }));
  return { ...found, lead, step: found.step ?? index.run.entries.length, causes, waits: found.waits ?? [], loop };
}

type Finding = { step?: number; flaw?: string; waits?: string[] };

function badTimestamp(index: RunIndex, { property }: Violation, selection: Selection): Finding | undefined {
  if (property !== 'increasing-timestamps') return undefined;
  let [highest] = index.issues;
  for (const issue of index.issues.slice(1)) {
    if (issue.first > highest.last) {
      highest = issue;
      continue;
    }
    selection.add(highest.step, 'violation', `Timestamps up to ${highest.last} have now been issued.`);
    const note = `The bad timestamp: step ${highest.step} had already reached ${highest.last}.`;
    selection.add(issue.step, 'violation', note);
    const faults = serverFaults(index, index.entry(issue.step).node, 0, issue.step);
    for (const step of [faults.at(-1), ...faults.filter((step) => step > highest.step)]) selection.add(step, 'fault');
    return { step: issue.step, flaw: 'bad timestamp' };
  }
  return undefined;
}

/** A step that threw is the last, and has no footprint. The model may also throw outside any step that is traced. */
function exception(index: RunIndex, { property }: Violation, selection: Selection): Finding | undefined {
  if (property !== 'model-error' && property !== 'determinism') return undefined;
  const step = index.entries.length;
  if (property === 'determinism' || step === 0 || index.run.footprints[step - 1]) return {};
  selection.add(step, 'violation', 'The model fails in this step.');
  const sentAt = index.sentAt(step);
  selection.add(sentAt && (index.deliveryOf(sentAt) ?? sentAt), 'decision');
  const key = index.entry(step).message?.request.key;
  const keys = key === undefined ? [] : [key];
  workBack(index, { transactions: [index.ownerOf(step)], keys, until: step }, selection);
  if (key !== undefined) addSources(index, step, 'context', selection, [{ path: rowPath(key) }]);
  return { step, flaw: 'model error' };
}

function blame(index: RunIndex, violation: Violation, selection: Selection): Finding {
  const { read, key = read?.key, transactions } = violation;
  const readAt = read && index.accesses.get(read);
  const { brokenAt } = index.run;
  selection.add(readAt, 'violation', 'The bad read.');
  selection.add(brokenAt, 'violation', `From this step on, ${violation.property} is broken.`);
  const edges = key === undefined ? (ownAnomaly(violation)?.edges ?? []) : [];
  const edgeSteps = edges.flatMap((edge) => stepOfEdge(index, edge) ?? []);
  for (const step of edgeSteps) selection.add(step, 'violation');
  const timestampAt = edges.length === 0 ? addTimestamps(index, transactions, selection) : undefined;

  const names = suspectsOf(index, violation);
  const written = index.steps(
    (_, step) => names.includes(index.ownerOf(step)) && index.cells.keysChangedAt(step).length > 0,
  );
  const named = key === undefined ? edges.flatMap((edge) => edge.key?.toString() ?? []) : [key];
  const keys = named.length > 0 ? [...new Set(named)] : keysInCommon(index, transactions, written);
  const lastWrite = written.findLast((step) => index.cells.keysChangedAt(step).some((each) => keys.includes(each)));
  const lastEdge = edgeSteps.reduce((a, b) => Math.max(a, b), 0);
  // A bad read, a broken invariant and a variant's cause each say more.
  const isRace = !readAt && !brokenAt && typeof index.run.divergence !== 'object';
  const rivals = names.filter((name) => name !== transactionName(AUDIT_ID));
  let handover: number | undefined;
  for (const each of isRace ? keys : []) handover ??= addHandover(index, rivals, each, selection);
  const { end } = index.milestones(names.at(-1) ?? '');
  const step = readAt || brokenAt || lastEdge || (key === undefined && timestampAt) || lastWrite || end;
  const until = readAt ?? Math.max(step ?? 0, lastWrite ?? 0);
  const witness = readAt && names.length > 1 ? index.ownerOf(readAt) : undefined;
  workBack(index, { transactions: names, keys, until, witness }, selection);
  addSourcesOfReads(index, violation, selection);
  for (const read of [readAt, brokenAt, ...edgeSteps])
    if (read) addSources(index, read, 'context', selection, rowsAt(index, read));
  selection.add(step, 'violation');
  for (const { id, outcome } of index.run.history.transactions) {
    const isTold = outcome !== 'committed' || violation.property === 'real-time-order';
    if (isTold && transactions.includes(id)) selection.add(index.milestones(transactionName(id)).end, 'write');
  }
  return { step: handover ?? step, flaw: readAt ? 'bad read' : brokenAt ? `breaks ${violation.property}` : undefined };
}

/** An anomaly with no cycle lies in what its first transaction read of one key. Adds the last change before each read. */
function addSourcesOfReads(index: RunIndex, violation: Violation, selection: Selection): void {
  const anomaly = ownAnomaly(violation);
  const reader = index.run.history.transactions.find(({ id }) => id === anomaly?.transactions[0]);
  for (const access of reader?.accesses ?? []) {
    if (access.kind !== 'read' || access.key !== anomaly?.about?.key) continue;
    addSources(index, index.accesses.get(access), 'context', selection);
  }
}

/** Where the violation names no key: the rows that the suspects changed or, if there are any, those that all of them used. */
function keysInCommon(index: RunIndex, ids: readonly number[], written: readonly number[]): string[] {
  const changed = [...new Set(written.flatMap((step) => index.cells.keysChangedAt(step)))];
  const blamed = index.run.history.transactions.filter(({ id }) => ids.includes(id));
  const common = changed.filter((key) => blamed.every(({ accesses }) => accesses.some((access) => access.key === key)));
  return common.length > 0 ? common : changed;
}

function suspectsOf(index: RunIndex, { transactions }: Violation): string[] {
  const { brokenAt, history } = index.run;
  if (transactions.length > 0) return transactions.map(transactionName);
  if (brokenAt) {
    const undone = index.cells.edits.get(brokenAt)?.removed.filter(({ addedAt }) => addedAt > 0) ?? [];
    return undone.length > 0 ? [...new Set(undone.map((cell) => index.authorOf(cell)))] : [index.ownerOf(brokenAt)];
  }
  const all = history.transactions.filter(({ id }) => id !== AUDIT_ID);
  return all.length <= FEW_TRANSACTIONS ? all.map(({ id }) => transactionName(id)) : [];
}

/** Most violations set one transaction's commit against another's start. Gives the step that issued that start. */
function addTimestamps(index: RunIndex, ids: readonly number[], selection: Selection): number | undefined {
  if (ids.length === 0 || ids.length > 2 || ids.includes(AUDIT_ID)) return undefined;
  const add = (id: number, which: 'start' | 'commit'): number | undefined => {
    const timestamp = index.run.history.transactions.find((each) => each.id === id)?.[`${which}Ts`] ?? Number.NaN;
    const name = transactionName(id);
    const issue = index.issues.find(({ first, last }) => first <= timestamp && timestamp <= last);
    // A commit timestamp that a server worked out may equal one that was issued to somebody else.
    if (!issue || (which === 'commit' && index.ownerOf(issue.step) !== name)) return undefined;
    selection.add(issue.step, 'timestamp', `This issues ${name}'s ${which} timestamp, ${timestamp}.`);
    return index.ownerOf(issue.step) === name ? issue.step : index.milestones(name).begin;
  };
  add(ids[0], 'commit');
  return add(ids.at(-1)!, 'start');
}
