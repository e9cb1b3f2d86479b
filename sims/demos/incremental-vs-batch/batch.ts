import * as costs from './costs';

const DAY = 24 * costs.HOUR;
const SAMPLE_GAP = 10_000;

/**
 * The median delay from crawl to index over a day of rebuilds, in milliseconds. Each starts as the last one ends, and
 * streams the whole repository and what has been crawled since through every machine, once for each clustering key.
 */
export function batchDelay(percentPerHour: number): number {
  const rate = costs.documentsPerMillisecond(percentPerHour);
  const delays: number[] = [];
  let crawledAt = 0;
  for (let previousStart = 0, start = 0; crawledAt < DAY; ) {
    const documentsPerMachine = costs.DOCUMENTS_PER_MACHINE + (rate * (start - previousStart)) / costs.MACHINES;
    const end = start + costs.CLUSTERING_KEYS * documentsPerMachine * costs.STREAMED_DOCUMENT;
    for (; crawledAt < start; crawledAt += SAMPLE_GAP) delays.push(end - crawledAt);
    [previousStart, start] = [start, end];
  }
  return costs.median(delays);
}
