import { replayCase } from '../load/replay-case';
import { readCase } from '../replay/case-file';
import { judge, unknown } from '../support/verdict';
import { describeFailure, writeCasePage } from './failures';
import type { Io } from './io';
import { type Substitute, substituteIn } from './scenario';
import { reasonOf } from './untested';

export type ReplayRequest = Substitute & { readonly withoutBug?: boolean };

/** The `replay` command. */
export function replayFile(file: string, request: ReplayRequest, io: Io) {
  const saved = readCase(file);
  const model = substituteIn(request);
  const withoutBug = request.withoutBug && saved.bug !== undefined;
  const { status, run, reason: whyStale, warning } = replayCase(file, saved, { model, withoutBug });
  if (warning !== undefined) io.warn(warning);
  const result = status === 'stale' ? unknown(`this case is stale: ${whyStale}`) : run;
  const outcome = judge([result], warning ? [warning] : []);
  const reason = reasonOf(outcome);
  const origin = { model, seed: saved.seed, withoutBug, inconclusiveReason: reason };
  const published = status === 'fail' ? [describeFailure(run, file, io, origin)] : [];
  const report = status === 'fail' ? published[0].failure.report : writeCasePage(run, file, io, origin);
  const failures = published.map(({ failure }) => failure);
  const document = { verdict: outcome.verdict, reason, report, failures, warnings: reason ? [reason] : [] };
  return { ...outcome, document, published, run };
}
