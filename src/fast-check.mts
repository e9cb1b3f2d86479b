/** The same arbitraries for ES modules. fast-check has a set of types for each kind of module, and they do not mix. */
import type { Arbitrary } from 'fast-check';
import type { ArbitraryScenario, ScenarioConstraints, TransactionConstraints } from './fast-check.js';
import * as common from './fast-check.js';

export type { ArbitraryScenario, ScenarioConstraints, TransactionConstraints };

/** One transaction as typed after `--txn`, such as `r a, w b`. */
export const transactions = common.transactions as unknown as (
  constraints?: TransactionConstraints,
) => Arbitrary<string>;

/** Transactions, each on a client of its own, with a layout, a fault profile and a seed. */
export const scenarios = common.scenarios as unknown as (
  constraints?: ScenarioConstraints,
) => Arbitrary<ArbitraryScenario>;
