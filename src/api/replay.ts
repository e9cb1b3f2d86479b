import { modelIn } from '../load/node-file';
import { type CaseOptions, replayCase } from '../load/replay-case';
import { PROGRAM, resolveModel } from '../load/resolve';
import { readCase } from '../replay/case-file';
import { judge, unknown } from '../support/verdict';
import { describeFailure, writeCasePage } from './failures';
import type { Io } from './io';
import { reasonOf } from './untested';

export interface ReplayRequest extends CaseOptions {
  readonly node?: string | undefined;
  /** A command, in place of `model`. */
  readonly program?: string | undefined;
}

/** The `replay` command. */
export function replayFile(file: string, request: ReplayRequest, io: Io) {
  const saved = readCase(file);
  const { program } = request;
  const options = {
    ...request,
    model: program === undefined ? modelIn(request) : resolveModel(PROGRAM, undefined, program),
  };
  const { status, run, reason, warning } = replayCase(file, saved, options);
  if (warning !== undefined) io.warn(warning);
  const outcome = judge(
    [status === 'stale' ? unknown(`this case is stale: ${reason}`) : run],
    warning ? [warning] : [],
  );
  const inconclusiveReason = reasonOf(outcome);
  const origin = {
    model: options.model,
    seed: saved.seed,
    withoutBug: options.withoutBug && saved.bug !== undefined,
    inconclusiveReason,
  };
  const published = status === 'fail' ? [describeFailure(run, file, io, origin)] : [];
  const report = status === 'fail' ? published[0].failure.report : writeCasePage(run, file, io, origin);
  const failures = published.map(({ failure }) => failure);
  const document = {
    verdict: outcome.verdict,
    reason: inconclusiveReason,
    report,
    failures,
    warnings: inconclusiveReason ? [inconclusiveReason] : [],
  };
  return { ...outcome, document, published, run };
}
