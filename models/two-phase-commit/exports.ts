/** The namespace `TwoPhaseCommit`: the types and helpers that the rules use, so that a variant can rewrite any of them. */
export type { TwoPhaseRules as Rules } from './rules';
export * from './types';
