import { byName } from '../support/by-name';
import { InputError, named } from '../support/input-error';
import type { Random } from '../support/random';

export type SettingValue = number | string;

export type Settings = Readonly<Record<string, SettingValue>>;

/** Something that `--set` can fix: one of `choices`, or a whole number in `range`. */
export interface Setting {
  readonly name: string;
  readonly summary: string;
  /** The plainest value. The explorer uses it, and shrinking moves towards it. */
  readonly default: SettingValue;
  readonly choices?: readonly string[];
  readonly range?: readonly [min: number, max: number];
  /** @internal What a search always takes in place of `default`. */
  readonly searched?: SettingValue;
  /** @internal Set if another value makes another system, so that neither shrinking nor `--vary` tries one. */
  readonly isFixed?: boolean;
  /** The value for one seed, if it should vary from seed to seed. */
  draw?(random: Random): SettingValue;
}

export const MAX_CLIENTS = 1_000;
export const MAX_KEYS = 100_000;
export const MAX_TRANSACTIONS = 1_000_000;

export const PROGRESS_BOUND: Setting = {
  name: 'progressBound',
  summary: 'seconds of simulated time within which clients must get somewhere, once faults are over',
  default: 600,
  range: [1, 1_000_000],
};

/** The settings of every model. */
export const BENCH_SETTINGS: readonly Setting[] = [
  { name: 'clients', summary: 'clients that run at once', default: 2, range: [1, MAX_CLIENTS] },
  { name: 'tablets', summary: 'servers that share the keys', default: 2, range: [1, 1_000] },
  { name: 'keys', summary: 'keys that a workload may use', default: 2, range: [1, MAX_KEYS] },
  { name: 'transactions', summary: 'transactions in a run', default: 2, range: [1, MAX_TRANSACTIONS] },
  {
    name: 'initial',
    summary: 'whether keys hold data at the start, unless the workload needs its own',
    default: 'absent',
    choices: ['absent', 'present'],
  },
  PROGRESS_BOUND,
];

export function defaultsOf(settings: readonly Setting[] = []): Settings {
  return Object.fromEntries(settings.map((setting) => [setting.name, setting.default]));
}

/** Checks settings as a user gave them, and returns them under their proper names and types. */
export function checkSettings(given: Settings, known: readonly Setting[]): Settings {
  const checked = byName<SettingValue>();
  for (const [name, value] of Object.entries(given)) {
    const setting = named('setting', name, known);
    checked[setting.name] = checkValue(setting, String(value).trim());
  }
  return { ...checked };
}

function checkValue({ name, choices, range = [0, Number.MAX_SAFE_INTEGER] }: Setting, text: string): SettingValue {
  if (choices) {
    const items = choices.map((choice) => ({ name: choice }));
    return named(`value of ${name}`, text, items).name;
  }
  const [min, max] = range;
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new InputError(`${name} must be a whole number from ${min} to ${max}, not ${JSON.stringify(text)}`);
}
