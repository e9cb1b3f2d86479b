/** From laxest to strictest. See `Rules.reads`. */
export const READ_RULES = ['writes', 'committed', 'snapshot', 'serial'] as const;

/** Which cycles of dependencies a level forbids. */
export interface Rules {
  /**
   * - `writes`: cycles of ww edges.
   * - `committed`: of ww and wr edges.
   * - `snapshot`: also with rw edges, no two in a row.
   * - `serial`: all.
   */
  readonly reads: (typeof READ_RULES)[number];
  readonly realTime: boolean;
  /**
   * Real time orders only the transactions of one process, only those that touch a common key, or only the commits of
   * writers. No level asks for the last, but a store with stale snapshots keeps it, which makes its order easy to find.
   */
  readonly within?: 'process' | 'key' | 'commits';
}

/** Each level comes after those that it implies. */
const RULES = {
  'read-uncommitted': { reads: 'writes', realTime: false },
  'read-committed': { reads: 'committed', realTime: false },
  'snapshot-isolation': { reads: 'snapshot', realTime: false },
  // Adya's PL-2.99, which differs from serializability only for reads by predicate. Those make no edges here.
  'repeatable-read': { reads: 'serial', realTime: false },
  serializable: { reads: 'serial', realTime: false },
  'strong-session-snapshot-isolation': { reads: 'snapshot', realTime: true, within: 'process' },
  'strong-session-serializable': { reads: 'serial', realTime: true, within: 'process' },
  'strong-snapshot-isolation': { reads: 'snapshot', realTime: true },
  'per-key-strict-serializable': { reads: 'serial', realTime: true, within: 'key' },
  'strict-serializable': { reads: 'serial', realTime: true },
} satisfies Record<string, Rules>;

export type DistinctLevel = keyof typeof RULES;
export const DISTINCT_LEVELS = Object.keys(RULES) as readonly DistinctLevel[];

/** Every name that a user may give. Elle knows strict serializability by two. */
export const LEVELS = [...DISTINCT_LEVELS, 'strong-serializable'] as const;
export type Level = (typeof LEVELS)[number];

export function canonicalLevel(level: Level): DistinctLevel {
  return level === 'strong-serializable' ? 'strict-serializable' : level;
}

export function rulesOf(level: Level): Rules {
  return RULES[canonicalLevel(level)];
}

/** Whether `rules` forbid every cycle that `other` forbid. */
export function covers(rules: Rules, other: Rules): boolean {
  if (READ_RULES.indexOf(rules.reads) < READ_RULES.indexOf(other.reads)) return false;
  return !other.realTime || (rules.realTime && (rules.within === undefined || rules.within === other.within));
}

/** Whether whatever keeps `level` also keeps `other`. Repeatable read allows phantoms, which a snapshot does not. */
export function implies(level: Level, other: Level): boolean {
  return level === other || covers(rulesOf(level === 'repeatable-read' ? 'read-committed' : level), rulesOf(other));
}

/** Whether every transaction must come after all that were acknowledged before it began. */
export function includesRealTime(level: Level): boolean {
  return level === 'strong-snapshot-isolation' || canonicalLevel(level) === 'strict-serializable';
}

/** Whether any two transactions may be ordered by time: all, those of one process, or those that share a key. */
export function includesSomeRealTime(level: Level): boolean {
  return rulesOf(level).realTime;
}

/** Whether a reader has to see what was acknowledged to another client before it began, so that no store may lag. */
export function readsAreFresh(level: Level): boolean {
  return includesRealTime(level) || implies(level, 'per-key-strict-serializable');
}

export function isSerializable(level: Level): boolean {
  return implies(level, 'serializable');
}

/** Whether all of a transaction's reads show one state, which is what most invariants of an application rest on. */
export function readsOneState(level: Level): boolean {
  return level !== 'read-uncommitted' && level !== 'read-committed';
}
