import type { Outcome } from '../history/observed';
import { nameOf } from '../history/run';
import { MICROSECONDS_PER_MILLISECOND } from '../kernel/clocks';
import { Execution } from '../run/execution';
import { watchInput } from '../run/watchdog/watchdog';
import { type Costs, Queueing } from '../simulate/queueing';
import { Random } from '../support/random';
import { type Scene, setupOf } from './scene';

export interface Load extends Costs {
  /** The scene's transactions begin at random moments within this many milliseconds. */
  readonly duration: number;
  /** Sees each transaction end, a job's too. Returning true stops the run. */
  onEnd(
    transaction: { readonly purpose: string | undefined; readonly outcome: Outcome },
    milliseconds: number,
  ): boolean;
}

export interface LoadResult {
  /** When each of the scene's transactions began, in milliseconds. */
  readonly arrivals: readonly number[];
  /** The share of the run for which the busiest server was at work. */
  readonly utilisation: number;
}

/** Times a scene on servers that take time and have queues, without faults or checks. */
export function runUnderLoad(scene: Scene, load: Load): LoadResult {
  return watchInput(() => time(scene, load));
}

function time(scene: Scene, load: Load): LoadResult {
  const execution = new Execution(setupOf(scene));
  const { world, setup } = execution;
  const random = new Random('load');
  const arrivals = new Map(setup.transactions.map(({ id }) => [nameOf(id), random.fraction() * load.duration]));
  const arrivalOf = (name: string): number => (arrivals.get(name) ?? 0) * MICROSECONDS_PER_MILLISECOND;
  const queueing = new Queueing(world, random, load, arrivalOf);
  const purposes = new Map<string, string>();
  let isOver = false;
  execution.onNotice = (notice, time) => {
    if (notice.type === 'purpose') purposes.set(notice.transaction, notice.purpose);
    if (notice.type !== 'outcome') return;
    const ended = { purpose: purposes.get(notice.transaction), outcome: notice.outcome };
    isOver ||= load.onEnd(ended, time / MICROSECONDS_PER_MILLISECOND);
  };
  execution.start();
  while (!isOver && queueing.step());
  const busiest = Math.max(0, ...queueing.work.values());
  return { arrivals: [...arrivals.values()], utilisation: Math.min(1, busiest / world.clocks.now) };
}
