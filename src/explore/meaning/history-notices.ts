import type { RunNotice } from '../../run/journal';
import type { SharedHistory } from './history-table';
import type { Log } from './logs';

type Call = Extract<RunNotice, { type: 'invoke' | 'commit-call' }>;

/** Notices that give a journal the history of any run which leaves this shared history, and these records on its nodes. */
export function noticesOf({ facts }: SharedHistory, records: readonly Log[]): RunNotice[] {
  const calls: Call[] = [];
  const outcomes = new Map<string, RunNotice>();
  const rest: RunNotice[] = [];
  for (const { notices } of records) {
    for (const { data } of notices) {
      if (data.type === 'invoke' || data.type === 'commit-call') calls.push(data);
      else if (data.type === 'outcome') outcomes.set(data.transaction, data);
      else rest.push(data as RunNotice);
    }
  }
  const earlier = ({ type, transaction }: Call): readonly string[] =>
    (type === 'invoke' ? facts.begunAfter : facts.calledAfter)[transaction] ?? facts.begunAfter[transaction] ?? [];
  const rank = (call: Call): number => (call.type === 'invoke' ? call.id : Number.MAX_SAFE_INTEGER);
  calls.sort((a, b) => earlier(a).length - earlier(b).length || rank(a) - rank(b));
  const told: RunNotice[] = [];
  for (const call of calls) {
    for (const name of earlier(call)) {
      const outcome = outcomes.get(name);
      if (outcome) told.push(outcome);
      outcomes.delete(name);
    }
    told.push(call);
  }
  told.push(...rest, ...facts.others, ...outcomes.values());
  for (const transaction in facts.commitTs)
    told.push({ type: 'commit-ts', transaction, commitTs: facts.commitTs[transaction] });
  if (facts.highestIssued >= 0) told.push({ type: 'issued', first: facts.highestIssued, count: 1 });
  return told;
}
