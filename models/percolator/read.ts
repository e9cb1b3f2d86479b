import { type Again, again, backOff, call, keysBetween, type Process, retry, type Version } from '../../src/modelling';
import type { PercolatorClient } from './types';

/** About as long as a healthy commit holds its locks. */
const BACK_OFF_MILLISECONDS = 30;

interface Read {
  readonly key: string;
  readonly startTs: number;
}

/**
 * Called for each read of a key that the transaction has not written. The paper's `Get`: gives the version in the
 * snapshot `startTs`, or `null`, and never gives up.
 */
export function get(_client: PercolatorClient, key: string, startTs: number): Process<Version | null> {
  return retry({ key, startTs }, tryGet);
}

function* tryGet(read: Read, client: PercolatorClient): Process<Version | null | Again<Read>> {
  const { key, startTs } = read;
  const reply = yield* call(client.cluster.tabletOf(key), { type: 'get', key, startTs });
  if (reply === 'timeout') return again(read);
  if (reply.status === 'read') return reply.version;
  if (yield* client.rules.cleanUp(client, key, reply.lock)) return again(read);
  client.probe('reader backed off');
  return backOff(read, BACK_OFF_MILLISECONDS);
}

interface Range {
  readonly key: string;
  readonly to: string;
}

/** Called for each scan. Gives the keys in the range that a snapshot might hold. Each is then read with `get`. */
export function* listKeys(client: PercolatorClient, from: string, to: string): Process<string[]> {
  const found: string[] = [];
  for (const { keys } of client.cluster.tablets) {
    const [key] = keysBetween(keys, from, to);
    if (key !== undefined) found.push(...(yield* retry({ key, to }, tryList)));
  }
  return found;
}

function* tryList(range: Range, { cluster }: PercolatorClient): Process<readonly string[] | Again<Range>> {
  const reply = yield* call(cluster.tabletOf(range.key), { type: 'scan', key: range.key, to: range.to });
  return reply === 'timeout' ? again(range) : reply;
}
