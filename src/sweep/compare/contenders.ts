import type { SettingValue } from '../../model/settings';
import type { NamedSpec, ScenarioSpec } from '../../run/scenario';
import { byName } from '../../support/by-name';
import { InputError } from '../../support/input-error';

export interface Contender {
  /** As typed. */
  readonly name: string;
  readonly spec: NamedSpec;
}

/** The settings that decide which transactions a seed draws. */
const SHARED_SETTINGS = ['clients', 'keys', 'transactions', 'initial'];

/** Reads `MODEL` or `MODEL:KEY=VALUE,...`, where a key is `bug`, `level` or a setting. The rest comes from `shared`. */
export function parseContender(text: string, shared: ScenarioSpec): Contender {
  const name = text.trim();
  // The colon of a Windows drive is followed by a slash.
  const [model, ...rest] = name.split(/:(?![\\/])/).map((part) => part.trim());
  const own = byName<SettingValue>();
  for (const pair of rest.flatMap((part) => part.split(','))) {
    const [, key, value] = /^\s*([^=\s]+)\s*=(.+)$/.exec(pair) ?? [];
    if (key === undefined) throw new InputError(`cannot read ${JSON.stringify(name)}; write it as MODEL:KEY=VALUE`);
    if (SHARED_SETTINGS.includes(key.toLowerCase())) {
      throw new InputError(`contenders must meet the same transactions, so give ${key} to all of them, with --set`);
    }
    own[key.toLowerCase()] = value.trim();
  }
  const { bug = shared.bug, level = shared.level, ...set } = own;
  return {
    name,
    spec: { ...shared, model, bug: bug?.toString(), level: level?.toString(), set: { ...shared.set, ...set } },
  };
}
