import { again, backOff, call, keysBetween, type Process, retry, type Version } from '../../src/modelling';
import type { PercolatorClient } from './types';

/** About as long as a healthy commit holds its locks. */
export const BACK_OFF_MILLISECONDS = 30;

/** The paper's `Get`. It never gives up. */
export function get(client: PercolatorClient, key: string, startTs: number): Process<Version | null> {
  return retry(null, function* () {
    const reply = yield* call(client.cluster.tabletOf(key), { type: 'get', key, startTs });
    if (reply === 'timeout') return again(null);
    if (reply.status === 'read') return reply.version;
    if (yield* client.rules.cleanUp(client, key, reply.lock)) return again(null);
    client.probe('reader backed off');
    return backOff(null, BACK_OFF_MILLISECONDS);
  });
}

/** The keys in a range that a snapshot might hold. Each is then read with `get`. */
export function* listKeys(client: PercolatorClient, from: string, to: string): Process<string[]> {
  const found: string[] = [];
  for (const { address, keys } of client.cluster.tablets) {
    const [key] = keysBetween(keys, from, to);
    if (key === undefined) continue;
    const listed = yield* retry(null, function* () {
      const reply = yield* call(address, { type: 'scan', key, to });
      return reply === 'timeout' ? again(null) : reply;
    });
    found.push(...listed);
  }
  return found;
}
