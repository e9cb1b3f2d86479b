import { join } from 'node:path';
import { nodeModel } from '../load/node-file';
import { resolveScenario } from '../load/resolve';
import { comparisonPage } from '../report/comparison';
import type { ScenarioSpec } from '../run/scenario';
import { InputError } from '../support/input-error';
import { isInterrupted } from '../support/interruption';
import { mistakeIn } from '../support/mistakes';
import { FAIL, judge, PASS, unknown } from '../support/verdict';
import { plural } from '../support/words';
import { COST_SAMPLE, evaluate } from '../sweep/compare/compare';
import { type Contender, parseContender } from '../sweep/compare/contenders';
import { effectiveSpec, sweptSettings } from '../sweep/evidence';
import type { SweepOptions } from '../sweep/sweep';
import { caveatsOfSeeds } from './caveats';
import { publishFailure, UnshrunkCases } from './failures';
import { type Io, save } from './io';
import { commandFor, specOf } from './scenario';
import { progressMeter, rangeOf, type SeedsRequest } from './seeds';
import { whyInconclusive } from './sweep-verdict';
import { reasonOf } from './untested';

export interface CompareRequest extends ScenarioSpec, SeedsRequest {
  /** Files of Maelstrom nodes, and commands, each of which is one more contender. */
  readonly nodes?: readonly string[];
  readonly programs?: readonly string[];
}

/** The `compare` command: runs the same seeds on each contender. */
export async function compare(names: readonly string[], options: CompareRequest, io: Io) {
  const contenders = names.map((name) => parseContender(name, specOf(options)));
  const { nodes = [], programs = [] } = options;
  for (const node of nodes) contenders.push({ name: node, spec: specOf({ ...options, model: nodeModel(node) }) });
  for (const [at, program] of programs.entries()) {
    // A command may hold a secret, so no page shows one.
    const name = programs.length > 1 ? `program ${at + 1}` : 'program';
    contenders.push({ name, spec: specOf({ ...options, program }) });
  }
  if (contenders.length < 2)
    throw new InputError('name two or more contenders, as in: compare percolator ./variant.ts');
  const scenarios = contenders.map(({ spec }) => resolveScenario(spec));
  const { jobs, faults } = options;
  const time = options.time && options.time / contenders.length;
  const seeds = rangeOf(options.seeds, time);
  const wanted = seeds.last - seeds.first + 1;
  const results: Awaited<ReturnType<typeof runContender>>[] = [];
  const leftOut: string[] = [];
  for (const contender of contenders) {
    if (isInterrupted() && results.length > 0) break;
    const shareDone = progressMeter(seeds, time);
    const onProgress: SweepOptions['onProgress'] = (tally) =>
      io.progress(contender.name, (results.length + shareDone(tally.seeds)) / contenders.length);
    try {
      results.push(await runContender(contender, { seeds, jobs, time, onProgress }, io));
    } catch (thrown) {
      const message = results.some(({ published }) => published.length > 0) ? mistakeIn(thrown) : undefined;
      if (message === undefined) throw thrown;
      leftOut.push(`${contender.name} was left out: ${message}`);
    }
  }

  const summaries = results.map(({ summary }) => summary);
  const warnings = [...results.flatMap(({ reasons }) => reasons), ...leftOut];
  if (isInterrupted()) warnings.push('the comparison was interrupted');
  // A contender that fails stops early. The others have all passed as many seeds as the slowest of them.
  const passing = summaries.filter(({ verdict }) => verdict !== 'fail');
  const most = Math.max(...summaries.map((each) => each.seeds));
  const count = time ? Math.min(most, ...passing.map((each) => each.seeds)) : wanted;
  const { verdict } = judge([...summaries, ...warnings.map(unknown)]);
  const broken = summaries.filter((each) => !passing.includes(each)).map(({ name }) => name);
  const reason = reasonOf({ reasons: warnings }) ?? '';
  const sentence = {
    pass: `No contender broke its level in ${plural(count, 'seed')}. Other seeds may.`,
    fail: `A seed broke ${broken.join(', ')}. ${reason}`.trim(),
    inconclusive: reason,
  }[verdict];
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

async function runContender({ name, spec }: Contender, options: SweepOptions, io: Io) {
  const unshrunk = new UnshrunkCases(io);
  const { scenario, tally, reason, failures, figures } = await evaluate(spec, options, (each) =>
    unshrunk.handling(each),
  );
  const published = failures.map(({ run, spec, seed }) => publishFailure(run, spec, io, seed));
  unshrunk.discard();
  const reasons = whyInconclusive(scenario, tally);
  if (reason !== undefined && tally.inconclusive === 0) reasons.push(`while its costs were measured, ${reason}`);
  if (isInterrupted() || tally.seeds === 0) reasons.push(`only ${plural(tally.seeds, 'seed')} ran`);
  const summary = {
    name,
    verdict: judge([failures.length > 0 ? FAIL : PASS, ...reasons.map(unknown)]).verdict,
    level: scenario.level,
    settings: sweptSettings(scenario),
    caveats: caveatsOfSeeds(scenario, tally.basis),
    seeds: tally.seeds,
    ...figures,
  };
  return { summary, reasons: reasons.map((each) => `in ${name}, ${each}`), published };
}
