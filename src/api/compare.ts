import { join } from 'node:path';
import { capitalised } from '../check/violation';
import { nodeModel } from '../load/node-file';
import { resolveScenario } from '../load/resolve';
import { type ContenderResult, comparisonPage } from '../report/comparison';
import type { ScenarioSpec } from '../run/scenario';
import { InputError } from '../support/input-error';
import { isInterrupted } from '../support/interruption';
import { mistakeIn } from '../support/mistakes';
import { FAIL, judge, PASS, sentenceOf, unknown, type Verdict } from '../support/verdict';
import { plural } from '../support/words';
import { COST_SAMPLE, evaluate } from '../sweep/compare/compare';
import { type Contender, parseContender } from '../sweep/compare/contenders';
import { commandFor, effectiveSpec, sweptSettings } from '../sweep/evidence';
import type { SweepOptions } from '../sweep/sweep';
import { caveatsOfSeeds } from './caveats';
import { publishFailure, UnshrunkCases } from './failures';
import { type Io, save } from './io';
import { specOf } from './scenario';
import { DEFAULT_SEEDS, MAX_SEED, type SeedsRequest } from './seeds';
import { whyInconclusive } from './sweep-verdict';

export type CompareRequest = ScenarioSpec &
  SeedsRequest & {
    /** Milliseconds, which the contenders share for their verdicts. */
    readonly time?: number;
    /** Files of Maelstrom nodes, each of which is one more contender. */
    readonly nodes?: readonly string[];
    /** Commands, each of which is one more contender. */
    readonly programs?: readonly string[];
  };

/** The `compare` command: runs the same seeds on each contender. */
export async function compare(names: readonly string[], options: CompareRequest, io: Io) {
  const contenders = names.map((name) => parseContender(name, specOf(options)));
  const { nodes = [], programs = [] } = options;
  for (const node of nodes) contenders.push({ name: node, spec: specOf({ ...options, model: nodeModel(node) }) });
  // A command may hold a secret, so no page shows one.
  for (const [at, program] of programs.entries()) {
    contenders.push({
      name: programs.length > 1 ? `program ${at + 1}` : 'program',
      spec: specOf({ ...options, program }),
    });
  }
  if (contenders.length < 2)
    throw new InputError('name two or more contenders, as in: compare percolator ./variant.ts');
  const scenarios = contenders.map(({ spec }) => resolveScenario(spec));
  const { jobs, faults } = options;
  const time = options.time && options.time / contenders.length;
  const seeds = options.seeds ?? (time ? { first: 1, last: MAX_SEED } : DEFAULT_SEEDS);
  const wanted = seeds.last - seeds.first + 1;
  const results: Awaited<ReturnType<typeof runContender>>[] = [];
  const leftOut: string[] = [];
  for (const contender of contenders) {
    if (isInterrupted() && results.length > 0) break;
    const start = performance.now();
    const onProgress: SweepOptions['onProgress'] = (tally) => {
      const share = Math.max(tally.seeds / wanted, time ? Math.min(1, (performance.now() - start) / time) : 0);
      io.progress(contender.name, (results.length + share) / contenders.length);
    };
    try {
      results.push(await runContender(contender, { seeds, jobs, time, onProgress }, io));
    } catch (thrown) {
      const message = results.some(({ published }) => published.length > 0) ? mistakeIn(thrown) : undefined;
      if (message === undefined) throw thrown;
      leftOut.push(`${contender.name} was left out: ${message}`);
    }
  }

  const summaries = results.map(({ summary }) => summary);
  const warnings = [
    ...results.flatMap(({ reasons }) => reasons),
    ...leftOut,
    ...(isInterrupted() ? ['the comparison was interrupted'] : []),
  ];
  // One that fails stops early. The others have all passed as many seeds as the slowest of them.
  const passing = summaries.filter(({ verdict }) => verdict !== 'fail');
  const most = Math.max(...summaries.map((each) => each.seeds));
  const count = time ? Math.min(most, ...passing.map((each) => each.seeds)) : wanted;
  const { verdict, sentence } = overall(summaries, warnings, count);
  const method = `Verdicts are under ${faults ?? [...new Set(scenarios.map((each) => each.faults.name))].join(' or ')} faults, and costs under ${faults ?? 'none'}. Changes are from ${summaries[0].name}.`;
  const failed = results.flatMap(({ summary: { name }, published }) => published.map((each) => ({ name, ...each })));
  const notes = failed.map(
    ({ name, failure }) =>
      `${name} breaks ${failure.property}: ${failure.message}${failure.divergence ? ` ${failure.divergence.message}` : ''}${failure.case ? ` See ${failure.case}.` : ''}`,
  );
  const again = `--seeds ${seeds.first}..${seeds.first + Math.min(wanted, Math.max(most, COST_SAMPLE.seeds)) - 1}`;
  const command = commandFor(
    ['compare', ...names, ...nodes.flatMap((node) => ['--node', node])],
    { ...effectiveSpec(scenarios, specOf(options)), model: undefined },
    [...programs.map(() => '--program COMMAND'), again],
  );
  const heading = { verdict: sentence, tone: verdict, command };
  const report = save(io, join(io.out, 'compare.html'), () => comparisonPage(summaries, heading, [method, ...notes]));
  const failures = failed.map(({ name, failure }) => ({ contender: name, ...failure }));
  const document = { verdict, seeds: count, contenders: summaries, failures, report, warnings };
  return { document, failed, method, sentence };
}

async function runContender(contender: Contender, options: SweepOptions, io: Io) {
  const unshrunk = new UnshrunkCases(io);
  const evaluation = await evaluate(contender.spec, options, (spec) => unshrunk.handling(spec));
  const { tally, reason, costs, probesPerCommit, contention, failures } = evaluation;
  const published = failures.map(({ run, spec, seed }) => publishFailure(run, spec, io, seed));
  unshrunk.discard();
  const scenario = resolveScenario(contender.spec);
  const reasons = whyInconclusive(scenario, tally);
  if (reason !== undefined && tally.inconclusive === 0) reasons.push(`while its costs were measured, ${reason}`);
  if (isInterrupted() || tally.seeds === 0) reasons.push(`only ${plural(tally.seeds, 'seed')} ran`);
  return {
    summary: {
      name: contender.name,
      verdict: judge([failures.length > 0 ? FAIL : PASS, ...reasons.map(unknown)]).verdict,
      level: scenario.level,
      settings: sweptSettings(scenario),
      caveats: caveatsOfSeeds(scenario, tally.basis),
      seeds: tally.seeds,
      ...costs,
      probesPerCommit,
      contention,
    },
    reasons: reasons.map((each) => `in ${contender.name}, ${each}`),
    published,
  };
}

function overall(
  summaries: readonly ContenderResult[],
  reasons: readonly string[],
  seeds: number,
): { verdict: Verdict; sentence: string } {
  const broken = summaries.flatMap(({ name, verdict }) => (verdict === 'fail' ? [name] : [])).join(', ');
  const reason = reasons.length > 0 ? capitalised(sentenceOf(reasons)) : '';
  const { verdict } = judge([...summaries, ...reasons.map(unknown)]);
  const sentence = {
    pass: `No contender broke its level in ${plural(seeds, 'seed')}. Other seeds may.`,
    fail: `A seed broke ${broken}. ${reason}`.trim(),
    inconclusive: reason,
  }[verdict];
  return { verdict, sentence };
}
