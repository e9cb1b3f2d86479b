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
import { lackOfWrites, whyInconclusive } from './untested';

/** A timer set for longer than this would go off at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

export interface MutateRequest extends ScenarioSpec, SeedsRequest {
  /** Change only these files. */
  readonly file?: readonly string[];
}

/** The `mutate` command: makes small wrong changes to the model's code, and sweeps each. Survivors do not change the verdict. */
export async function mutate(request: MutateRequest, io: Io) {
  const unshrunk = new UnshrunkCases(io);
  const { verdict, reasons, warnings, seeds, mutants, findings } = await tryMutants(request, io, unshrunk);
  for (const warning of warnings) if (!reasons.includes(warning)) io.warn(warning);
  // If the model fails as it is, no mutant was tried.
  const published = findings.map(({ run, seed }) => publishFailure(run, specOf(request), io, seed));
  unshrunk.discard();
  const failures = published.map(({ failure }) => failure);
  return { document: { verdict, seeds, ...countMutants(mutants), mutants, failures, warnings }, reasons, published };
}

async function tryMutants(request: MutateRequest, io: Io, unshrunk: UnshrunkCases) {
  const { jobs = 1, time = LONGEST_TIMER } = request;
  const seeds = rangeOf(request.seeds);
  const spec = specOf(request);
  const onProgress = (all: readonly TriedMutant[]): void => {
    const { survived, untried } = countMutants(all);
    const done = all.length - untried;
    io.progress(`${done} of ${all.length} mutants, ${survived} survived`, done / all.length);
  };
  const stop = new AbortController();
  const { signal } = stop;
  const timer = setTimeout(() => stop.abort(), Math.min(time, LONGEST_TIMER));
  interruption.addEventListener('abort', () => stop.abort(), { once: true });
  try {
    const scenario = resolveScenario(spec);
    const model = await prepareMutants(spec, request.file);
    const tally = await sweep(spec, { seeds, jobs, time, bail: true });
    const findings = findingsOf(scenario, tally, unshrunk.handling(spec));
    const remarks = [...new Set(whyInconclusive(scenario, tally))];
    const common = { seeds: seeds.last - seeds.first + 1, findings };
    if (findings.length > 0) return { ...common, ...judge([FAIL], remarks), mutants: untried(model) };

    if (tally.seeds < common.seeds) stop.abort();
    const idle = signal.aborted ? [] : lackOfWrites(scenario, tally.committedWriters > 0);
    if (idle.length > 0) return { ...common, ...judge(idle.map(unknown)), mutants: untried(model) };
    const mutants = await sweepMutants(model, { seeds, jobs, signal, digest: tally.digest, onProgress });
    const cause = signal.aborted && !isInterrupted() ? 'time ran out' : 'interrupted';
    return { ...common, ...judge([PASS, ...whyIncomplete(mutants, cause).map(unknown)], remarks), mutants };
  } finally {
    clearTimeout(timer);
  }
}

function whyIncomplete(mutants: readonly TriedMutant[], causeOfStop: string): string[] {
  const left = mutants.filter(({ status }) => status === 'untried').length;
  if (left > 0) return [`${causeOfStop} with ${left} of ${plural(mutants.length, 'mutant')} untried`];
  if (mutants.length === 0)
    return ['there is no condition, operator or statement to change; name other code with --file'];
  return mutants.every(({ status }) => status === 'unreached') ? ['no seed reached any mutant'] : [];
}
