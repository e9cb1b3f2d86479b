/** The namespace `Cockroachdb`: the types and helpers that the rules use, so that a variant can rewrite any of them. */
export { hlcNow, hlcUpdate, PER_MILLISECOND } from './clock';
export type { Committing, Finished } from './commit';
export { BACK_OFF_MILLISECONDS } from './push';
export { isDecided } from './records';
export type { CockroachRules as Rules } from './rules';
export type * from './types';
