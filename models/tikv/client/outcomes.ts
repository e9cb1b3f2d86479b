import type { Decided } from '../messages';
import type { TikvClient } from '../types';

/** The upstream resolver's cache, of final outcomes only: a lock that was merely released decides nothing. */

const CAPACITY = 32;

export function knownFate({ cache }: TikvClient, startTs: number): Decided | undefined {
  return cache.outcomes?.find((outcome) => outcome.startTs === startTs)?.fate;
}

/**
 * Called by `resolve` and `recoverAsyncCommit` with a final outcome. Puts it in the cache, which later reads believe.
 */
export function rememberFate({ cluster, cache }: TikvClient, startTs: number, fate: Decided): void {
  if (cluster.hasUpstreamResolver)
    cache.outcomes = [...(cache.outcomes ?? []).slice(1 - CAPACITY), { startTs, fate: { ...fate } }];
}
