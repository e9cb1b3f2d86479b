import { isDeepStrictEqual } from 'node:util';
import { showValue } from '../../history/run';
import { messageName } from '../../kernel/steps';
import type { Model } from '../../model/model';
import type { Behaviour, Divergence } from '../../replay/divergence/contrast';
import type { Message, StepEffects } from '../../replay/divergence/observe';
import type { StoredRun } from '../../replay/inspect';
import { type Field, isInRow } from '../../replay/state-watcher';
import type { CellChange } from '../../replay/store-recorder';
import type { RunNotice } from '../../run/journal';
import { describeMessage, describeRequest, plainly, showField } from '../story';
import { changedParts } from './line-parts';

/** Puts into words where a variant left its base. */

/** `failures[].divergence` in JSON. */
export interface ToldDivergence {
  /** The step at which a replaced rule did something that its base would not have, and that led to the failure. */
  readonly step: number;
  readonly rule: string;
  /** Both behaviours, in words. */
  readonly message: string;
}

const MOST_CLAUSES = 3;
const MOST_FIELDS = 4;
const LONGEST_VALUE = 48;

export function toldDivergence({ divergence, setup, entries, auditEntries }: StoredRun): ToldDivergence | undefined {
  if (typeof divergence !== 'object') return undefined;
  const { step, rule } = divergence;
  if (divergence.isBeforeStep)
    return { step, rule, message: `Before step ${step || 1}, \`${rule}\` ${contrasted(divergence, setup.model)}.` };
  const taken = (entries[step - 1] ?? auditEntries[step - 1 - entries.length])?.step;
  const actor = taken && ('by' in taken ? taken.by : 'node' in taken ? taken.node : undefined);
  let subject = actor ? `${actor}'s ` : '';
  if (taken?.do === 'deliver') subject = `on ${messageName(taken)}${taken.key === undefined ? ' request' : ''}, `;
  return { step, rule, message: `At step ${step}, ${subject}\`${rule}\` ${contrasted(divergence, setup.model)}.` };
}

/** What to say of a variant's failure that has no divergence. */
export function whyNoDivergence({ divergence }: StoredRun): string | undefined {
  if (divergence === 'base fails too')
    return 'These steps fail with the base rules too, so no replaced rule is to blame.';
  return divergence === 'too long'
    ? 'This run is too long to search for where it left its base. Shrink it first.'
    : undefined;
}

/** What sets the cause apart, in the fields of the state where they show it. */
export function causeNote(divergence: Divergence, found: readonly Field[], model: Model): string {
  const { step, rule, consequences } = divergence;
  const cause = `The cause: here \`${rule}\` differs from the base rule.`;
  const [left, baseLeft] = stateLeft(divergence, model);
  if (left) return `${cause} It leaves ${left}, and the base rule ${baseLeft}.`;
  const [result, baseResult] = resultsOf(divergence, model);
  const plain = found.filter(({ value }) => value !== undefined && typeof value !== 'object');
  const read = [...new Set(plain.map((use) => showField(use, model)))];
  const given = read.length > 0 && read.length <= MOST_FIELDS ? ` It finds ${read.join(', ')}.` : '';
  if (result && baseResult) return `${cause}${given} It ${result}, and the base rule ${baseResult}.`;
  return `${cause}${given}${consequences[0]?.step === step ? ` ${consequenceNote(consequences[0], model)}` : ''}`.trim();
}

/** What a server did is in the step's own words, but not what a client went on to do. */
export function consequenceNote({ own, base }: Divergence['consequences'][number], model: Model): string {
  const [did, would] = contrastedClauses(own, base, model);
  const instead = would ? `have ${would}` : did && `not have ${did}`;
  if (did && own.step.do !== 'deliver')
    return `Here ${actorOf(own)} ${did}. With the base rule it would ${would ? instead : 'not have'}.`;
  return instead && `With the base rule, ${actorOf(base)} would ${instead}.`;
}

/** The fields that the call left otherwise, by each rule. Cells that differ are told in the model's words. */
function stateLeft({ changes, own, base }: Divergence, model: Model): string[] {
  const isTold = !isDeepStrictEqual(own.effects?.cells, base.effects?.cells);
  const untold = changes.filter((change) => !(isTold && isInRow(change)));
  return [
    untold.map(({ path, value, before }) => showField({ path, value: itemsApart(value, before) }, model)),
    untold.map(({ path, value, before }) => showField({ path, value: itemsApart(before, value) }, model)),
  ].map(listed);
}

/** Of a long list, the items that the other lacks or, if the two differ only in order, those from where they part. */
function itemsApart(list: unknown, other: unknown): unknown {
  if (!Array.isArray(list) || !Array.isArray(other) || Math.max(list.length, other.length) <= MOST_FIELDS) return list;
  const own = list.filter((item) => !other.some((each) => isDeepStrictEqual(each, item)));
  if (own.length > 0 || list.length !== other.length) return ['…', ...own];
  return ['…', ...list.slice(list.findIndex((item, at) => !isDeepStrictEqual(item, other[at])))];
}

/** What only the one side did, what only the other did, and what both did. */
function contrastedClauses(own: StepEffects | undefined, base: StepEffects | undefined, model: Model): string[] {
  const [ownClauses, baseClauses] = [clauses(own, base, model), clauses(base, own, model)];
  const common = ownClauses.filter((clause) => baseClauses.includes(clause));
  return [
    ...[ownClauses, baseClauses].map((all) => all.filter((each) => !common.includes(each))),
    // What a client read and wrote earlier in the step is no part of the rule's work.
    common.filter((clause) => !/^(read|set|found|deleted|started) /.test(clause)),
  ].map(listed);
}

/** The rest of two sentences, of which the first has begun with the rule's name. */
function contrasted(divergence: Divergence, model: Model): string {
  const { step, shownAt, own, base, isProcess } = divergence;
  const [did, would, both] = contrastedClauses(own.effects, base.effects, model);
  const when = shownAt === step ? '' : `at step ${shownAt} `;
  const [actor, baseActor] = [own, base].map(({ effects }) => actorOf(effects));
  const [result, baseResult] = resultsOf(divergence, model);
  if (result || baseResult) {
    const consequence = did && `, so ${when}${actor} ${did}`;
    const baseConsequence = would && `, and ${did ? '' : when}${baseActor} would have ${would}`;
    const first = result ? result + consequence : did || 'went on waiting';
    const second = baseResult ? baseResult.replace(/^threw/, 'thrown') + baseConsequence : would || 'gone on waiting';
    return `${first}. The base rule would have ${second}`;
  }
  const [left, baseLeft] = stateLeft(divergence, model);
  if (left && (when || !(did || would))) return `left ${left}. The base rule would have left ${baseLeft}`;
  if (!did && !would) return 'left a different state from the base rule, in a part that the model does not describe';
  if (when && !did) return `left something out. With the base rule, ${when}${baseActor} would have ${would}`;
  if (when)
    return `did something that shows later: step ${shownAt} ${did}. With the base rule it would ${would ? `have ${would}` : 'not have'}`;
  if (!did)
    return `left something out${both && `: ${actor} only ${both}`}. The base rule would ${both && 'also '}have ${would}`;
  // A process that never waited sent nothing itself.
  if (own.isOverAtOnce && isProcess && would)
    return `returned at once, and ${actor} ${did}. With the base rule, ${baseActor} would have ${would}`;
  return `${did}. The base rule would ${would ? `have ${would}` : both ? `only have ${both}` : 'not have'}`;
}

/** A client goes by the name of its transaction. */
function actorOf(effects: StepEffects | undefined): string {
  return effects && 'by' in effects.step && effects.step.do !== 'deliver' ? effects.step.by : (effects?.node ?? '');
}

function isSentAsAnswer({ ending, effects }: Behaviour): boolean {
  const reply = effects?.answers[0]?.reply;
  return ending !== undefined && 'value' in ending && reply !== undefined && plainly(reply) === plainly(ending.value);
}

/** What each rule returned or threw. Results that go out as the answer are left to the model's words for that. */
function resultsOf({ own, base, isProcess }: Divergence, model: Model): (string | undefined)[] {
  const resultOf = ({ ending }: Behaviour, { ending: other }: Behaviour): string | undefined => {
    if (ending === undefined) return undefined;
    if ('error' in ending) return `threw ${ending.error}`;
    const promptly = isProcess && other === undefined ? ' without waiting' : '';
    if (ending.value === undefined) return `returned${promptly || ' nothing'}`;
    return `returned ${apartFrom(ending.value, other && 'value' in other ? other.value : undefined, model)}${promptly}`;
  };
  return isSentAsAnswer(own) && isSentAsAnswer(base) ? [] : [resultOf(own, base), resultOf(base, own)];
}

/** The value or, of two objects, only the fields in which they differ. */
function apartFrom(value: unknown, other: unknown, model: Model): string {
  const show = (data: unknown): string => plainly(data, model.notation?.number);
  const isRecord = (data: unknown): data is Record<string, unknown> =>
    typeof data === 'object' && data !== null && !Array.isArray(data);
  const part =
    isRecord(value) && isRecord(other) && !('tag' in value)
      ? Object.fromEntries(Object.entries(value).filter(([name, field]) => !isDeepStrictEqual(field, other[name])))
      : value;
  const cut = (text: string): string =>
    text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE).replace(/([,;]) [^,;]*$/, '$1 ')}…` : text;
  const join = (items: readonly unknown[]): string => items.map(show).join(items.some(isRecord) ? '; ' : ', ');
  // A cut at the end could drop the very items in which two lists differ.
  if (Array.isArray(value))
    return `[${cut(join(join(value).length > LONGEST_VALUE ? (itemsApart(value, other) as unknown[]) : value))}]`;
  const text = cut(show(part) || show(value));
  return typeof value === 'string' || isRecord(value) ? `"${text}"` : text;
}

/** What one side did in the step, in the past tense. Where the model's words hide how the other differs, its fields say. */
function clauses(effects: StepEffects | undefined, other: StepEffects | undefined, model: Model): string[] {
  if (effects === undefined) return [];
  const { cells, answers, notices, sent, pauses } = effects;
  const isShared = (cell: CellChange): boolean => other?.cells.some((each) => isDeepStrictEqual(each, cell)) === true;
  // Beside a row or an answer that differs, a server's line about itself is only noise.
  const isLineTold = other && isDeepStrictEqual([cells, answers], [other.cells, other.answers]);
  const line = isLineTold && changedParts(other.line ?? '', effects.line ?? '').after;
  return [
    ...cellClauses(cells.filter(isShared)),
    ...cellClauses(cells.filter((cell) => !isShared(cell))),
    ...answers.map((answer) => answerClause(answer, effects, other, model)),
    ...notices.map(noticeClause),
    ...sent.map((message) => sendClause(message, other, model)),
    pauses ? 'waited' : '',
    line ? `left "${line}" in the server's state` : '',
  ].filter(Boolean);
}

function cellClauses(cells: readonly CellChange[]): string[] {
  return [...new Set(cells.map(({ key }) => key))].flatMap((key) =>
    [false, true].flatMap((isAdded) => {
      const changed = cells.filter((cell) => cell.key === key && cell.isAdded === isAdded);
      const texts = listed(changed.map(({ column, text }) => `${column} "${text}"`));
      return texts ? (isAdded ? `added ${texts} to ${key}` : `removed ${texts} from ${key}`) : [];
    }),
  );
}

function answerClause(answer: Message, effects: StepEffects, other: StepEffects | undefined, model: Model): string {
  const counterpart = other?.answers.find(({ request }) => isDeepStrictEqual(request, answer.request));
  if (answer.reply === undefined) {
    if (counterpart === undefined || isDeepStrictEqual(counterpart, answer)) return '';
    return answer.isHeld ? 'held its answer back' : 'answered with no value';
  }
  const words = describeMessage(answer, model).reply;
  const isHidden =
    counterpart && !isDeepStrictEqual(counterpart, answer) && describeMessage(counterpart, model).reply === words;
  const isAsked = effects.step.do === 'deliver' && answer === effects.answers[0];
  const whom = isAsked ? '' : `${answer.by}'s ${describeRequest(answer)} with `;
  return `answered ${whom}${isHidden ? apartFrom(answer.reply, counterpart.reply, model) : `"${words}"`}`;
}

function sendClause(message: Message, other: StepEffects | undefined, model: Model): string {
  const { to, request } = message;
  const counterpart = other?.sent.find((each) => describeRequest(each) === describeRequest(message) && each.to === to);
  const words = describeMessage(message, model).request;
  const isHidden =
    counterpart && !isDeepStrictEqual(counterpart, message) && describeMessage(counterpart, model).request === words;
  const details = isHidden ? apartFrom(request, counterpart.request, model) : words;
  const isRouted = other?.sent.some((each) => isDeepStrictEqual(each.request, request) && each.to !== to);
  const name = request.key === undefined ? `the ${request.type} request` : describeRequest(message);
  return `sent ${name}${details && ` (${details})`}${request.key === undefined || isRouted ? ` to ${to}` : ''}`;
}

function noticeClause(notice: RunNotice): string {
  if (notice.type === 'outcome') return `reported "${notice.outcome}"`;
  if (notice.type === 'start-ts') return `started at ${notice.startTs}`;
  if (notice.type === 'commit-ts') return `set the commit timestamp to ${notice.commitTs}`;
  if (notice.type !== 'access') return '';
  const { kind, key, value } = notice.access;
  if (value === null) return kind === 'read' ? `found no ${key}` : `deleted ${key}`;
  return `${kind === 'read' ? 'read' : 'set'} ${key} = ${showValue(value)}`;
}

function listed(parts: readonly string[]): string {
  const told = parts.map((part, index) => (parts[index - 1]?.startsWith('sent ') ? part.replace(/^sent /, '') : part));
  if (told.length > MOST_CLAUSES) return `${told.slice(0, MOST_CLAUSES).join(', ')} and more`;
  return told.length <= 1 ? (told[0] ?? '') : `${told.slice(0, -1).join(', ')} and ${told.at(-1)}`;
}
