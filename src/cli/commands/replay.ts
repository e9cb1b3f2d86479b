import type { Command } from 'commander';
import colors from 'picocolors';
import { replayCase } from '../../project/regress';
import { hasBug } from '../../project/resolve';
import { readCase } from '../../replay/case-file';
import { plural, showRun } from '../../report/failure';
import { describeFailure } from '../failures';
import { conclude, type OutputOptions, withOutputOptions } from '../output';
import { writeCasePage } from '../pages';

interface Options extends OutputOptions {
  readonly withoutBug?: boolean;
}

export function define(command: Command): void {
  withOutputOptions(command)
    .argument('<file>', 'a saved case')
    .option('--without-bug', 'take the same steps on the model as it is')
    .action(run);
}

function run(file: string, options: Options): void {
  const saved = readCase(file);
  const bug = options.withoutBug ? undefined : saved.bug;
  const run = replayCase(file, saved, bug !== undefined && hasBug(saved.model, bug));
  const { violation, skipped = [] } = run;
  if (skipped.length > 0) {
    const first = JSON.stringify(skipped[0]);
    process.stderr.write(`note: skipped ${plural(skipped.length, 'step')} that could not be taken, first ${first}\n`);
  }
  const page = { out: options.out, seed: saved.seed, withoutBug: bug !== saved.bug };
  if (violation && !violation.inconclusive) {
    const { failure, text } = describeFailure(run, file, page);
    conclude(options, { verdict: 'fail', report: failure.report, failures: [failure] }, () => text);
    return;
  }
  const doubt = violation?.message ?? (bug && `This case is stale: it names the bug ${bug}, which no longer shows.`);
  const closing = doubt ? colors.yellow(`INCONCLUSIVE: ${doubt}`) : colors.green('PASS: these steps break nothing.');
  const report = writeCasePage(run, file, { ...page, doubt });
  conclude(
    options,
    { verdict: doubt ? 'inconclusive' : 'pass', report, failures: [] },
    () => `${showRun(run)}\n  To step through it, open ${report}\n\n${closing}`,
  );
}
