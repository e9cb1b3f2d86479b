import { AUDIT_ID } from '../../history/run';
import { isFault } from '../../kernel/steps';
import { transactionName } from '../../run/client';
import { addTo } from '../../support/collections';
import { callWordsOf, isMinor } from '../adapter-story';
import { describeConsequences, type StoryLine, storyOf } from '../story';
import { type Cause, describeEffect } from './effect';
import type { RunIndex } from './run-index';
import type { Selection } from './selection';

/** With so few transactions, as after shrinking, each is taken to have a part. */
export const FEW_TRANSACTIONS = 4;

/** The transactions that may have raced with the blamed: in a long run, those that used one of their keys meanwhile. */
function rivalsOf(index: RunIndex, blamed: readonly string[], until: number): string[] {
  const all = index.run.history.transactions.filter(({ id }) => id !== AUDIT_ID);
  const keys = all.flatMap(({ id, accesses }) =>
    blamed.includes(transactionName(id)) ? accesses.map(({ key }) => key) : [],
  );
  const since = Math.min(...blamed.map((name) => index.milestones(name).begin ?? 0));
  return all.flatMap(({ id, accesses }) => {
    const { begin = until, end = until } = index.milestones(transactionName(id));
    const hasMet = begin < until && end > since && accesses.some(({ key }) => keys.includes(key));
    return hasMet || all.length <= FEW_TRANSACTIONS ? transactionName(id) : [];
  });
}

/**
 * What an adapter keeps in memory is in no row, so there is nothing to work back from. Any wait of the transactions at
 * fault or of their rivals may have a part, and so this adds them, with the calls that led there.
 */
export function addAdapterSteps(index: RunIndex, blamed: readonly string[], selection: Selection): void {
  const { model } = index;
  const chosen = selection.steps();
  const last = chosen.at(-1) ?? index.entries.length;
  const owners = new Set([...blamed, ...rivalsOf(index, blamed, last), ...chosen.map((step) => index.ownerOf(step))]);
  const usesRows = index.entries.some((_, at) => index.keysAt(at + 1).length > 0);
  for (const [at, entry] of index.run.entries.entries()) {
    const step = at + 1;
    // A choice is its node's, and is recorded just before the step that it shapes.
    if (!owners.has(index.ownerOf(entry.step.do === 'choose' ? step + 1 : step))) continue;
    if (step > last && describeConsequences(entry).length === 0) continue;
    if (describeConsequences(entry).length > 0) selection.add(step, usesRows ? 'context' : 'write');
    if (isMinor(entry, model)) continue;
    if (isFault(entry.step)) {
      if (!entry.message || !usesRows) selection.add(step, 'fault');
    } else if (callWordsOf(entry, model)?.isWait) selection.add(step, usesRows ? 'context' : 'write');
    else if (!usesRows || entry.message?.request.type === 'timestamp') selection.add(step, 'context');
  }
}

/** Tells the chosen steps by the lines of the story, where one line stands for all the steps that hand an answer on. */
export function tellAdapterSteps(index: RunIndex, chosen: readonly { step: number; note: string }[]): Cause[] {
  const { model } = index;
  const told = chosen.map(({ step }) => step);
  const lines = storyOf(index.entries, model);
  const firstStep = ({ number }: StoryLine): number => Number.parseInt(number, 10);
  const notes = new Map<StoryLine, string[]>();
  for (const { step, note } of chosen) {
    const line =
      lines.find((each) => each.lastStep === step || firstStep(each) === step) ??
      lines.findLast((each) => firstStep(each) < step && index.ownerOf(firstStep(each)) === index.ownerOf(step));
    if (line) addTo(notes, line, note);
  }
  return lines.flatMap((line) => {
    if (!notes.has(line)) return [];
    // Such a line is there only for how an operation ended.
    const step = isMinor(line.entry, model) && line.consequences.length > 0 ? line.lastStep : firstStep(line);
    const words = callWordsOf(line.entry, model);
    // A write's value is told once, by what it changed.
    const isChange = index.cells.keysChangedAt(step).length > 0;
    return {
      step,
      text: isChange && words?.label ? line.text.replace(words.text, () => words.label!) : line.text,
      consequences: line.consequences,
      effect: isChange ? describeEffect(index, step, told) : '',
      note: [...new Set(notes.get(line))].filter(Boolean).join(' '),
    };
  });
}
