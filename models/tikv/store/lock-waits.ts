import type { Answer, Ask } from '../messages';
import type { Store } from '../types';
import { ownLock } from './records';

/** Waiting for locks, and deadlock detection. Both bear on progress alone. */

type Woken = Answer<'lock_wait'>;

/** All who wait for a key share one timer, and are woken together. */
export function waitForLock(store: Store, { key, holder }: Ask<'lock_wait'>): unknown {
  if (ownLock(store.peek(key), holder) === null) return { status: 'released' } satisfies Woken;
  const { waitTimers } = store.volatile;
  if (!waitTimers.includes(key)) {
    waitTimers.push(key);
    store.schedule({ type: 'wait_timeout', key }, store.cluster.lockWait);
  }
  return store.later(`lock on ${key}`);
}

export function wakeWaiters(store: Store, key: string): void {
  if (store.volatile.waitTimers.includes(key)) store.answer(`lock on ${key}`, { status: 'released' } satisfies Woken);
}

export function endWaits(store: Store, key: string): void {
  store.volatile.waitTimers = store.volatile.waitTimers.filter((each) => each !== key);
  store.answer(`lock on ${key}`, { status: 'wait-timed-out' } satisfies Woken);
}

/** Refuses an edge that would close a cycle, so the graph never has one. A stale edge can cost a needless abort. */
export function detectDeadlock(store: Store, waiter: number, holder: number): 'deadlock' | 'waiting' {
  const { waitsFor } = store.volatile;
  delete waitsFor[waiter];
  for (let next: number | undefined = holder; next !== undefined; next = waitsFor[next]) {
    if (next === waiter) return 'deadlock';
  }
  waitsFor[waiter] = holder;
  return 'waiting';
}
