import type { Exploration, ExploreOptions as SearchOptions } from '../explore/explore';
import { grouped, plural } from '../support/words';
import type { Io } from './io';
import type { ExploreOptions } from './types';

const MEGABYTE = 2 ** 20;

export interface ExploreRequest extends ExploreOptions {
  /** In megabytes. */
  readonly maxMemory?: number;
}

export function limitsOf({ maxStates, maxMemory, time }: ExploreRequest, io: Io): SearchOptions {
  const rounded = (amount: number): string => grouped(Math.round(amount));
  return {
    maxStates,
    maxMilliseconds: time,
    maxBytes: maxMemory && maxMemory * MEGABYTE,
    onProgress: ({ states, statesPerSecond, queue, depth, bytes }) =>
      io.progress(
        `${plural(states, 'state')}, ${rounded(statesPerSecond)} a second, ${rounded(queue)} queued, ${depth > 0 ? `${plural(depth, 'move')} deep, ` : ''}${rounded(bytes / MEGABYTE)} MB`,
      ),
  };
}

export function shortfallOf(
  result: Pick<Exploration, 'limit' | 'states' | 'depth'> & Partial<Pick<Exploration, 'widest' | 'reason'>>,
): string {
  const { limit, states, depth, widest, reason } = result;
  const cause = {
    states: 'reached the limit on states (--max-states)',
    time: 'ran out of time (--time)',
    interruption: 'was interrupted',
    memory: 'reached the limit on memory (--max-memory)',
    ticks: 'met a run that needs more time to pass than it allows (--ticks)',
    checker: `met a run that could not be judged (${reason})`,
  }[limit!];
  const field = widest?.field ? `, above all in ${widest.field}` : '';
  const spread = widest
    ? `. The part of the state with the most values was ${widest.part}: ${grouped(widest.values)}${field}`
    : '';
  return `the search ${cause} after ${plural(states, 'state')}. It had found nothing wrong${depth > 0 || widest ? `, and was ${plural(depth, 'move')} deep where it stopped` : ''}${spread}`;
}
