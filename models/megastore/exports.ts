/** The namespace `Megastore`: the types and helpers that the rules use, so that a variant can rewrite any of them. */
export type { Found } from './read';
export type { MegastoreRules as Rules } from './rules';
export * from './types';
export type { Won } from './write';
