/** What the machines are assumed to be. Times are in milliseconds. None of this is fitted to the paper's result. */

export const HOUR = 3_600_000;

export const MACHINES = 2;
/** The paper's benchmark has a billion documents on 240 machines. */
export const DOCUMENTS_PER_MACHINE = 1e9 / 240;

/** One tablet server in the paper's Figure 8 serves 15,513 reads or 31,003 writes a second. */
export const ROW_READ = 1000 / 15_513;
/** Locking, committing and clearing each read a row and then write it. */
export const ROW_CHANGE = ROW_READ + 1000 / 31_003;
export const NETWORK_LATENCY = 0.25;

/** Streaming a document of 10 kB at 100 MB a second. */
export const STREAMED_DOCUMENT = 0.1;
/** Each document joins this many clusters. A rebuild needs one MapReduce for each. */
export const CLUSTERING_KEYS = 3;

export function documentsPerMillisecond(percentPerHour: number): number {
  return ((percentPerHour / 100) * DOCUMENTS_PER_MACHINE * MACHINES) / HOUR;
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}
