import type { Model } from '../src/modelling';
import { percolator } from './percolator';
import { percolatorBugs } from './percolator/bugs';

export interface CatalogueEntry {
  readonly model: Model;
  /** Variants of the model that are known to be wrong. */
  readonly bugs: readonly Model[];
}

/** The first is the default. */
export const catalogue: readonly CatalogueEntry[] = [{ model: percolator, bugs: percolatorBugs }];
