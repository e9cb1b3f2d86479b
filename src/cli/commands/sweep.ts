import { availableParallelism } from 'node:os';
import type { Command } from 'commander';
import colors from 'picocolors';
import { resolveScenario } from '../../project/resolve';
import { plural } from '../../report/failure';
import { showTotals } from '../../report/sweep-summary';
import type { SeedRange } from '../../sweep/range';
import { findingsOf, totalsOf } from '../../sweep/summary';
import { sweep } from '../../sweep/sweep';
import type { Tally } from '../../sweep/tally';
import { publishFailure } from '../failures';
import { conclude, type OutputOptions, type Verdict, withOutputOptions } from '../output';
import { Progress } from '../progress';
import { duration, type NamedSpec, specOf, wholeNumber, withScenarioOptions } from '../scenario-options';
import { MAX_JOBS, MAX_SEED, seedRange } from '../seed-options';

const DEFAULT_SEEDS = 1000;

interface Options extends NamedSpec, OutputOptions {
  readonly seeds?: SeedRange;
  readonly jobs: number;
  readonly time?: number;
  readonly bail?: boolean;
  readonly shrink: boolean;
}

export function define(command: Command): void {
  withOutputOptions(withScenarioOptions(command))
    .option(
      '--seeds <N|A..B>',
      `1..N, or A..B with both ends (default: ${DEFAULT_SEEDS}, or no end with --time)`,
      seedRange,
    )
    .option('--jobs <count>', 'worker threads', wholeNumber(1, MAX_JOBS), availableParallelism())
    .option('--time <time>', 'stop after this long, such as 30s, and pass for the seeds covered', duration)
    .option('--bail', 'stop at the lowest failing seed')
    .option('--no-shrink', 'keep failures as they were found')
    .addHelpText('after', '\nExample:\n  percolab sweep --bug commit-skips-lock-check --seeds 500 --bail')
    .action(run);
}

async function run(options: Options): Promise<void> {
  const spec = specOf(options);
  resolveScenario(spec);
  const { jobs, time, bail, seeds = { first: 1, last: time === undefined ? DEFAULT_SEEDS : MAX_SEED } } = options;
  const wanted = seeds.last - seeds.first + 1;
  const progress = new Progress();
  const start = performance.now();
  const onProgress = (tally: Tally): void => {
    const failed = Object.values(tally.causes).reduce((sum, { count }) => sum + count, 0);
    const fraction = Math.max(tally.seeds / wanted, time ? (performance.now() - start) / time : 0);
    progress.show(`${plural(tally.seeds, 'seed')}, ${failed} failed`, fraction);
  };
  // The first Ctrl-C ends the sweep and keeps what it found. A second finds no handler, and ends the program.
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  process.once('SIGINT', interrupt);
  const tally = await sweep(spec, { seeds, jobs, time, bail, onProgress, signal: interruption.signal });
  process.off('SIGINT', interrupt);
  progress.clear();
  const isShort = interruption.signal.aborted && tally.seeds < wanted;
  concludeSweep(spec, tally, options, isShort ? `interrupted after ${plural(tally.seeds, 'seed')}` : undefined);
}

/** Shrinks and saves one failure of each cause, and prints the summary. `shortfall` says why seeds are missing. */
function concludeSweep(
  spec: NamedSpec,
  tally: Tally,
  options: OutputOptions & { shrink: boolean },
  shortfall?: string,
): void {
  const scenario = resolveScenario(spec);
  const totals = totalsOf(scenario, tally);
  const findings = findingsOf(scenario, tally, options.shrink).map((finding) => ({
    ...finding,
    ...publishFailure(finding.run, spec, { out: options.out, seed: finding.seed }),
  }));
  const doubt =
    shortfall ??
    (tally.inconclusive > 0 ? `a checker ran out of budget on ${plural(tally.inconclusive, 'seed')}` : undefined);
  const verdict: Verdict = findings.length > 0 ? 'fail' : doubt ? 'inconclusive' : 'pass';
  const failures = findings.map(({ failure, cause, count }) => ({ ...failure, cause, count }));
  const failed = failures.reduce((sum, { count }) => sum + count, 0);
  const closing = {
    pass: colors.green(
      `PASS: no seed broke ${scenario.level}. Other seeds may; \`percolab explore\` tries every order.`,
    ),
    fail: colors.red(`FAIL: ${failed} of ${plural(tally.seeds, 'seed')}${shortfall ? ` (${shortfall})` : ''}.`),
    inconclusive: colors.yellow(`INCONCLUSIVE: ${doubt}.`),
  }[verdict];
  conclude(options, { verdict, ...totals, failures }, () =>
    [
      showTotals(totals),
      ...findings.map(
        ({ cause, count, text }) =>
          `${colors.bold(`${plural(count, 'seed')} broke ${cause}. The first of them:`)}\n${text}`,
      ),
      closing,
    ].join('\n\n'),
  );
}
