import { join } from 'node:path';
import { resolveScenario } from '../load/resolve';
import type { FileCoverage } from '../report/coverage';
import type { Scenario } from '../run/scenario';
import { InputError } from '../support/input-error';
import { isInterrupted } from '../support/interruption';
import { plural } from '../support/words';
import { runRange, type SeedRange } from '../sweep/range';
import { type Shard, seedsOfShard } from '../sweep/shards/shards';
import { sweep } from '../sweep/sweep';
import type { Tally } from '../sweep/tally';
import { SAME_ELSEWHERE } from './caveats';
import { instrument } from './coverage';
import { aboutToJudge, sweepEvidence } from './evidence';
import { UnshrunkCases } from './failures';
import { type Io, save } from './io';
import { isNamed, refuseProgram, specOf } from './scenario';
import { DEFAULT_SEEDS, MAX_SEED, randomSeeds } from './seeds';
import { type PublishedSweep, publishSweep } from './sweep-publication';
import { judgeSweep } from './sweep-verdict';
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

/** The `sweep` command. Shards and queues are loaded on demand, so that a plain sweep starts no slower for them. */
export async function sweepSeeds(request: SweepRequest, io: Io): Promise<PublishedSweep> {
  const { shard, time, shrink, requireProbes } = request;
  const spec = specOf(request);
  if (request.queue !== undefined) refuseProgram(spec, '--queue never hands a command to a worker');
  const scenario = resolveScenario(spec);
  const range = rangeOf(request);
  const subject = aboutToJudge(scenario, spec, io);
  const unshrunk = new UnshrunkCases(io);
  const conclude = ({ first }: SeedRange, { tally, shortfall, reached }: Awaited<ReturnType<typeof runSeeds>>) => {
    const outcome = judgeSweep(scenario, tally, {
      ...unshrunk.handling(spec, shrink),
      requireProbes,
      shortfall,
    });
    const ran = { first, last: first + tally.seeds - 1 };
    const evidence = subject && sweepEvidence(subject, [ran], outcome, request);
    return { spec, shownSpec: subject?.spec, tally, outcome, unshrunk, firstSeed: first, evidence, reached };
  };
  if (shard === undefined || !isNamed(spec)) {
    const isRandom = request.seeds === 'random';
    // Said at once as well, for the log of a job that is killed outright.
    if (isRandom) io.tell(`Starting at seed ${range.first}.`);
    const swept = await runSeeds(scenario, range, request, io);
    const again = `To run the same seeds again: --seeds ${range.first}..${range.first + Math.max(0, swept.tally.seeds - 1)}`;
    const note = [request.queue !== undefined && SAME_ELSEWHERE, isRandom && again].filter(Boolean).join('\n');
    return publishSweep({ ...conclude(range, swept), note }, io);
  }
  const { beginResult, resultName, sweepOf } = await import('../sweep/shards/result-file.js');
  const endless = time !== undefined && request.seeds === undefined;
  const heading = beginResult(spec, { range, endless, shard, requireProbes });
  const seeds = seedsOfShard(range, shard);
  const swept = await runSeeds(scenario, seeds, request, io);
  const result = { ...heading, tally: swept.tally };
  const text = `${JSON.stringify(result, null, 2)}\n`;
  const file = save(io, join(io.out, resultName(shard)), () => text, { required: true, subjectOf: sweepOf });
  const part = `shard ${shard.index}/${shard.count}`;
  const note = file && `This is ${part}. Its result, for \`percolab merge\`, is in ${file}`;
  const fields = { result: file, ...result };
  return publishSweep({ ...conclude(seeds, swept), fields, note, part }, io);
}

function rangeOf({ seeds, time, shard }: SweepRequest): SeedRange {
  if (typeof seeds === 'object') return seeds;
  if (typeof seeds === 'number') return { first: 1, last: seeds };
  if (seeds === 'random' && shard)
    throw new InputError(
      'shards would each draw their own --seeds random; give them all one range, such as 5000..9000',
    );
  const { first, last } = seeds === 'random' ? randomSeeds() : DEFAULT_SEEDS;
  return { first, last: time === undefined ? last : MAX_SEED };
}

async function runSeeds(
  scenario: Scenario,
  seeds: SeedRange,
  request: SweepRequest,
  io: Io,
): Promise<{ tally: Tally; shortfall?: string; reached?: FileCoverage[] | undefined }> {
  const { jobs = 1, time, queue } = request;
  // With no size given, the first failure is not kept waiting for the rest.
  const isOpenEnded = [request.seeds, time, request.shard, request.coverage].every((each) => each === undefined);
  const { bail = isOpenEnded } = request;
  const spec = specOf(request);
  if (request.coverage && queue !== undefined)
    throw new InputError('--coverage does not go with --queue; share the seeds out with --shard');
  const instrumented = request.coverage ? instrument(spec) : undefined;
  if (!isNamed(spec)) {
    if (jobs > 1) throw new InputError('sweep: an object cannot go to another thread; name its file, or use one job');
    return { tally: runRange(scenario, seeds, { bail, alsoRerun: seeds.first }) };
  }
  const wanted = seeds.last - seeds.first + 1;
  const start = performance.now();
  const onProgress = (tally: Tally): void => {
    const failed = Object.values(tally.causes).reduce((sum, { count }) => sum + count, 0);
    const fraction = Math.max(tally.seeds / wanted, time ? (performance.now() - start) / time : 0);
    io.progress(`${plural(tally.seeds, 'seed')}, ${failed} failed`, fraction);
    const failures = Object.entries(tally.causes).map(([property, cause]) => ({ property, ...cause }));
    const found = failures.map(({ property, seed }) => `; seed ${seed} broke ${property}`).join('');
    const document = { verdict: failed > 0 ? 'fail' : 'inconclusive', seeds: tally.seeds, failures } as const;
    io.soFar(document, `interrupted after ${plural(tally.seeds, 'seed')}${found}.`);
  };
  const common = { seeds, time, bail, onProgress };
  const tally =
    queue === undefined
      ? await sweep(spec, {
          ...common,
          jobs,
          counted: instrumented && { code: instrumented.code, sizes: instrumented.sizes },
        })
      : await (await import('../sweep/queue/queued-sweep.js')).sweepOnQueue(spec, {
          ...common,
          url: queue,
          onNews: io.tell,
        });
  const reached = instrumented?.coverageOf(tally.coverage ?? [], tally.seeds);
  if (tally.seeds === wanted) return { tally, reached };
  if (isInterrupted()) return { tally, reached, shortfall: `interrupted after ${plural(tally.seeds, 'seed')}` };
  if (tally.seeds > 0) return { tally, reached };
  return {
    tally,
    reached,
    shortfall: `no ${queue === undefined ? 'seed finished' : 'worker finished any seeds'} in time`,
  };
}
