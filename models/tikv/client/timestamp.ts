import type { Process } from '../../../src/modelling';
import { ORACLE, requestTimestamps } from '../../percolator/oracle';
import type { TikvClient } from '../types';

/**
 * Called wherever a client, a store or the collector needs a timestamp. Gives one above all that were given before the
 * call.
 */
export function timestamp(client: TikvClient): Process<number> {
  return client.cluster.hasUpstreamResolver ? fetchAndRemember(client) : requestTimestamps(client, ORACLE, 1);
}

function* fetchAndRemember(client: TikvClient): Process<number> {
  const ts = yield* requestTimestamps(client, ORACLE, 1);
  client.cache.latestTs = ts;
  return ts;
}
