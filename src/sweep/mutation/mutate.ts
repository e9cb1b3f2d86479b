import type { MutantOutcome, TriedMutant } from '../../report/mutants';
import { InputError } from '../../support/input-error';
import { Pool } from '../pool/pool';
import type { SeedRange } from '../range';
import type { Tally } from '../tally';
import type { MutableModel } from './switch';
import type { Baseline, MutantTask } from './trial';

const HEAP_MEGABYTES = 1024;

interface MutationOptions {
  readonly seeds: SeedRange;
  readonly jobs: number;
  /** Once this is aborted, mutants that are not done stay untried. */
  readonly signal: AbortSignal;
  /** What a plain sweep of these seeds gave. */
  readonly digest: Tally['digest'];
  onProgress?(mutants: readonly TriedMutant[]): void;
}

export function untried({ mutants }: MutableModel): TriedMutant[] {
  return mutants.map(({ file, line, column, change }) => ({ file, line, column, change, status: 'untried' }));
}

/** Sweeps each mutant that some seed reaches. */
export async function sweepMutants(model: MutableModel, options: MutationOptions): Promise<TriedMutant[]> {
  const { seeds, jobs, signal, digest, onProgress } = options;
  const results = untried(model);
  const pool = new Pool<MutantTask, Baseline | MutantOutcome>({
    jobs,
    module: require.resolve('./trial'),
    setup: model,
    // A thread would not do: some ways to exhaust memory end the whole process.
    heap: HEAP_MEGABYTES,
    onCrash: () => ({ status: 'killed', property: 'model-error', killedBy: 'crash' }),
    // A promise that a mutant leaves rejected is no mistake of the user's.
    onMistake(message, result) {
      if (result === undefined) throw new InputError(message);
      return result;
    },
    // Work that the watchdog has ended may have left the bench in any state.
    isSpent: (outcome) => 'killedBy' in outcome && outcome.killedBy === 'loop',
  });
  signal.addEventListener('abort', () => void pool.close());
  try {
    const baseline = signal.aborted ? undefined : await pool.run({ seeds });
    if (baseline === undefined || signal.aborted) return results;
    if (!('tally' in baseline) || baseline.tally.stopped || String(baseline.tally.digest) !== String(digest))
      throw new InputError('the model runs differently once it is instrumented, so its mutants would show nothing');
    const record = (index: number, outcome: MutantOutcome): void => {
      results[index] = { ...results[index], ...outcome };
      onProgress?.(results);
    };
    const tasks: MutantTask[] = [];
    for (const [index, mutant] of model.mutants.entries()) {
      if (mutant.id in baseline.hits) tasks.push({ seeds, trial: { index, baseline } });
      else record(index, { status: 'unreached' });
    }
    await pool.work({
      next: () => tasks.shift(),
      done: (outcome, { trial }) => record(trial!.index, outcome as MutantOutcome),
      accept: () => true,
    });
  } catch (thrown) {
    if (!signal.aborted) throw thrown;
  } finally {
    await pool.close();
  }
  return results;
}
