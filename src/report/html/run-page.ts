import type { Step } from '../../kernel/steps';
import type { World } from '../../kernel/world';
import { replay, type TracedRun } from '../../replay/replay';
import type { Setup } from '../../scenario/scenario';
import { documentOf } from './document';
import { runView } from './run-view';
import { StoreRecorder } from './store-recorder';
import type { Passage, RunView, Tone } from './view';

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
  /** May be empty, if there is a `verdict`. */
  readonly runs: readonly PageRun[];
  /** Paragraphs, tables and figures above and below the runs. */
  readonly before?: readonly Passage[] | undefined;
  readonly after?: readonly Passage[] | undefined;
  /** The badge beside a given `verdict`. */
  readonly tone?: Tone | undefined;
}

/** The step-through page of one run, or of several side by side. */
export function runPage({ title, verdict, tone, command, runs, before = [], after = [] }: RunPageOptions): string {
  const shown = runs.map((run) => show(typeof run === 'function' ? { run } : run));
  const judgement = verdict === undefined ? judgementOf(shown[0].traced) : { verdict, tone };
  return documentOf({ kind: 'run', title, ...judgement, command, before, after, runs: shown.map(({ view }) => view) });
}

export function judgementOf({ violation, setup }: TracedRun): { verdict: string; tone: Tone } {
  if (violation) return { verdict: violation.message, tone: violation.inconclusive ? 'inconclusive' : 'fail' };
  return { verdict: `This run keeps ${setup.level} and every other property checked.`, tone: 'pass' };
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
