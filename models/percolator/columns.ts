import type { Version } from '../../src/modelling';
import type { Locked, LockInfo, Row, WriteRecord } from './types';

/** Reading and changing a row's columns. These helpers make no protocol decisions. */

export function newestRecord(row: Row, upTo: number): WriteRecord | undefined {
  let index = row.write.length - 1;
  while (index >= 0 && row.write[index].commitTs > upTo) index--;
  return index < 0 ? undefined : row.write[index];
}

/** The write record of the transaction that began at `startTs`. Any record above that timestamp may be the one. */
export function recordOf(row: Row, startTs: number): WriteRecord | undefined {
  for (let index = row.write.length - 1; index >= 0 && row.write[index].commitTs >= startTs; index--) {
    if (row.write[index].startTs === startTs) return row.write[index];
  }
  return undefined;
}

export function addRecord(row: Row, startTs: number, commitTs: number): void {
  let index = row.write.length;
  while (index > 0 && row.write[index - 1].commitTs > commitTs) index--;
  const record = { commitTs, startTs };
  if (index > 0 && row.write[index - 1].commitTs === commitTs) row.write[index - 1] = record;
  else if (index === row.write.length) row.write.push(record);
  else row.write.splice(index, 0, record);
}

function dataIndex(row: Row, startTs: number): number {
  let index = row.data.length - 1;
  while (index >= 0 && row.data[index].startTs !== startTs) index--;
  return index;
}

export function dataAt(row: Row, startTs: number): Version | null {
  const index = dataIndex(row, startTs);
  return index < 0 ? null : row.data[index].version;
}

export function eraseData(row: Row, startTs: number): void {
  const index = dataIndex(row, startTs);
  if (index >= 0) row.data.splice(index, 1);
}

/** A reply that names a lock. The reply holds a copy, since the lock itself may change. */
export function lockedBy({ owner, startTs, primary }: LockInfo): Locked {
  return { status: 'locked', lock: { owner, startTs, primary } };
}
