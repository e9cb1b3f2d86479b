import type { StoredRun } from '../../replay/inspect';
import { documentOf } from './document';
import { runView } from './run-view';
import type { Page, RunView } from './view';

export interface PageRun {
  readonly run: StoredRun;
  readonly label?: string | undefined;
  /** Narration, by the index from 0 of the step at which each caption starts. Each stands until the next. -1 is before any step. */
  readonly captions?: ReadonlyMap<number, string>;
}

/** The step-through page of one run, or of several side by side. */
export function runPage(page: Omit<Page, 'runs'> & { readonly runs: readonly PageRun[] }): string {
  return documentOf({ ...page, runs: page.runs.map(show) });
}

function show({ run, label = run.setup.model.name, captions: told = new Map() }: PageRun): RunView {
  const view = runView(run);
  const starts = [...told]
    .map(([index, text]) => ({ step: Math.min(index + 1, view.steps.length), text }))
    .sort((a, b) => a.step - b.step);
  const captions = starts.map(({ step, text }, index) => {
    const next = starts[index + 1]?.step ?? view.lastOwnStep + 1;
    return { step, last: Math.max(step, next - 1), text };
  });
  return { ...view, label, captions };
}
