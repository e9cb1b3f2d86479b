import type { Track } from '../../explore/deepening';
import { type Findings, joined, WHOLE } from '../../explore/survey';
import type { Searches } from './searches';

/** A track waits for a round in which its share is worth the start of a search. */
const LEAST_SHARE = 500;

/** The states that a track of weight 1 gets in the first round, and the factor from round to round. */
export type Shares = readonly [first: number, growth: number];

export interface Rounds {
  readonly findings: Findings;
  /** The track in which the search ended. */
  readonly last?: Track;
  readonly finished?: ReadonlySet<Track>;
}

/**
 * Gives each track ever more states, so that a large or endless search does not hide a bug in a later one. Shares are
 * counted in states, and so the order is the same on any machine and for any number of jobs.
 */
export async function searchInRounds(
  searches: Searches,
  tracks: readonly Track[],
  [first, growth]: Shares,
  maxStates = Number.POSITIVE_INFINITY,
): Promise<Rounds> {
  let found: Findings | undefined;
  /** Of the first track that met a run which could not be judged. */
  let undecided: Findings | undefined;
  let [last, isOver] = [tracks[0], false];
  const [open, finished] = [new Set(tracks), new Set<Track>()];
  for (let share = first; open.size > 0 && !isOver; share *= growth) {
    const whole = open.size === 1 ? Number.POSITIVE_INFINITY : share;
    const shareOf = ({ weight }: Track): number => Math.floor(whole / weight);
    const queue = [...open].filter((track) => shareOf(track) >= LEAST_SHARE);
    let [handedOut, accepted] = [0, 0];
    await searches.work({
      next() {
        const track = queue[handedOut++];
        if (isOver || track === undefined) return undefined;
        const part = { ...WHOLE, variation: track.variation, faults: track.faults, first: track.next ?? 0 };
        return { part, maxStates: Math.min(shareOf(track), maxStates - (found?.states ?? 0)) };
      },
      accept(findings) {
        const track = queue[accepted++];
        const { limit, states, next, covered = track.covered, complete, failure } = findings;
        // After a limit, the searches under way are still awaited, since only a free thread can run its last checks.
        if (isOver && !failure) return true;
        found = joined(found, findings);
        last = Object.assign(track, { next, covered });
        const isUndecided = limit === 'ticks' || limit === 'checker';
        if (isUndecided) undecided ??= findings;
        if (complete) finished.add(track);
        if (complete || isUndecided) open.delete(track);
        else isOver = limit !== 'states' || states < shareOf(track);
        return !failure;
      },
    });
  }
  const { limit } = isOver ? found! : (undecided ?? found!);
  const reason = undecided && (undecided.reason ?? 'it needs more time to pass than --ticks allows');
  return { findings: { ...found!, limit, reason, complete: finished.size === tracks.length }, last, finished };
}
