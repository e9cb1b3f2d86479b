import type { FaultBudget } from '../explore/meaning/budget';
import type { Completed, Survey } from '../explore/survey';
import { varied } from '../explore/variations';
import type { Settings, SettingValue } from '../model/settings';
import { plainSetup, type Scenario } from '../run/scenario';
import { lookUp } from '../support/by-name';
import { addTo } from '../support/collections';
import { plural } from '../support/words';
import { showTransaction } from '../workload/operations';
import { notationLine } from './terminal';

const MOST_LISTED = 8;

/** What a search that found nothing has covered. */
export function showSurvey(
  scenario: Scenario,
  result: Survey,
  settings: Settings,
  { crashes, drops, duplicates }: FaultBudget,
): string[] {
  const { clocks, complete, setups, last, unreachableProbes, variations, completed } = result;
  const assignments = Object.entries(settings).map((setting) => setting.join('='));
  const lines = completed
    ? showCompleted(completed)
    : [
        `Faults:    any order and any expiry, and at most: crashes ${crashes}, drops ${drops}, duplicates ${duplicates}`,
      ];
  if (assignments.length > 0) lines.push(`Settings:  ${assignments.join(' ')}`);
  if (clocks) lines.push(showClocks(clocks));
  if (variations) lines.push(...showVariations(variations));
  if (!scenario.transactions && !completed) {
    const unfinished = last.transactions.map(({ operations }) => `'${showTransaction(operations)}'`).join(', ');
    lines.push(`Finished:  ${plural(setups, 'setup')}${complete ? '' : `, and stopped in ${unfinished}`}`);
    lines.push(...notationLine(lines.at(-1)!));
  }
  if (unreachableProbes.length > 0)
    lines.push('Probes that no run within these bounds reaches:', ...unreachableProbes.map((probe) => `  ${probe}`));
  return lines;
}

function showClocks({ bound, ticks }: NonNullable<Survey['clocks']>): string {
  return bound === undefined
    ? `Timers:    fire when nothing else can happen, and sooner at most: ticks ${ticks}`
    : `Clocks:    each right, or off by ${bound} ms either way; time passes for waits, and at most: ticks ${ticks}`;
}

export function showVariation(variation: Settings): string {
  const changes = Object.entries(variation).map((setting) => `--set ${setting.join('=')}`);
  return changes.join(' ') || 'no setting varied';
}

export function showFaults({ crashes, drops, duplicates }: FaultBudget): string {
  const allowed = Object.entries({ crashes, drops, duplicates }).filter(([, count]) => count > 0);
  return allowed.map((option) => `--${option.join(' ')}`).join(' ') || 'no fault';
}

export function showBounds(bounds: NonNullable<Survey['stoppedIn']>): string {
  return `${showFaults(bounds)} and ${showVariation(bounds.variation)}`;
}

/** Variations are many, so each row names the first and counts the others. */
function showCompleted(completed: readonly Completed[]): string[] {
  const width = Math.max(...completed.map((row) => showFaults(row).length));
  const bySize = new Map<string, string[]>();
  for (const row of completed) {
    const [first, ...others] = row.variations.toSorted((a, b) => Object.keys(a).length - Object.keys(b).length);
    const named = Object.keys(first).length > 1 ? 'a combination of settings' : showVariation(first);
    const more = others.length > 0 ? `, and ${plural(others.length, 'other variation')}` : '';
    addTo(bySize, row.workloads, `    ${showFaults(row).padEnd(width)}  ${named}${more}`);
  }
  const heading = completed.length > 0 ? 'any order and any expiry, within each of these bounds' : 'nothing';
  return [`Completed: ${heading}`, ...[...bySize].flatMap(([size, rows]) => [`  ${size}`, ...rows])];
}

function showVariations({ all, unfinished, last }: NonNullable<Survey['variations']>): string[] {
  const values = new Map<string, SettingValue[]>();
  const singles = all.map(Object.entries).filter(({ length }) => length === 1);
  for (const [[name, value]] of singles) addTo(values, name, value);
  const listed = Array.from(values, ([name, each]) =>
    each.length > MOST_LISTED ? `${name} (${plural(each.length, 'value')})` : `${name}=${each.join(',')}`,
  );
  const combinations = all.length - singles.length - 1;
  const more = combinations > 0 ? `; and ${plural(combinations, 'drawn combination')}` : '';
  const tried =
    listed.length > 0 ? `one at a time, ${listed.join(' ')}${more}` : 'nothing, for no setting is left open';
  const left = `${unfinished.length} of ${plural(all.length, 'variation')}; it stopped with ${showVariation(last)}`;
  return [`Varied:    ${tried}`, ...(unfinished.length > 0 ? [`Left:      ${left}`] : [])];
}

/** Each setting's value or, if the search tried several, those. `ignored` are the ones that change nothing. */
export function settingsOf(
  scenario: Scenario,
  { last, variations, completed }: Survey,
  ignored: readonly string[],
): Settings {
  const { transactions, settings: fixed } = scenario;
  const usual = variations || completed ? plainSetup(varied(scenario, {}), []).settings : last.settings;
  const finished = variations?.all.filter((each) => !variations.unfinished.includes(each) || each === variations.last);
  const valuesOf = (name: string): SettingValue => {
    const values = [...new Set([usual[name], ...(finished ?? []).flatMap((each) => lookUp(each, name) ?? [])])];
    return values.length > 1 ? values.join(',') : values[0];
  };
  const settings = {
    ...Object.fromEntries(Object.keys(usual).map((name) => [name, valuesOf(name)])),
    tablets: transactions ? last.settings.tablets : 'one-for-each-key',
    initial: transactions ? 'absent' : 'absent,present',
    ...fixed,
  };
  // Each completed bound says for itself how its keys start.
  const omitted = completed && !transactions && fixed.initial === undefined ? [...ignored, 'initial'] : ignored;
  return Object.fromEntries(Object.entries(settings).filter(([name]) => !omitted.includes(name)));
}
