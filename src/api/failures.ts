import { basename, join, parse, relative } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { hash } from '../load/hash';
import { modelOption, nodeFileOf } from '../load/node-file';
import { storedSpec } from '../load/paths';
import type { GivenScenario } from '../load/resolve';
import { caseOf, formatCase, type SavedCase } from '../replay/case';
import { withStore } from '../replay/inspect';
import type { TracedRun } from '../replay/replay';
import { isStuck } from '../replay/stuck';
import { toldDivergence } from '../report/cause/divergence';
import { toldRound } from '../report/cause/loop';
import { showFailure } from '../report/failure';
import { casePage } from '../report/html/case-page';
import { watchInput } from '../run/watchdog/watchdog';
import { plural, shellWord } from '../support/words';
import type { Handling } from '../sweep/investigate';
import { boundsOf } from './caveats';
import { discard, type Io, save } from './io';
import { isNamed } from './scenario';

export type PublishedFailure = ReturnType<typeof describeFailure> & { readonly savedCase?: string };

interface CaseOrigin {
  readonly seed?: number;
  /** Set if the case names a bug, and the run was made with it off. */
  readonly withoutBug?: boolean;
  /** What the case was run on, in place of the model that it names. */
  readonly model?: GivenScenario['model'];
  /** Why a run without a violation is no pass. */
  readonly inconclusiveReason?: string;
}

/** A name that is safe as a file's, and that differs for different cases. */
export function caseName(saved: SavedCase): string {
  const subject = saved.bug ?? basename(saved.model).replace(/\.\w+$/, '');
  const words = [subject, saved.property, saved.seed === undefined ? undefined : `seed-${saved.seed}`].filter(Boolean);
  const name = words.join('-').replace(/[^\w-]+/g, '_');
  return `${name.slice(0, 120)}-${hash(formatCase(saved), 6)}`;
}

/** A run's case, unless its model or workload has no name. */
function caseFor(run: TracedRun, given: GivenScenario, seed: number | undefined): SavedCase | undefined {
  // The steps hold the faults, so a case does without their profile.
  const spec = typeof given.faults === 'object' ? { ...given, faults: undefined } : given;
  return isNamed(spec) ? caseOf(run, storedSpec(spec), seed) : undefined;
}

/** The cases of failures as they were found, which stay on disk only if the command ends before it has saved better. */
export class UnshrunkCases {
  private readonly failures: { property: string; message: string; seed?: number; case: string }[] = [];

  constructor(private readonly io: Io) {}

  handling(spec: GivenScenario, shrink?: boolean): Handling {
    const keep = (run: TracedRun, seed?: number): void => {
      const saved = this.io.writesFiles && caseFor(run, spec, seed);
      if (!saved) return;
      const path = join(this.io.out, `${caseName(saved)}.unshrunk.json`);
      // Saving the shrunk case will meet any trouble again, and report it.
      if (!save({ ...this.io, warn() {} }, path, () => formatCase(saved))) return;
      const { property, message } = run.violation!;
      this.failures.push({ property, message, seed, case: path });
      const found = this.failures.map((each) => `${each.property} violated. ${each.message} Its case is ${each.case}`);
      const document = { verdict: 'fail', failures: this.failures } as const;
      this.io.soFar(document, `interrupted before the story was told.\n${found.join('\n')}`);
    };
    return { shrink, keep };
  }

  discard(): void {
    for (const failure of this.failures.splice(0)) discard(failure.case);
  }
}

/** Saves a failing run as a case, if it can have one, and describes it. */
export function publishFailure(run: TracedRun, spec: GivenScenario, io: Io, seed?: number): PublishedFailure {
  const saved = caseFor(run, spec, seed);
  if (saved === undefined) return describeFailure(run, undefined, io, { seed });
  const savedCase = formatCase(saved);
  const file = save(io, join(io.out, `${caseName(saved)}.json`), () => savedCase);
  // A program is often built elsewhere, and a case loads nothing from there by itself.
  const model = nodeFileOf(saved.model)?.startsWith('../') ? spec.model : undefined;
  return { ...describeFailure(run, file, io, { seed, model }), savedCase };
}

/** Writes the page of a failing run whose case is in `file` already, and describes it for people and for programs. */
export function describeFailure(run: TracedRun, file: string | undefined, io: Io, origin: CaseOrigin) {
  const { seed } = origin;
  const divergence = watchInput(() => toldDivergence(withStore(run)));
  const report = file && writeCasePage(run, file, io, origin);
  const { property, message, anomaly } = run.violation!;
  const from = seed === undefined ? '' : `, from seed ${seed}`;
  const loop = isStuck(run) ? toldRound(withStore(run)) : undefined;
  // Further rounds of a loop only prove that it is one, and are no part of the story.
  const [transactions, steps] = [run.setup.transactions.length, loop?.last ?? run.entries.length];
  const length = `${plural(steps, 'step')}${loop ? ', ending in a loop' : ''}`;
  /** The story, and how to see it again. */
  const text = (): string =>
    [
      showFailure(withStore(run)),
      ...(run.violation!.loop ? [] : boundsOf(run.basis).map((line) => `  ${line}`)),
      '',
      `  ${plural(transactions, 'transaction')} and ${length}${from}.${file ? ' To see it again:' : ''}`,
      ...(file ? [`  ${replayCommand(file, origin, run.setup.model.program)}`] : []),
      ...(report ? [`  To step through it, open ${report}`] : []),
    ].join('\n');
  /** An item of `failures[]` in every command's JSON. `case` and `report` are missing if they could not be written. */
  const failure = {
    property,
    message,
    anomaly: anomaly?.type,
    divergence,
    case: file,
    report,
    transactions,
    steps,
    seed,
    printed: run.printed?.text || undefined,
  };
  return { failure, run, text };
}

/** For users' tests, which have no terminal, and no command around them to end a loop in their code. */
export function plainStory(run: TracedRun): string {
  return stripVTControlCharacters(watchInput(() => showFailure(withStore(run))));
}

function replayCommand(file: string, { withoutBug, model }: CaseOrigin, program: string | undefined): string {
  const [option, value] =
    program !== undefined ? ['program', program] : typeof model === 'string' ? modelOption(model) : [];
  const subject = option ? [`--${option}`, value!] : [];
  return ['percolab', 'replay', file, ...(withoutBug ? ['--without-bug'] : []), ...subject].map(shellWord).join(' ');
}

/** Writes the page of the case in `file`, and gives its path if it could. */
export function writeCasePage(run: TracedRun, file: string, io: Io, origin: CaseOrigin): string | undefined {
  const { seed, withoutBug, inconclusiveReason } = origin;
  const { dir, name } = parse(file);
  // Cases in different folders may share a name.
  const folder = relative(io.out, dir || '.');
  const mark = folder === '' ? '' : `-${hash(folder, 4)}`;
  const path = join(io.out, `${name.slice(0, 200)}${mark}${withoutBug ? '.without-bug' : ''}.html`);
  // A program's command may hold a secret.
  const command = replayCommand(file, origin, run.setup.model.program && 'COMMAND');
  return save(io, path, () => casePage(withStore(run), { command, seed, inconclusiveReason }));
}
