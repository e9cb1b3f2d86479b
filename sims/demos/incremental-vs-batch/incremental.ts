import { percolator } from '../../../models/percolator';
import { type Observer, withObservers } from '../../../models/percolator/observers';
import { expectEqual, runUnderLoad } from '../../../src/scripting';
import * as costs from './costs';

const CRAWL_MILLISECONDS = 1_500;
const MIN_DOCUMENTS = 100;
const WORKERS_PER_MACHINE = 16;
/** The share of its time above which a tablet is nearly saturated. */
export const BUSY = 0.9;
const READS = ['get', 'notify-scan', 'count-changes'];

/** Clusters are so many that two documents of a short crawl hardly ever share one. */
function clustersOf(document: string): string[] {
  return Array.from({ length: costs.CLUSTERING_KEYS }, (_, index) => `${document}:cluster-${index + 1}`);
}

const cluster: Observer = {
  name: 'cluster',
  watches: (key) => !key.includes(':'),
  *run(store, { key }) {
    for (const cell of clustersOf(key)) yield* store.append(cell);
  },
};

export interface Freshness {
  /** The median delay from crawl to index, in milliseconds. If `fallsBehind`, it is projected over a day's crawl. */
  readonly delay: number;
  readonly fallsBehind: boolean;
  readonly utilisation: number;
}

/** Runs the real protocol, message by message, for a short stretch of a crawl. */
export function incrementalFreshness(percentPerHour: number): Freshness {
  const rate = costs.documentsPerMillisecond(percentPerHour);
  const count = Math.max(MIN_DOCUMENTS, Math.round(rate * CRAWL_MILLISECONDS));
  const duration = count / rate;
  const documents = Array.from({ length: count }, (_, index) => `doc-${String(index).padStart(5, '0')}`);
  const indexedAt = new Map<string, number>();
  const { arrivals, utilisation } = runUnderLoad(
    {
      model: percolator,
      workload: { equip: withObservers({ observers: [cluster], cells: (keys) => keys.flatMap(clustersOf) }) },
      settings: {
        tablets: costs.MACHINES,
        workers: costs.MACHINES * WORKERS_PER_MACHINE,
        workerRuns: 1_000_000,
        workerPatience: 1_000,
        scanSeed: 1,
        lockTtl: 60_000,
      },
      transactions: documents.map((key) => [{ op: 'w', key }]),
    },
    {
      duration,
      latency: costs.NETWORK_LATENCY,
      serviceTime({ type }, role) {
        if (role !== 'tablet') return 0;
        return READS.includes(type) ? costs.ROW_READ : costs.ROW_CHANGE;
      },
      onEnd({ purpose, outcome }, now) {
        if (purpose !== undefined && outcome === 'committed') indexedAt.set(purpose, now);
        return indexedAt.size === count;
      },
    },
  );
  expectEqual('the number of documents indexed', indexedAt.size, count);
  const delays = documents.map((document, index) => indexedAt.get(`cluster of ${document}`)! - arrivals[index]);
  const overrun = Math.max(...indexedAt.values()) / duration - 1;
  // Busy throughout, and still at work well after the crawl. The backlog then grows for as long as the crawl goes on.
  const fallsBehind = utilisation > BUSY && overrun > 0.05;
  return { delay: fallsBehind ? overrun * 12 * costs.HOUR : costs.median(delays), fallsBehind, utilisation };
}
