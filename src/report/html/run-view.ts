import { AUDIT_ID, isClosingTransaction, showValue, type TransactionRecord } from '../../history/run';
import type { TraceEntry } from '../../kernel/trace';
import type { StoredRun } from '../../replay/inspect';
import { transactionName } from '../../run/client';
import { explain } from '../cause/explain';
import { describeRound } from '../cause/loop';
import { remarksOf } from '../cause/machine-causes';
import { RunIndex } from '../cause/run-index';
import { describeStep } from '../story';
import { findingOf } from './finding';
import { drawStep, marksOf } from './step-view';
import type { Finding, Lane, RunView, StepView, TransactionView } from './view';

/** A handler that takes more rows than this is scanning, and marking them all would say nothing. */
const MOST_ROWS_MARKED = 9;

export function runView(run: StoredRun): Omit<RunView, 'label' | 'captions'> {
  const { setup, history, violation, store, footprints } = run;
  const index = new RunIndex(run);
  const explanation = violation && explain(index, violation);
  const finding = explanation && findingOf(index, violation, explanation);
  const { loop, lead } = explanation ?? {};
  const last = Math.max(
    lead?.step ?? 0,
    loop?.last ?? (auditMatters(run, finding) ? index.entries : run.entries).length,
  );
  const entries = index.entries.slice(0, last);
  const steps = entries.map((entry, at): StepView => {
    const drawn = drawStep(entry, setup.model);
    const marks = marksOf(entry);
    if (at + 1 === lead?.step) marks.push({ kind: 'bad', text: 'the cause' });
    if (at + 1 === explanation?.step && explanation.flaw) marks.push({ kind: 'bad', text: explanation.flaw });
    const { keys = [], changes = [] } = footprints[at] ?? {};
    const sendings = remarksOf(entry).flatMap(({ kind, text }) => (kind === 'send' ? `It ${text}` : []));
    return {
      ...drawn,
      sentence: [describeStep(entry, setup.model).replace(/^the /, 'The '), ...sendings]
        .map((each) => `${each}.`)
        .join(' '),
      sentAt: drawn.from !== drawn.to ? index.sentAt(at + 1) : undefined,
      keys: keys.length > 0 && keys.length <= MOST_ROWS_MARKED ? keys : undefined,
      marks: marks.length > 0 ? marks : undefined,
      changes: changes.length > 0 ? changes : undefined,
    };
  });
  const sent = new Set(entries.map(({ message }) => message?.request.type));
  const { columns = {}, requests = {} } = setup.model.notation ?? {};
  return {
    about: `${setup.model.name}, judged at ${setup.level}`,
    lanes: lanesOf(entries, steps, run.servers),
    steps,
    lastOwnStep: Math.min(last, run.entries.length),
    store,
    transactions: history.transactions.flatMap((record) => transactionView(record, index, last) ?? []),
    finding,
    loop: loop && { first: loop.first, sentence: describeRound(loop) },
    closingJob: setup.model.closingJob?.name,
    notation: {
      columns: Object.entries(columns),
      requests: Object.entries(requests).filter(([type]) => sent.has(type)),
    },
  };
}

/** The audit is shown when it is a witness, or when no transaction is to blame and the final state is all there is. */
function auditMatters({ violation, entries }: StoredRun, finding: Finding | undefined): boolean {
  if (violation === undefined || finding === undefined) return false;
  const { transactions } = violation;
  return (
    transactions.length === 0 ||
    transactions.some((id) => id === AUDIT_ID || isClosingTransaction(id)) ||
    [...finding.causes, ...(finding.cycle?.edges ?? [])].some(({ step = 0 }) => step > entries.length)
  );
}

/** Clients, then servers in the model's order. A node that takes no part gets no lane. */
function lanesOf(entries: readonly TraceEntry[], steps: readonly StepView[], servers: readonly string[]): Lane[] {
  const lanes = new Map<string, Lane>();
  for (const [index, { step }] of entries.entries()) {
    const { from, to } = steps[index];
    for (const name of [from, to]) {
      if (!lanes.has(name)) lanes.set(name, { name, isServer: servers.includes(name), outages: [] });
    }
    const { outages } = lanes.get(from)!;
    if (step.do === 'crash') outages.push({ from: index + 1 });
    if (step.do === 'restart') outages.at(-1)!.to = index + 1;
  }
  const byNumber = new Intl.Collator('en', { numeric: true }).compare;
  const rank = ({ name }: Lane): number => (name === transactionName(AUDIT_ID) ? -0.5 : servers.indexOf(name));
  return [...lanes.values()].sort((a, b) => rank(a) - rank(b) || byNumber(a.name, b.name));
}

/** A transaction as far as step `last`. */
function transactionView(record: TransactionRecord, index: RunIndex, last: number): TransactionView | undefined {
  const { id, startTs, commitTs, outcome } = record;
  const { violation, entries } = index.run;
  const name = transactionName(id);
  const milestones = index.milestones(name);
  const [begin, end, crash] = [milestones.begin, milestones.end, milestones.crash].map((step) =>
    step! <= last ? step : undefined,
  );
  if (begin === undefined) return undefined;
  const commitPoints = milestones.commitPoints.filter((step) => step <= last);
  const timestamps = [
    startTs !== undefined && `start timestamp ${startTs}`,
    commitTs !== undefined && (outcome === 'committed' || commitPoints.length > 0) && `commit timestamp ${commitTs}`,
  ];
  return {
    name,
    begin,
    end: end ?? crash ?? (begin > entries.length ? last : Math.min(last, entries.length)),
    outcome: end ? outcome : crash ? 'crashed' : 'unfinished',
    commitPoints,
    timestamps: timestamps.filter(Boolean).join(', '),
    isInvolved: violation?.transactions.includes(id) === true,
    accesses: record.accesses.flatMap((access) => {
      const { kind, key, value, appended } = access;
      const step = index.accesses.get(access) ?? begin;
      const written =
        value === null ? `delete ${key}` : `${appended ? `append to ${key}` : `write ${key} =`} ${showValue(value)}`;
      const text = kind === 'read' ? `read ${key} → ${showValue(value)}` : written;
      return step <= last ? [{ kind, text, step, isBad: access === violation?.read || undefined }] : [];
    }),
  };
}
