import type { Remark } from '../../kernel/notices';
import { isFault } from '../../kernel/steps';
import type { TraceEntry } from '../../kernel/trace';
import { BEYOND_A_TEAR } from '../../nodes/disk/changes';
import { isMinor } from '../adapter-story';
import { describeConsequences } from '../story';
import type { RunIndex } from './run-index';
import type { Selection } from './selection';

export function remarksOf({ notices }: TraceEntry): Remark[] {
  return notices.filter((notice): notice is Remark => notice.type === 'remark');
}

/**
 * A machine's memory cannot be seen, so there is nothing to work back from but what it wrote and said. This adds what each
 * crash lost, with the step that wrote it and any answer that did not wait for a sync, and then the servers' other work.
 */
export function addMachineSteps(index: RunIndex, shownAt: number | undefined, selection: Selection): void {
  const exits = index.steps((entry) => remarksOf(entry).some(({ kind }) => kind === 'exit'));
  // If a node exits at every start, its first three exits are enough to show.
  const last =
    (index.run.violation?.property === 'progress' && exits[2]) || Math.max(shownAt ?? 0, index.run.entries.length);
  const entries = index.entries.slice(0, last);
  const isRequest = (step: number): boolean => index.wordsAt(step)?.isInClient === false;
  const stepsOn = (node: string, from: number, to: number, test: (remark: Remark) => boolean): number[] =>
    index.steps((entry, step) => entry.node === node && step >= from && step <= to && remarksOf(entry).some(test));
  for (const [at, entry] of entries.entries()) {
    const step = at + 1;
    const remarks = remarksOf(entry);
    for (const { change } of remarks.filter(({ kind }) => kind === 'loss')) {
      const [written] = stepsOn(entry.node, 0, step, (remark) => remark.kind !== 'loss' && remark.change === change);
      selection.add(step, 'cause');
      if (written === undefined) {
        selection.add(step, 'cause', 'The set-up had made this change, before the run, and it was never synced.');
        continue;
      }
      selection.add(written, 'cause', `This change is still unsynced at the crash of step ${step}.`);
      const [sent] = stepsOn(entry.node, written, step, ({ kind }) => kind === 'send');
      // An answer to a later request may have nothing to do with the change.
      if (sent === written || (sent && index.ownerOf(sent) === index.ownerOf(written) && !isRequest(sent)))
        selection.add(sent, 'cause', 'This message leaves with that change still unsynced.');
    }
    if (remarks.some(({ text }) => text.includes(BEYOND_A_TEAR)))
      selection.add(step, 'cause', 'The torn bytes are still in the file, before this write.');
    const isWork = remarks.some(({ kind }) => kind !== 'print');
    if (isFault(entry.step) || entry.step.do === 'restart')
      selection.add(step, entry.step.do === 'skew' ? 'context' : 'violation');
    else if (index.run.servers.includes(entry.node) && !isMinor(entry, index.model)) {
      const hasKey = entry.message?.request.key !== undefined;
      if (isWork || isRequest(step)) selection.add(step, isRequest(step) && !hasKey ? 'timestamp' : 'write');
    } else if (describeConsequences(entry).length > remarks.length) selection.add(step, 'decision');
  }
}
