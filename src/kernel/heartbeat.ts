import { checkInterruption } from '../support/interruption';

/** A web page has no shared memory, and no watchdog to share it with. */
const Memory = globalThis.SharedArrayBuffer ?? ArrayBuffer;
/** Shared with the watchdog: the pieces of work done, the size of the run, the patience wanted, and an awaited thread. */
export const pulse = new Int32Array(new Memory(4 * Int32Array.BYTES_PER_ELEMENT));
/** The place in `pulse` of the thread that this one is waiting for, or 0. */
export const WATCHED_THREAD = 3;

/** Says that a step, or a like piece of work, is done. Nothing in a run reads the count. */
export function beat(): void {
  if ((++pulse[0] & 255) === 0) checkInterruption();
}

/** Says how many transactions and keys the run has, since a model's `deploy` or an invariant visits them in one go. */
export function expectSize(items: number): void {
  pulse[0]++;
  pulse[1] = items;
}

/** As a percentage of the usual. At 0 the thread is not watched. */
export function setPatience(percent: number): void {
  pulse[0]++;
  pulse[2] = percent;
}
