import { stripVTControlCharacters } from 'node:util';
import colors from 'picocolors';
import { capitalised } from '../check/violation';
import { AUDIT_ID, isClosingTransaction, nameOf, type RunHistory, showValue, type Value } from '../history/run';
import { isFault } from '../kernel/steps';
import type { StoredRun } from '../replay/inspect';
import type { TracedRun } from '../replay/replay';
import { isStuck } from '../replay/stuck';
import { plural } from '../support/words';
import { showTransaction } from '../workload/operations';
import { ownAnomaly } from './cause/edges';
import { type Explanation, explain } from './cause/explain';
import { describeRound, toldRound } from './cause/loop';
import { RunIndex } from './cause/run-index';
import { describeAccess, type StoryLine, storyOf } from './story';
import { linesOf, notationLine } from './terminal';

/** After the steps that led to a failure, a longer story than this is left to the page. */
const MAX_UNFOLDED_LINES = 40;
/** If no steps can be picked out, a long story is cut to its end. */
const MAX_FAILURE_LINES = 150;
const MAX_PRINTED_LINES = 60;

export function showLine({ number, entry, text, consequences }: Omit<StoryLine, 'lastStep'>, width: number): string {
  const told = isFault(entry.step) ? colors.yellow(`! ${text}`) : `  ${text}`;
  return `  ${colors.dim(`${number.padStart(width)}.`)} ${told}${colors.cyan(consequences.map((each) => `  => ${each}`).join(''))}`;
}

function lastOf(lines: string[], most: number): string[] {
  return lines.length <= most
    ? lines
    : [`  (${plural(lines.length - most, 'earlier line')} left out)`, ...lines.slice(-most)];
}

/** The closing job meets no faults and no rivals, so each of its transactions takes one line, not a line a step. */
function closingLines({ transactions }: RunHistory): string[] {
  return transactions
    .filter(({ id }) => isClosingTransaction(id))
    .map(({ id, purpose, accesses, outcome }) => {
      const did = accesses.map(describeAccess).join(', ');
      return `  Then ${nameOf(id)}${purpose ? `, ${purpose},` : ''} ${did}: ${outcome}.`;
    });
}

/** A stuck run's last loop is told once, or it would crowd out the steps that led to it. */
function storyLines(run: TracedRun): string[] {
  const loop = isStuck(run) ? toldRound(run) : undefined;
  const width = 2 * String(run.entries.length).length + 1;
  const lines = storyOf(run.entries.slice(0, loop?.last), run.setup.model).map((line) => showLine(line, width));
  return loop ? [...lines, `  ${describeRound(loop)}`] : lines;
}

/** At most `most` keys with their values, and always the key at fault. */
function showCells(cells: readonly (readonly [string, Value | null])[], most: number, atFault?: string): string {
  const shown = cells.filter(([key], at) => at < most || key === atFault);
  const rest = shown.length < cells.length ? [`and ${cells.length - shown.length} more`] : [];
  return [...shown.map(([key, value]) => `${key} = ${showValue(value)}`), ...rest].join(', ');
}

function withNotation(text: string): string {
  return [text, ...notationLine(text)].join('\n\n');
}

export function showRun(run: TracedRun, most: number = Number.POSITIVE_INFINITY): string {
  return withNotation(wholeRun(run, most));
}

/** The transactions, the steps as a numbered story, and what the audit read. */
function wholeRun(run: TracedRun, most: number): string {
  const { setup, history } = run;
  const cells = (pairs: Iterable<readonly [string, Value | null]>) => showCells([...pairs], most, run.violation?.key);
  const audit = history.transactions.findLast(({ id }) => id === AUDIT_ID);
  const audited = (audit?.accesses ?? []).filter(({ key, value }) => value !== null || setup.keys.includes(key));
  const settings = (setup.model.settings ?? []).filter((setting) => setup.settings[setting.name] !== setting.default);
  const listed = setup.transactions.map(
    ({ id, operations }) => `  ${nameOf(id)}: ${showTransaction(operations) || 'no operations'}`,
  );
  // The audit's steps are not told, yet its timestamp may be the very one at fault.
  const isAuditAtFault = audit?.startTs !== undefined && audit.startTs === history.regression?.issued;
  return linesOf(
    settings.length > 0 && `  With ${settings.map(({ name }) => `${name}=${setup.settings[name]}`).join(', ')}`,
    setup.initial.size > 0 && `  At the start: ${cells(setup.initial)}`,
    lastOf(listed, most),
    '',
    lastOf(storyLines(run), most),
    lastOf(closingLines(history), most),
    isAuditAtFault && `  Then the audit takes timestamp ${audit.startTs}.`,
    !!audit?.accesses.length && `  Then the audit reads ${cells(audited.map(({ key, value }) => [key, value]))}.`,
  );
}

export function showViolation({ violation }: Pick<TracedRun, 'violation'>): string {
  const { property, message, anomaly } = violation!;
  const headline = `${colors.red(colors.bold(`${property} violated.`))} ${message}`;
  if (!anomaly) return headline;
  if (!ownAnomaly(violation!)) return `${headline}\n  Elsewhere in the run, clients saw ${anomaly.type}.`;
  const edges = anomaly.edges.map(({ sentence }) => `    ${capitalised(sentence)}`);
  return linesOf(headline, `  What clients saw is ${anomaly.type}${edges.length > 0 ? ':' : '.'}`, edges);
}

/** The last lines that an adapter's code printed in a run, if it printed any. */
export function printedIn({ printed }: TracedRun): { heading: string; lines: string[] } | undefined {
  if (!printed?.text.trim()) return undefined;
  const lines = lastOf(stripVTControlCharacters(printed.text).trimEnd().split('\n'), MAX_PRINTED_LINES);
  return { heading: `${printed.source} in this run`, lines };
}

function showPrinted(run: TracedRun): string {
  const printed = printedIn(run);
  return printed ? `\n\n  ${printed.heading}:${printed.lines.map((line) => `\n    ${line}`).join('')}` : '';
}

function showCauses(index: RunIndex, { waits, causes, loop }: Explanation): string {
  const width = String(causes.at(-1)!.step).length;
  const lines = causes.flatMap(({ step, text, consequences, effect, note }) => {
    const remark = [effect && colors.dim(effect), note && colors.bold(note)].filter(Boolean).join(' ');
    const line = showLine({ number: String(step), entry: index.entry(step), text, consequences }, width);
    return remark ? [line, `${' '.repeat(width + 8)}${remark}`] : [line];
  });
  const why = waits.map((sentence) => `  ${sentence}`);
  return linesOf(
    why,
    why.length > 0 && '',
    colors.bold('  The steps that led to it:'),
    lines,
    loop && `  ${describeRound(loop)}`,
  );
}

/** The violation, where a variant left its base, the few steps that led to it, and then the whole run if that is short. */
export function showFailure(run: StoredRun): string {
  const index = new RunIndex(run);
  const explanation = explain(index, run.violation!);
  const opening = [showViolation(run), ...(explanation.lead ? [`  ${colors.bold(explanation.lead.sentence)}`] : [])];
  const hasCauses = explanation.causes.some(({ step }) => step !== explanation.lead?.step || explanation.flaw);
  const most = hasCauses ? MAX_UNFOLDED_LINES : MAX_FAILURE_LINES;
  const isFolded = hasCauses && storyLines(run).length > most;
  const rest = isFolded
    ? '  The rest of the run is folded away. Its page has every step.'
    : `${hasCauses ? `${colors.bold('  The whole run:')}\n` : ''}${wholeRun(run, most)}`;
  const isAllTold = hasCauses && run.setup.transactions.length + run.entries.length === 0;
  const text = [...opening, ...(hasCauses ? [showCauses(index, explanation)] : []), ...(isAllTold ? [] : [rest])].join(
    '\n\n',
  );
  return withNotation(text) + showPrinted(run);
}
