import { resolveScenario } from '../load/resolve';
import { countMutants, type TriedMutant } from '../report/mutants';
import type { ScenarioSpec } from '../run/scenario';
import { interruption, isInterrupted } from '../support/interruption';
import { FAIL, judge, PASS, unknown } from '../support/verdict';
import { plural } from '../support/words';
import { prepareMutants } from '../sweep/mutation/mutants';
import { sweepMutants, untried } from '../sweep/mutation/mutate';
import { findingsOf } from '../sweep/summary';
import { sweep } from '../sweep/sweep';
import { publishFailure, UnshrunkCases } from './failures';
import type { Io } from './io';
import { specOf } from './scenario';
import { rangeOf, type SeedsRequest } from './seeds';
import { whyInconclusive } from './sweep-verdict';
import { lackOfWrites } from './untested';

/** A timer set for longer than this would go off at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

export interface MutateRequest extends ScenarioSpec, SeedsRequest {
  /** Change only these files. */
  readonly file?: readonly string[];
}

/** The `mutate` command: makes small wrong changes to the model's code, and sweeps each. Survivors do not change the verdict. */
export async function mutate(request: MutateRequest, io: Io) {
  const { jobs = 1, time = LONGEST_TIMER } = request;
  const spec = specOf(request);
  const seeds = rangeOf(request.seeds);
  const count = seeds.last - seeds.first + 1;
  const stop = new AbortController();
  const { signal } = stop;
  setTimeout(() => stop.abort(), Math.min(time, LONGEST_TIMER)).unref();
  interruption.addEventListener('abort', () => stop.abort(), { once: true });

  const scenario = resolveScenario(spec);
  const model = await prepareMutants(spec, request.file);
  const tally = await sweep(spec, { seeds, jobs, time, bail: true });
  const unshrunk = new UnshrunkCases(io);
  const findings = findingsOf(scenario, tally, unshrunk.handling(spec));
  const remarks = [...new Set(whyInconclusive(scenario, tally))];
  if (tally.seeds < count) stop.abort();
  // Mutants would show nothing if the model fails as it is, or never writes.
  const idle = signal.aborted ? [] : lackOfWrites(scenario, tally.committedWriters > 0);
  const obstacles = findings.length > 0 ? [FAIL] : idle.map(unknown);
  const onProgress = (mutants: readonly TriedMutant[]): void => showProgress(mutants, io);
  const options = { seeds, jobs, signal, digest: tally.digest, onProgress };
  const mutants = obstacles.length > 0 ? untried(model) : await sweepMutants(model, options);

  const cause = signal.aborted && !isInterrupted() ? 'time ran out' : 'interrupted';
  const results = obstacles.length > 0 ? obstacles : [PASS, ...whyIncomplete(mutants, cause).map(unknown)];
  const { verdict, reasons, warnings } = judge(results, findings.length > 0 || idle.length === 0 ? remarks : []);
  for (const warning of warnings) if (!reasons.includes(warning)) io.warn(warning);
  const published = findings.map(({ run, seed }) => publishFailure(run, spec, io, seed));
  unshrunk.discard();
  const failures = published.map(({ failure }) => failure);
  const document = { verdict, seeds: count, ...countMutants(mutants), mutants, failures, warnings };
  return { document, reasons, published };
}

function showProgress(mutants: readonly TriedMutant[], io: Io): void {
  const { survived, untried } = countMutants(mutants);
  const done = mutants.length - untried;
  io.progress(`${done} of ${mutants.length} mutants, ${survived} survived`, done / mutants.length);
}

function whyIncomplete(mutants: readonly TriedMutant[], causeOfStop: string): string[] {
  const left = mutants.filter(({ status }) => status === 'untried').length;
  if (left > 0) return [`${causeOfStop} with ${left} of ${plural(mutants.length, 'mutant')} untried`];
  if (mutants.length === 0)
    return ['there is no condition, operator or statement to change; name other code with --file'];
  return mutants.every(({ status }) => status === 'unreached') ? ['no seed reached any mutant'] : [];
}
