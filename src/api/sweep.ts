import { join } from 'node:path';
import { resolveScenario } from '../load/resolve';
import type { Scenario } from '../run/scenario';
import { InputError } from '../support/input-error';
import { isInterrupted } from '../support/interruption';
import { plural } from '../support/words';
import { runRange, type SeedRange } from '../sweep/range';
import { type Shard, seedsOfShard } from '../sweep/shards/shards';
import { sweep } from '../sweep/sweep';
import type { Tally } from '../sweep/tally';
import { SAME_ELSEWHERE } from './caveats';
import { aboutToJudge } from './evidence';
import { type Io, save } from './io';
import { isNamed, refuseProgram, specOf } from './scenario';
import { progressMeter, rangeOf } from './seeds';
import { type FinishedSweep, type PublishedSweep, publishSweep } from './sweep-publication';
import type { SweepOptions } from './types';

export interface SweepRequest extends SweepOptions {
  /** Stop after this many milliseconds. */
  readonly time?: number;
  readonly shard?: Shard;
  /** Count which branches of the model's code the seeds reach. */
  readonly coverage?: boolean;
  /** The URL of a Redis, through which workers get the seeds. */
  readonly queue?: string;
}

/** The `sweep` command. Shards, queues and coverage are loaded on demand, so that a plain sweep starts no slower. */
export async function sweepSeeds(request: SweepRequest, io: Io): Promise<PublishedSweep> {
  const { shard, time, queue, shrink, requireProbes } = request;
  const spec = specOf(request);
  if (queue !== undefined) refuseProgram(spec, '--queue never hands a command to a worker');
  const scenario = resolveScenario(spec);
  const isRandom = request.seeds === 'random';
  if (isRandom && shard)
    throw new InputError(
      'shards would each draw their own --seeds random; give them all one range, such as 5000..9000',
    );
  const range = rangeOf(request.seeds, time);
  const asked = { spec, scenario, subject: aboutToJudge(scenario, spec, io), shrink, requireProbes };
  if (shard === undefined || !isNamed(spec)) {
    // Said at once as well, for the log of a job that is killed outright.
    if (isRandom) io.tell(`Starting at seed ${range.first}.`);
    const swept = await runSeeds(scenario, range, request, io);
    const again = `To run the same seeds again: --seeds ${range.first}..${Math.max(range.first, swept.ran[0].last)}`;
    const note = [queue !== undefined && SAME_ELSEWHERE, isRandom && again].filter(Boolean).join('\n');
    return publishSweep({ ...asked, ...swept, note }, io);
  }
  const { headingOf, sweepOf } = await import('../sweep/shards/result-file.js');
  const endless = time !== undefined && request.seeds === undefined;
  const heading = { ...headingOf(spec), range, endless, shard, requireProbes };
  const swept = await runSeeds(scenario, seedsOfShard(range, shard), request, io);
  const result = { ...heading, tally: swept.tally };
  const part = { name: `shard ${shard.index}/${shard.count}`, stem: `shard-${shard.index}-of-${shard.count}` };
  const text = `${JSON.stringify(result, null, 2)}\n`;
  const file = save(io, join(io.out, `${part.stem}.json`), () => text, { required: true, subjectOf: sweepOf });
  const note = file && `This is ${part.name}. Its result, for \`percolab merge\`, is in ${file}`;
  return publishSweep({ ...asked, ...swept, fields: { result: file, ...result }, note, part }, io);
}

async function runSeeds(
  scenario: Scenario,
  seeds: SeedRange,
  request: SweepRequest,
  io: Io,
): Promise<Pick<FinishedSweep, 'tally' | 'ran' | 'shortfall' | 'reached'>> {
  const { jobs = 1, time, queue, coverage } = request;
  // With no size given, the first failure is not kept waiting for the rest.
  const { bail = [request.seeds, time, request.shard, coverage].every((each) => each === undefined) } = request;
  const spec = specOf(request);
  const swept = (tally: Tally) => ({ tally, ran: [{ first: seeds.first, last: seeds.first + tally.seeds - 1 }] });
  if (coverage && queue !== undefined)
    throw new InputError('--coverage does not go with --queue; share the seeds out with --shard');
  if (!isNamed(spec)) {
    if (coverage) throw new InputError('coverage needs the source of the model; name its file');
    if (jobs > 1) throw new InputError('sweep: an object cannot go to another thread; name its file, or use one job');
    return swept(runRange(scenario, seeds, { bail, alsoRerun: seeds.first }));
  }
  const model = coverage ? (await import('../sweep/coverage/instrument.js')).instrumentForCoverage(spec) : undefined;
  const shareDone = progressMeter(seeds, time);
  const onProgress = (tally: Tally): void => showProgress(tally, shareDone(tally.seeds), io);
  const options = { seeds, time, bail, jobs, onProgress, counted: model?.counted };
  const tally =
    queue === undefined
      ? await sweep(spec, options)
      : await (await import('../sweep/queue/queued-sweep.js')).sweepOnQueue(spec, queue, options, io.tell);
  const result = { ...swept(tally), reached: model?.coverageOf(tally) };
  if (result.ran[0].last === seeds.last) return result;
  if (isInterrupted()) return { ...result, shortfall: `interrupted after ${plural(tally.seeds, 'seed')}` };
  if (tally.seeds > 0) return result;
  return { ...result, shortfall: `no ${queue === undefined ? 'seed finished' : 'worker finished any seeds'} in time` };
}

function showProgress({ seeds, causes }: Tally, share: number, io: Io): void {
  const failures = Object.entries(causes).map(([property, cause]) => ({ property, ...cause }));
  const failed = failures.reduce((sum, { count }) => sum + count, 0);
  io.progress(`${plural(seeds, 'seed')}, ${failed} failed`, share);
  const found = failures.map(({ property, seed }) => `; seed ${seed} broke ${property}`).join('');
  const document = { verdict: failed > 0 ? 'fail' : 'inconclusive', seeds, failures } as const;
  io.soFar(document, `interrupted after ${plural(seeds, 'seed')}${found}.`);
}
