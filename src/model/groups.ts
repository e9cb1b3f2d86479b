import { addTo } from '../support/collections';
import { InputError } from '../support/input-error';
import type { Model } from './model';
import type { Settings } from './settings';

/** A model's `groupOf`, for one run. A transaction may touch only the keys of one group. */
export type GroupOf = (key: string) => string | number;

export function groupingOf(model: Model, settings: Settings): GroupOf | undefined {
  if (model.groupOf === undefined) return undefined;
  return (key) => {
    const group = model.groupOf!(key, settings);
    if (typeof group === 'string' || Number.isFinite(group)) return group;
    throw new InputError(`groupOf of ${model.name} must give a string or a number for ${key}, not ${group}`);
  };
}

/** The keys of each group, in order. */
export function groupsOf(keys: readonly string[], groupOf: GroupOf): Map<string | number, string[]> {
  const groups = new Map<string | number, string[]>();
  for (const key of keys) addTo(groups, groupOf(key), key);
  return groups;
}

export function isOneGroup(keys: readonly string[], groupOf: GroupOf): boolean {
  return groupsOf(keys, groupOf).size <= 1;
}

/** Cuts the keys wherever the group changes. A scan can cover one such stretch. */
export function stretchesOf(keys: readonly string[], groupOf: GroupOf): string[][] {
  const stretches: string[][] = [];
  for (const [index, key] of keys.entries()) {
    if (index === 0 || groupOf(key) !== groupOf(keys[index - 1])) stretches.push([]);
    stretches.at(-1)!.push(key);
  }
  return stretches;
}
