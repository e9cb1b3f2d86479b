import { partitionPoint } from '../support/collections';

/** Helpers over the sorted list of a run's keys. */

const LETTERS = [...'abcdefghijklmnopqrstuvwxyz'];

export function keyNames(count: number): string[] {
  if (count <= LETTERS.length) return LETTERS.slice(0, count);
  const width = String(count - 1).length;
  return Array.from({ length: count }, (_, index) => `k${String(index).padStart(width, '0')}`);
}

/** Where the key is, or would be. */
export function placeOfKey(keys: readonly string[], key: string): number {
  return partitionPoint(keys.length, (place) => keys[place] < key);
}

/** The keys from `from` to `to`, both included. */
export function keysBetween(keys: readonly string[], from: string, to: string): string[] {
  const start = placeOfKey(keys, from);
  let stop = start;
  while (stop < keys.length && keys[stop] <= to) stop++;
  return keys.slice(start, stop);
}

/** Cuts the keys into `count` ranges of nearly equal size, or into single keys if there are fewer. */
export function splitKeys(keys: readonly string[], count: number): string[][] {
  const ranges: string[][] = [];
  const parts = Math.min(count, keys.length);
  for (let part = 0; part < parts; part++) {
    ranges.push(keys.slice(Math.ceil((part * keys.length) / parts), Math.ceil(((part + 1) * keys.length) / parts)));
  }
  return ranges;
}
