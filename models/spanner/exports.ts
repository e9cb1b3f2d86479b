/** The namespace `Spanner`: the types and helpers that the rules use, so that a variant can rewrite any of them. */
export { holderOf } from './locks';
export type { SpannerRules as Rules } from './rules';
export * from './true-time';
export type * from './types';
