import type { DemoResult, Part } from '../../script/demo';
import { type PageRun, runPage } from './run-page';
import type { Passage } from './view';

/** The runs of a demo stand side by side, between what was said before the first of them and all the rest. */
export function demoPage({ name, summary, parts, wentAsTold, conclusion }: DemoResult, command: string): string {
  const runs = parts.filter((part) => part.kind === 'run');
  const firstRun = runs.length > 0 ? parts.indexOf(runs[0]) : parts.length;
  return runPage({
    title: `${name}: ${summary}`,
    verdict: conclusion,
    tone: wentAsTold ? undefined : 'fail',
    command,
    before: passagesOf(parts.slice(0, firstRun)),
    runs: runs.map(pageRunOf),
    after: passagesOf(parts.slice(firstRun)),
  });
}

function passagesOf(parts: readonly Part[]): Passage[] {
  return parts.filter((part) => part.kind !== 'run');
}

function pageRunOf({ label, sections, replayed }: Part & { kind: 'run' }): PageRun {
  const captions = new Map<number, string>();
  for (const { caption, start, entries } of sections) {
    // A caption without steps of its own speaks of the state that the last step left.
    const index = entries.length > 0 ? start : start - 1;
    if (caption !== '') captions.set(index, captions.has(index) ? `${captions.get(index)} ${caption}` : caption);
  }
  return { label, run: replayed, captions };
}
