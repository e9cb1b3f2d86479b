import { type Again, again, call, type Process, retry, type Timeout, type Version } from '../../src/modelling';
import { COMMIT_TABLE, type Entry, type OmidClient, type Snapshot } from './types';

interface Reading {
  readonly snapshot: Snapshot;
  readonly key: string;
  /** Cells above this have been passed over. */
  readonly upTo: number;
}

/**
 * Called for each read. Gives the newest version that is in the snapshot, or `null`. A reader never waits for a writer.
 */
export function get(_client: OmidClient, snapshot: Snapshot, key: string): Process<Version | null> {
  return retry({ snapshot, key, upTo: snapshot.startTs }, tryNewestCell);
}

function* tryNewestCell(reading: Reading, client: OmidClient): Process<Version | null | Again<Reading>> {
  const { snapshot, key, upTo } = reading;
  const cell = yield* call(client.cluster.tabletOf(key), { type: 'get', key, upTo });
  if (cell === 'timeout') return again(reading);
  if (cell === 'absent') return null;
  if (cell.startTs === snapshot.startTs) return cell.version;
  const commitTs = cell.shadow ?? (yield* client.rules.findCommit(client, snapshot, key, cell.startTs));
  if (commitTs === 'timeout') return again(reading);
  if (typeof commitTs === 'number' && commitTs < snapshot.startTs) return cell.version;
  client.probe('reader passed over a version');
  return again({ ...reading, upTo: cell.startTs - 1 });
}

/**
 * Called by `get` for a cell that has no shadow. Gives what became of its writer. If that is `'absent'`, the writer can
 * only commit above the snapshot. After a `'timeout'` the read starts again.
 */
export function* findCommit(
  client: OmidClient,
  { epoch }: Snapshot,
  key: string,
  startTs: number,
): Process<Entry | 'absent' | Timeout> {
  const entry = yield* call(COMMIT_TABLE, { type: 'look-up', startTs });
  if (typeof entry === 'number') {
    client.probe('reader found a commit in the table');
    yield* call(client.cluster.tabletOf(key), { type: 'put-shadow', key, startTs, commitTs: entry });
  }
  if (entry !== 'absent') return entry;
  const shadow = yield* client.rules.rereadShadow(client, key, startTs);
  if (shadow !== 'absent' || startTs > epoch) return shadow;
  // An earlier oracle's write of a commit below the snapshot may still be on its way.
  client.probe("reader invalidated an earlier epoch's transaction");
  return yield* call(COMMIT_TABLE, { type: 'invalidate', startTs });
}

/**
 * Called by `findCommit` when the commit table has no entry. Gives what the shadow cell now holds. Since the first
 * look, the writer may have written its shadow cells and removed its entry.
 */
export function* rereadShadow(client: OmidClient, key: string, startTs: number): Process<number | 'absent' | Timeout> {
  const shadow = yield* call(client.cluster.tabletOf(key), { type: 'get-shadow', key, startTs });
  if (typeof shadow === 'number') client.probe('reader found a shadow cell at the second look');
  return shadow;
}
