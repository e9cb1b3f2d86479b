import type { Step } from '../../kernel/steps';
import type { World } from '../../kernel/world';
import { replay, type TracedRun } from '../../replay/replay';
import type { Setup } from '../../scenario/scenario';
import { documentOf } from './document';
import { runView } from './run-view';
import { StoreRecorder } from './store-recorder';
import type { RunView, Tone } from './view';

/** Runs with a trace, calling `watch` at the start and after each step, as `replay` does. */
export type Runner = (watch: (world: World) => void) => TracedRun;

interface Telling {
  readonly label?: string | undefined;
  /** Narration, by the index from 0 of the step at which it starts. It stands until the next. -1 is before any step. */
  readonly captions?: ReadonlyMap<number, string> | Readonly<Record<number, string>> | undefined;
}

export type PageRun =
  Runner | (Telling & ({ readonly setup: Setup; readonly steps: readonly Step[] } | { readonly run: Runner }));

export interface RunPageOptions {
  readonly title: string;
  /** A plain sentence. By default, what the checkers say of the first run. */
  readonly verdict?: string | undefined;
  /** What to type to see this again. */
  readonly command: string;
  readonly runs: readonly PageRun[];
}

/** The step-through page of one run, or of several side by side. */
export function runPage({ title, verdict, command, runs }: RunPageOptions): string {
  const shown = runs.map((run) => show(typeof run === 'function' ? { run } : run));
  const { violation, setup } = shown[0].traced;
  const tone: Tone = violation ? (violation.inconclusive ? 'inconclusive' : 'fail') : 'pass';
  return documentOf({
    kind: 'run',
    title,
    tone: verdict === undefined ? tone : undefined,
    verdict: verdict ?? violation?.message ?? `This run keeps ${setup.level} and every other property checked.`,
    command,
    runs: shown.map(({ view }) => view),
  });
}

function show(source: Exclude<PageRun, Runner>): { traced: TracedRun; view: RunView } {
  const recorder = new StoreRecorder();
  const traced =
    'run' in source ? source.run(recorder.watch) : replay(source.setup, source.steps, recorder.watch, recorder.watch);
  const view = runView(traced, recorder);
  const told = source.captions instanceof Map ? [...source.captions] : Object.entries(source.captions ?? {});
  const captions = told
    .map(([index, text]) => ({ step: Math.min(Number(index) + 1, view.steps.length), text }))
    .sort((a, b) => a.step - b.step);
  return { traced, view: { ...view, label: source.label ?? traced.setup.model.name, captions } };
}
