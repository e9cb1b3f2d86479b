import { type Challenge, challenges } from '../../../sims/challenges';
import { formatCase, type SavedCase } from '../../replay/case';
import { stepsOf } from '../../replay/replay';
import { Address } from '../../report/html/browser/address';
import { cells } from '../../report/html/browser/cells';
import { Cursor } from '../../report/html/browser/cursor';
import { fill, h, render } from '../../report/html/browser/dom';
import { finding } from '../../report/html/browser/explanation';
import { heading } from '../../report/html/browser/heading';
import { act } from '../../report/html/browser/keys';
import { offerToSave } from '../../report/html/browser/save';
import { sequence } from '../../report/html/browser/sequence';
import { timeline } from '../../report/html/browser/timeline';
import { addScrollHint } from '../../report/html/browser/wide';
import { judgementOf } from '../../report/html/judgement';
import { runView } from '../../report/html/run-view';
import { badge, type Child, glossary } from '../../report/html/tags';
import { notationIn } from '../../report/notation';
import { judgedCase, type Position, positionOf, undone } from '../position';
import { actorOf, offerList } from './offer-list';
import { hashOf, type Place, placeIn, startOf } from './place';
import { editedCase, setupFields } from './setup-form';

let place: Place;
let position: Position;
let cursor: Cursor;
const address = new Address(() => hashOf(place));

const tabs = h('nav', { class: 'tabs', 'aria-label': 'Challenges' });
const task = h('div', { class: 'task' });
const form = h('form', { class: 'fields', input: () => go(edit, 'edit') });
const setup = h('details', { class: 'panel' }, h('summary', {}, 'Change the model, bug or transactions'), form);
const problem = h('p', { class: 'problem', role: 'alert' });
const outcome = h('div', { class: 'outcome-of-run', role: 'status' });
const offers = h('div', { class: 'offers' });
const views = h('div', { class: 'run' });

const ACTIONS: readonly (readonly [key: string, label: string, action: () => void])[] = [
  ['u', 'Undo', () => go(() => (place.isFinished ? { ...place, isFinished: false } : at(undone(place.played.steps))))],
  ['f', 'Finish and check', () => go(() => ({ ...place, isFinished: true }))],
  ['r', 'Restart', () => go(() => at([]), 'jump')],
  ['d', 'Download the case', download],
];

function at(steps: SavedCase['steps']): Place {
  return { challenge: place.challenge, played: { ...place.played, steps } };
}

/** Shows another place. If there is none such, says why and stays. The browser's Back undoes a jump. */
function go(next: () => Place, how: 'step' | 'jump' | 'edit' | 'address' = 'step'): void {
  const before = place?.played;
  try {
    const wanted = next();
    position = positionOf(wanted.played, wanted.isFinished === true);
    const move = (): void => {
      place = { ...wanted, played: position.played };
    };
    if (how === 'jump' || (how === 'edit' && before.steps.length > 0)) address.jump(move);
    else move();
  } catch (error) {
    const preface = how === 'address' ? 'This address cannot be opened. It may have been cut short or changed: ' : '';
    fill(problem, preface, (error as Error).message);
    // The board still holds the last good run, which is not the one that the form shows.
    board.inert = how === 'edit';
    return;
  }
  fill(problem);
  board.inert = false;
  // Fields stay while they are typed in.
  const keepsFields = how === 'edit' && before.model === place.played.model && before.bug === place.played.bug;
  if (how !== 'step') drawSetup(keepsFields);
  drawRun(how === 'step');
  if (how !== 'address') address.update();
}

function drawSetup(keepsFields: boolean): void {
  const { challenge, played } = place;
  const focused = (document.activeElement as HTMLInputElement | null)?.name;
  const tab = (each: Challenge | undefined, index: number): Child =>
    h(
      'button',
      { name: `tab ${index}`, 'aria-pressed': `${each === challenge}`, click: () => go(() => startOf(each), 'jump') },
      each ? `${index + 1}. ${each.title}` : 'Free play',
    );
  fill(tabs, [...challenges, undefined].map(tab));
  fill(task, challenge && [h('p', {}, challenge.task), h('details', {}, h('summary', {}, 'Hint'), challenge.hint)]);
  if (!keepsFields) fill(form, setupFields(played));
  setup.open = challenge === undefined;
  if (focused) document.getElementsByName(focused)[0]?.focus();
}

function edit(): Place {
  const played = editedCase(form, place.played);
  return { played, isFinished: place.isFinished && played.steps.length > 0 };
}

function drawRun(takesFocus: boolean): void {
  const { run, isOver } = position;
  const view = { ...runView(run), label: '', captions: [] };
  const { verdict, tone } = judgementOf(run);
  const isEmpty = tone === 'pass' && !view.transactions.some(({ outcome }) => outcome === 'committed');
  // The offers go first: removing the one with the focus lays the page out, which is quickest before it has changed.
  fill(
    outcome,
    isOver && [
      challengeResult(),
      h('p', {}, badge(tone), ' ', verdict, isEmpty && ' But no client heard of a commit.'),
    ],
  );
  const take = ({ steps }: Pick<SavedCase, 'steps'>): void => go(() => at([...place.played.steps, ...steps]));
  fill(offers, !isOver && offerList(position.offers, take));
  cursor = new Cursor(
    view.steps.length,
    () => location.hash,
    (move) => move(),
  );
  const found = view.finding && finding(view, view.finding, cursor, verdict);
  if (found) found.append(render(glossary(notationIn(found.textContent))));
  // The diagram is drawn anew for every step, so it draws no more rows than could be seen.
  const rowsOnScreen = Math.ceil(innerHeight / 32);
  const side = h('div', { class: 'side' }, cells(view, cursor), timeline(view, cursor));
  fill(views, found, h('div', { class: 'panels' }, sequence(view, cursor, rowsOnScreen), side));
  views.querySelectorAll('svg').forEach(offerToSave);
  views.querySelectorAll<HTMLElement>('.wide, .scroller').forEach(addScrollHint);
  cursor.go(view.finding?.step ?? cursor.last);
  if (!takesFocus) return;
  // Enter then takes the same transaction one step further.
  const next = [...offers.querySelectorAll<HTMLElement>('.next')];
  const actor = actorOf(place.played.steps);
  (next.find(({ dataset }) => dataset.actor === actor) ?? next[0])?.focus({ preventScroll: true });
  offers.scrollTop = 0;
  // On a phone, the steps on offer and the cells fit the screen only from its top.
  if (isOver || views.querySelector('.cells')!.getBoundingClientRect().bottom > innerHeight) board.scrollIntoView();
}

function challengeResult(): Child {
  const { challenge } = place;
  if (challenge === undefined) return false;
  const { run } = position;
  const miss = challenge.miss({ broken: run.violation?.property, steps: stepsOf(run) });
  return miss === undefined
    ? h('p', { class: 'solved' }, h('b', {}, 'Solved.'), ' ', challenge.lesson)
    : h('p', {}, h('b', {}, 'Not solved.'), ` ${miss} Undo, and try again.`);
}

function download(): void {
  const href = `data:application/json,${encodeURIComponent(formatCase(judgedCase(place.played)))}`;
  h('a', { download: `playground-${place.challenge?.name ?? 'case'}.json`, href }).click();
}

function onKey(event: KeyboardEvent): void {
  const { target } = event;
  if (board.inert || (target as Element).matches('input, select, textarea')) return;
  const buttons = [...offers.querySelectorAll('button')];
  const moveFocus = (by: number) => () => buttons.at((buttons.indexOf(target as never) + by) % buttons.length)?.focus();
  act(event, {
    ...Object.fromEntries(ACTIONS.map(([letter, , action]) => [letter, action])),
    ...(buttons.length > 0 && { arrowdown: moveFocus(1), arrowup: moveFocus(-1) }),
    arrowright: () => cursor.go(cursor.step + 1),
    arrowleft: () => cursor.go(cursor.step - 1),
  });
}

function followAddress(): void {
  go(() => placeIn(location.hash), 'address');
}

function followLink(event: MouseEvent): void {
  const link = (event.target as Element).closest('[data-step]');
  if (link === null) return;
  event.preventDefault();
  cursor.go(Number(link.getAttribute('data-step')));
  views.querySelector('.cells')!.scrollIntoView({ block: 'nearest' });
}

const actions = h(
  'div',
  { class: 'buttons' },
  ACTIONS.map(([key, label, click]) => h('button', { click, 'aria-keyshortcuts': key }, label)),
);
const help = h(
  'p',
  { class: 'note help' },
  `Keys: ↑ ↓ choose, Enter takes the step, ← → look back, U undo, F finish, R restart, D download. The address holds the run, Back undoes a restart, and percolab replay takes the download.`,
);
const board = h('div', { class: 'board' }, h('section', { class: 'panel' }, actions, outcome, offers), views);
document.body.append(
  heading(JSON.parse(document.getElementById('page')!.textContent)),
  h('main', { class: 'playground' }, tabs, task, setup, problem, board, help),
);
views.addEventListener('click', followLink);
addEventListener('keydown', onKey);
form.addEventListener('submit', (event) => event.preventDefault());
addEventListener('popstate', followAddress);
// The first challenge stays if the address is bad.
go(() => startOf(challenges[0]), 'address');
if (location.hash) followAddress();
