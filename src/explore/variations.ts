import type { Setting, Settings, SettingValue } from '../model/settings';
import { transactionName } from '../run/client';
import { keepsToGroups } from '../run/reach';
import { plainSetup, type Scenario } from '../run/scenario';
import { Random } from '../support/random';
import { mostTransactions } from './small-setups';

const DRAWS = 1_000;
const MOST_DRAWN_VALUES = 6;
/** How many numbers from the start of a setting's range are tried, to see which kinds of transaction they give. */
const FIRST_NUMBERS = 1_000;
const COMBINATIONS = 16;

export function varied(scenario: Scenario, variation: Settings): Scenario {
  const searched = (scenario.model.settings ?? []).flatMap((each) =>
    each.searched === undefined ? [] : [[each.name, each.searched]],
  );
  return { ...scenario, settings: { ...Object.fromEntries(searched), ...scenario.settings, ...variation } };
}

/**
 * What `--vary` tries, as changes to the defaults of the settings that the user has left open: none, then one setting
 * at a time, and then some combinations, drawn as a sweep draws them. `isSwept` keeps to the settings that a sweep varies.
 */
export function variationsOf(scenario: Scenario, isSwept = false): Settings[] {
  const open = (scenario.model.settings ?? []).filter(
    ({ name, searched, isFixed, draw }) =>
      searched === undefined && !isFixed && !Object.hasOwn(scenario.settings, name) && (draw || !isSwept),
  );
  const values = open.map((setting) => otherValues(setting, scenario));
  const singles: Settings[] = [];
  // In turns, so that a setting with many values does not hold up the others.
  for (let turn = 0; values.some(({ length }) => length > turn); turn++) {
    for (const [at, { name }] of open.entries())
      if (turn < values[at].length) singles.push({ [name]: values[at][turn] });
  }
  const combinations = Array.from({ length: COMBINATIONS }, (_, seed) => drawnCombination(open, new Random(seed + 1)));
  const distinct = new Map([{}, ...singles, ...combinations].map((each) => [JSON.stringify(each), each]));
  const { transactions } = scenario;
  return [...distinct.values()].filter(
    (variation, at) =>
      at === 0 || !transactions || keepsToGroups(plainSetup(varied(scenario, variation), transactions)),
  );
}

function drawnCombination(settings: readonly Setting[], random: Random): Settings {
  const drawn = settings.map((setting) => [setting, setting.draw?.(random) ?? setting.default] as const);
  return Object.fromEntries(
    drawn.flatMap(([setting, value]) => (value === setting.default ? [] : [[setting.name, value]])),
  );
}

function otherValues(setting: Setting, scenario: Scenario): SettingValue[] {
  const { choices, draw, default: usual, range: [least, most] = [0, Number.MAX_SAFE_INTEGER] } = setting;
  const isOther = (value: SettingValue): boolean => value !== usual;
  if (choices) return choices.filter(isOther);
  const random = new Random(setting.name);
  const drawn = draw ? [...new Set(Array.from({ length: DRAWS }, () => draw.call(setting, random)))] : [];
  const first = Array.from({ length: Math.min(FIRST_NUMBERS, most - least + 1) }, (_, at) => least + at);
  const byKinds = onePerKinds(setting, [...first, ...drawn], scenario);
  if (byKinds.length > 0) return byKinds;
  if (draw) return drawn.filter(isOther).slice(0, MOST_DRAWN_VALUES);
  const near = [least, Number(usual) - 1, Number(usual) + 1];
  return [...new Set(near)].filter((value) => isOther(value) && value >= least && value <= most);
}

/** Where a setting decides the transactions' kinds, the first value for each other way to hand them out. */
function onePerKinds(setting: Setting, values: readonly SettingValue[], scenario: Scenario): SettingValue[] {
  const { model } = scenario;
  if (model.kindOf === undefined) return [];
  const names = Array.from({ length: mostTransactions(scenario) }, (_, index) => transactionName(index + 1));
  const { settings } = plainSetup(scenario, []);
  const byKinds = new Map<string, SettingValue>();
  for (const value of [setting.default, ...values]) {
    const kinds = JSON.stringify(names.map((name) => model.kindOf!(name, { ...settings, [setting.name]: value })));
    if (!byKinds.has(kinds)) byKinds.set(kinds, value);
  }
  return [...byKinds.values()].slice(1);
}
