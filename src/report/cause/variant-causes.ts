import { isDecision } from '../../kernel/steps';
import type { Divergence } from '../../replay/divergence/contrast';
import { isInRow, overlap } from '../../replay/state-watcher';
import { causeNote, consequenceNote, toldDivergence, whyNoDivergence } from './divergence';
import type { RunIndex } from './run-index';
import type { Selection } from './selection';
import { addSources, rowsAt } from './sources';
import { serverFaults } from './work-back';

const MOST_CARRIERS = 3;

/** Adds the step at which a variant left its base, with what led there and what came of it. Gives that step in words. */
export function addDivergence(
  index: RunIndex,
  shownAt: number | undefined,
  selection: Selection,
): { readonly step?: number; readonly sentence: string } | undefined {
  const { divergence } = index.run;
  if (typeof divergence !== 'object') {
    const sentence = whyNoDivergence(index.run);
    return sentence === undefined ? undefined : { sentence };
  }
  const { step } = divergence;
  const sentence = toldDivergence(index.run)!.message;
  // The model may fail before it has taken any step.
  if (!index.entry(step)) return { sentence };
  // A row is told by its cells, and a field that no step has written has no part.
  const found = divergence.uses.filter((use) => !isInRow(use) && index.sourceOf(step, use.path));
  selection.add(step, 'cause', causeNote(divergence, found, index.model));
  addStateMet(index, divergence, selection);
  addConsequences(index, divergence, shownAt ?? index.entries.length, selection);
  return { step, sentence };
}

function addStateMet(index: RunIndex, { step, uses }: Divergence, selection: Selection): void {
  const { node, message } = index.entry(step);
  for (let at = step - 1; at > 0 && isDecision(index.entry(at).step); at--) selection.add(at, 'fault');
  selection.add(serverFaults(index, message?.to ?? node, 0, step).at(-1), 'fault');
  addSources(index, step, 'consequence', selection, uses);
  // A client's rule acts on an answer, and a server's may be given copies of its rows.
  const served = index.deliveryOf(step) ?? step;
  if (!index.issuesTimestamps(served)) selection.add(served, 'context');
  addSources(index, served, 'decision', selection, rowsAt(index, served));
  if (uses.length === 0) addSources(index, served, 'context', selection);
  const sentAt = index.sentAt(step) ?? step;
  const isOvertaken = selection.steps().some((at) => at > sentAt && at < step && index.entry(at).node === node);
  if (isOvertaken && served === step) selection.add(step, 'cause', `Its request set out at step ${sentAt}.`);
}

/** The steps that went otherwise before the failure showed, and those that carried a wrong field on to them. */
function addConsequences(
  index: RunIndex,
  { step, changes, consequences }: Divergence,
  shownAt: number,
  selection: Selection,
): void {
  const told = consequences.filter((each, at) => at === 0 || each.step <= shownAt);
  for (const each of told) {
    if (each.step > step) selection.add(each.step, 'consequence', consequenceNote(each, index.model));
    const [request] = index.steps(({ step: taken }, at) => taken.do === 'deliver' && index.sentAt(at) === each.step);
    if (each.own.step.do !== 'deliver' && request && !index.issuesTimestamps(request))
      selection.add(request, 'decision');
  }
  const carriers = index.steps(
    ({ node }, at) =>
      at > step &&
      at < (told.at(-1)?.step ?? 0) &&
      node === index.entry(step).node &&
      index.writesAt(at).some((write) => changes.some(({ path }) => overlap(path, write.path))),
  );
  for (const at of carriers.slice(-MOST_CARRIERS)) selection.add(at, 'consequence');
}
