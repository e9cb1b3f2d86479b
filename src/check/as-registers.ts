import type { Atom, ObservedOperation, ObservedTransaction } from '../history/observed';
import { ABSENT_TAG, type Access, INITIAL_TAG, nameOf, type RunHistory, showValue } from '../history/run';
import { type Anomaly, renumbered } from './graph/anomaly';
import { lastWrite } from './writes';

/** Puts a run in the terms of the dependency-graph checker, as registers whose values are the tags, and back. */

/** The tag of the write that a committed read saw, or nothing to leave the read out. An own delete stands for its read. */
export type SourceOf = (read: Access, reader: number, position: number) => number | undefined;

export function observe(
  { transactions }: RunHistory,
  sourceOf: SourceOf,
  atomOf: (tag: number) => Atom = (tag) => tag,
): ObservedTransaction[] {
  return transactions.map((transaction, reader) => {
    const { id, client, outcome, invokedAt, completedAt, accesses } = transaction;
    const operations: ObservedOperation[] = [];
    // Own writes lie within this many accesses, which spares a long read-only transaction any search for them.
    let written = 0;
    for (let position = 0; position < accesses.length; position++) {
      const access = accesses[position];
      const { kind, key } = access;
      if (kind === 'write') written = position + 1;
      if (kind === 'write') operations.push({ kind, key, value: atomOf(access.tag) });
      if (kind === 'write' || outcome !== 'committed') continue;
      const own = access.tag === ABSENT_TAG ? lastWrite(transaction, key, written) : undefined;
      const tag = sourceOf(own ?? access, reader, position);
      if (tag !== undefined) operations.push({ kind, key, value: tag === INITIAL_TAG ? null : atomOf(tag) });
    }
    return { id, process: client, outcome, invokedAt, completedAt, operations };
  });
}

/** An anomaly with a run's names for its transactions, which are then given by id. */
export function inTermsOfRun(found: Anomaly, history: RunHistory): Anomaly {
  // To the graph checker every key starts as nil, even one that held data.
  const initially = (_: string, key: string): string =>
    history.initial.has(key)
      ? `key ${key} as ${showValue(history.initial.get(key)!)} (its initial value)`
      : `key ${key} as absent`;
  const worded = (text: string): string =>
    text.replaceAll(/\bT(\d+)\b/g, (_, id) => nameOf(Number(id))).replace(/key (.+?) as nil\b/, initially);
  const edges = found.edges.map((edge) => ({ ...edge, sentence: worded(edge.sentence) }));
  return renumbered({ ...found, message: worded(found.message), edges }, (at) => history.transactions[at].id);
}

/** A version goes by its value where that is unique within its key. */
export function readableNames({ transactions }: RunHistory): (tag: number) => Atom {
  const names = new Map<number, Atom>();
  const taken = new Set<string>();
  for (const { id, accesses } of transactions) {
    for (const { kind, key, value, tag } of accesses) {
      if (kind !== 'write') continue;
      let name = value === null ? 'a deletion' : showValue(value);
      if (taken.has(`${key} ${name}`)) name += ` (${nameOf(id)}'s)`;
      while (taken.has(`${key} ${name}`)) name += "'";
      taken.add(`${key} ${name}`);
      names.set(tag, name);
    }
  }
  return (tag) => names.get(tag) ?? `tag ${tag}`;
}
