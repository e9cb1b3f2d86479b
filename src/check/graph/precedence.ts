import type { Rules } from '../../history/levels';
import { type Atom, isWrite, type ObservedTransaction } from '../../history/observed';
import { addTo } from '../../support/collections';
import { type IndexedHistory, tookEffect } from './keys';

/** Transactions among which each must come after those that were acknowledged before it began. */
export interface Timeline {
  readonly kind: 'realtime' | 'process';
  readonly members: readonly number[];
  /** The index of the key that they all touch, if that is why they are together. */
  readonly key?: number;
}

export function timelinesOf(history: IndexedHistory, { within }: Rules): Timeline[] {
  const { transactions } = history;
  const all: number[] = [];
  for (let i = 0; i < transactions.length; i++) if (tookEffect(history, i)) all.push(i);
  if (within === 'process') return byProcess({ kind: 'process', members: all }, transactions);
  const writes = (at: number): boolean => transactions[at].operations.some(isWrite);
  if (within === 'commits') return [{ kind: 'realtime', members: all.filter(writes) }];
  const timelines: Timeline[] = within === 'key' ? byKey(all, history) : [{ kind: 'realtime', members: all }];
  // A process runs one transaction at a time, so its order is real time even where invocations were not recorded.
  if (transactions.every(({ listedAt }) => listedAt === undefined)) return timelines;
  return timelines.concat(timelines.flatMap((timeline) => byProcess(timeline, transactions)));
}

function byProcess({ members, key }: Timeline, transactions: readonly ObservedTransaction[]): Timeline[] {
  const groups = new Map<number, number[]>();
  for (const member of members) addTo(groups, transactions[member].process, member);
  return [...groups.values()].map((group) => ({ kind: 'process', members: group, key }));
}

function byKey(members: readonly number[], { transactions, logs, absences = [] }: IndexedHistory): Timeline[] {
  const groups = new Map<Atom, number[]>();
  // Not from the logs, which omit the reads of a transaction whose outcome is unknown.
  for (const member of members) for (const { key } of transactions[member].operations) addTo(groups, key, member);
  for (const { key, readers } of absences) for (const reader of readers) addTo(groups, key, reader);
  return logs.map(({ key, index }) => ({ kind: 'realtime', members: [...new Set(groups.get(key))], key: index }));
}
