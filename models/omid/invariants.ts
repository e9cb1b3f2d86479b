import { type ModelInvariant, neverFalls } from '../../src/modelling';
import type { OmidRules } from './rules';
import type { Cluster, Oracle, OracleMemory } from './types';

/** The low watermark covers every commit that the conflict map has evicted. */
const watermarkCoversForgotten: ModelInvariant<OmidRules, Cluster, OracleMemory['conflictMap'] | undefined> = {
  name: 'watermark-covers-forgotten',
  always: true,
  keep: (server, role) => (role === 'oracle' ? [...(server as Oracle).volatile.conflictMap] : undefined),
  check(_cluster, hostOf, _history, { server, before }) {
    if (before === undefined) return undefined;
    const { conflictMap, lowWatermark } = (hostOf(server) as Oracle).volatile;
    let commits: Map<string, number> | undefined;
    for (const [at, { key, commitTs }] of before.entries()) {
      if (commitTs <= lowWatermark || (conflictMap[at]?.key === key && conflictMap[at].commitTs >= commitTs)) continue;
      commits ??= new Map(conflictMap.map((entry) => [entry.key, entry.commitTs]));
      if ((commits.get(key) ?? 0) >= commitTs) continue;
      const message = `The oracle forgot the commit of ${key} at ${commitTs}, above its low watermark of ${lowWatermark}.`;
      return { message, transactions: [], key };
    }
    return undefined;
  },
};

export const invariants: readonly ModelInvariant<OmidRules, Cluster>[] = [
  neverFalls('low-watermark-never-falls', 'oracle', (oracle: Oracle) => oracle.volatile.lowWatermark),
  watermarkCoversForgotten,
];
