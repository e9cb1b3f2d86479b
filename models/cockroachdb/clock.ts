import type { Cluster, Hlc, Timestamp } from './types';

export const PER_MILLISECOND = 1000;

/** A timestamp that is no lower than the clock's reading, and above all that the node knows of. */
export function hlcNow(hlc: Hlc, reading: number): Timestamp {
  hlc.highest = Math.max(reading * PER_MILLISECOND, (hlc.highest ?? 0) + 1);
  return hlc.highest;
}

export function hlcUpdate(hlc: Hlc, heard: Timestamp): void {
  hlc.highest = Math.max(hlc.highest ?? 0, heard);
}

/**
 * Called by `begin`. Gives the highest timestamp that any node can have made by the time that this node made `began`.
 */
export function uncertaintyLimit({ maxOffset }: Cluster, began: Timestamp): Timestamp {
  return (Math.floor(began / PER_MILLISECOND) + maxOffset + 1) * PER_MILLISECOND - 1;
}
