/** The namespace `Omid`: the types and helpers that the rules use, so that a variant can rewrite any of them. */
export type { OmidRules as Rules } from './rules';
export type { WriteSet } from './transaction';
export * from './types';
