import { catalogue } from '../../../models';
import { LEVELS, type Level } from '../../history/levels';
import type { Setting } from '../../model/settings';
import type { SavedCase } from '../../replay/case';
import { parseCase } from '../../replay/case-file';
import { h } from '../../report/html/browser/dom';
import type { Child } from '../../report/html/tags';
import { named } from '../../support/input-error';
import { showTransaction } from '../../workload/operations';
import { newCase, setupIn } from '../position';

const NO_BUG = 'none';

const linesOf = ({ transactions }: SavedCase): string =>
  transactions.map(({ operations }) => showTransaction(operations)).join('\n');

/** The fields for what is run. */
export function setupFields(shown: SavedCase): Child {
  const { model, settings } = setupIn(shown);
  const field = (name: string, title: string, control: HTMLElement): Child =>
    h('label', { title }, h('small', {}, name), Object.assign(control, { name }));
  const setting = ({ name, summary, choices }: Setting): Child =>
    field(name, summary, choices ? select(choices, settings[name]) : h('input', { value: settings[name], size: 8 }));
  const models = catalogue.map(({ name }) => name);
  const bugs = named('model', shown.model, catalogue).bugs.map(({ name }) => name);
  const locking = model.lockingReads ? '"l a" reads and locks it, ' : '';
  return [
    field('model', 'The protocol', select(models, shown.model)),
    field('bug', 'A mistake planted in the model', select([NO_BUG, ...bugs], shown.bug ?? NO_BUG)),
    field('level', 'What the run is checked against', select(LEVELS, shown.level)),
    field(
      'transactions',
      'One on each line',
      h('textarea', { rows: 3, placeholder: 'one transaction, with no operations' }, linesOf(shown)),
    ),
    h(
      'p',
      { class: 'note' },
      `${model.name}: ${model.summary}. Write one transaction on each line: "r a" reads the key a, "w a" writes it, "d a" deletes it, ${locking}and "s a..c" scans from a to c.`,
    ),
    h('details', {}, h('summary', {}, 'Settings'), h('div', { class: 'fields' }, model.settings?.map(setting))),
  ];
}

function select(options: readonly string[], chosen: string | number): HTMLSelectElement {
  return h(
    'select',
    {},
    options.map((option) => h('option', { selected: option === chosen }, option)),
  );
}

/** The case that the form now asks for, in place of `played`. Throws if what was typed is bad. */
export function editedCase(form: HTMLFormElement, played: SavedCase): SavedCase {
  const given = Object.fromEntries(new FormData(form)) as Record<string, string>;
  const { model, bug, level, transactions, ...settings } = given;
  const lines = transactions.match(/^.*\S.*$/gm) ?? [];
  const isRetyped = transactions.trim() !== linesOf(played).trim();
  if (model !== played.model) {
    const isOwnLevel = level !== setupIn(played).model.promise;
    // A workload's operations cannot be typed, so they are not kept.
    const kept = isRetyped || (played.workload === undefined && lines.length > 0) ? lines : undefined;
    return newCase({ model, level: isOwnLevel ? (level as Level) : undefined }, kept);
  }
  if (bug !== NO_BUG && bug !== played.bug) return caseOfBug(bug);
  const edited = {
    ...played,
    bug: bug === NO_BUG ? undefined : bug,
    level: level as Level,
    settings: { ...played.settings, ...settings },
  };
  if (isRetyped) return newCase(edited, lines);
  // The same steps can be judged at another level.
  return { ...edited, steps: level === played.level ? [] : played.steps };
}

/** Under its saved case's transactions and settings a bug can show. The bundler includes every such file. */
function caseOfBug(bug: string): SavedCase {
  return { ...parseCase(JSON.stringify(require(`../../../sims/saved/${bug}.json`))), steps: [] };
}
