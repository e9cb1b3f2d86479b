import { percolator } from '../../models/percolator';
import type { Scene } from '../../src/scripting';
import { bank } from '../workloads/bank';

/** The example of the paper's Figure 4, with its timestamps: in T1, Bob pays Joe $7. `others` are T2 and so on. */
export function bobPaysJoe(...others: string[]): Scene {
  return {
    model: percolator,
    settings: { firstTimestamp: 7 },
    workload: bank,
    initial: { Bob: 10, Joe: 2 },
    transactions: [[{ op: 'transfer', key: 'Bob', to: 'Joe', value: 7 }], ...others],
  };
}
