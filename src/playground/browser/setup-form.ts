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
const NOTATION =
  'Write one transaction on each line: "r a" reads the key a, "w a" writes it, "d a" deletes it, "l a" reads and locks it, and "s a..c" scans from a to c.';
const FIRST_TRANSACTIONS = ['w a, w b', 'r a, r b'];

/** Throws if what was typed is bad. */
type Edit = (played: SavedCase, text: string) => SavedCase;

/** The bundler includes every file that this path can stand for. */
function caseOfBug(bug: string): SavedCase {
  return parseCase(JSON.stringify(require(`../../../sims/saved/${bug}.json`)));
}

export function plainCase(model: string = catalogue[0].name): SavedCase {
  return newCase({ model }, FIRST_TRANSACTIONS);
}

/** The fields for what is run. A bug comes with transactions and settings under which it can show. */
export function setupForm(shown: SavedCase, onEdit: (edit: Edit, text: string) => void): Child {
  const { model, settings } = setupIn(shown);
  const field = (name: string, title: string, control: Control, edit: Edit): Child => {
    control.name = name;
    control.addEventListener('change', () => onEdit(edit, control.value));
    return h('label', { title }, h('small', {}, name), control);
  };
  const setting = ({ name, summary, choices }: Setting): Child =>
    field(
      name,
      summary,
      choices ? select(choices, settings[name]) : h('input', { value: settings[name], size: 8 }),
      (played, text) => ({ ...played, settings: { ...played.settings, [name]: text } }),
    );
  const models = catalogue.map(({ name }) => name);
  const bugs = named('model', shown.model, catalogue).bugs.map(({ name }) => name);
  const lines = shown.transactions.map(({ operations }) => showTransaction(operations)).join('\n');
  return [
    field('model', 'The protocol', select(models, shown.model), (_, name) => plainCase(name)),
    field('bug', 'A mistake planted in the model', select([NO_BUG, ...bugs], shown.bug ?? NO_BUG), (played, bug) =>
      bug === NO_BUG ? { ...played, bug: undefined } : caseOfBug(bug),
    ),
    field('level', 'What the run is checked against', select(LEVELS, shown.level), (played, level) => ({
      ...played,
      level: level as Level,
    })),
    field('transactions', 'They apply once you leave the field', h('textarea', { rows: 3 }, lines), (played, text) =>
      newCase(played, text.match(/^.*\S.*$/gm) ?? []),
    ),
    h('p', { class: 'note' }, `${model.name}: ${model.summary}. ${NOTATION}`),
    h('details', {}, h('summary', {}, 'Settings'), h('div', { class: 'fields' }, model.settings?.map(setting))),
  ];
}

type Control = HTMLSelectElement | HTMLInputElement | HTMLTextAreaElement;

function select(options: readonly string[], chosen: string | number): HTMLSelectElement {
  return h(
    'select',
    {},
    options.map((option) => h('option', { selected: option === chosen }, option)),
  );
}
