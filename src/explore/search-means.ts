import type { Conclusion } from '../check/checklist';
import type { RunHistory } from '../history/run';
import type { TableCache } from './meaning/tables';
import type { RunBounds } from './meaning/within-bounds';
import type { Limit, LimitTracker } from './search/limits';
import type { Counterexample } from './spot-check';

/** What the search of one setup is given, whether of a model or of machines. */
export interface SearchMeans {
  readonly limits: LimitTracker;
  readonly cache: TableCache;
  readonly bounds: Required<RunBounds>;
  /** Without it, every enabled step is tried in every state. */
  readonly reduce: boolean;
  /** Sees the end of each run, and says whether to stop there. */
  stopsAt(history: RunHistory, conclusion: Conclusion): boolean;
}

export interface SetupSearch {
  readonly depth: number;
  readonly limit?: Limit | 'ticks';
  readonly failure?: Counterexample;
}
