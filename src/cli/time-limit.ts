import { endingBy } from '../support/interruption';
import { warn } from './output';

/** A sweep spends all of `--time` on seeds, so shrinking gets more: this share of that time, and at least so long. */
const OVERTIME = { share: 0.1, leastMilliseconds: 2000 };

/** Keeps to `--time` after a search too, while what it has found is shrunk. */
export async function keepingTime<Result extends { readonly document: { readonly verdict: string } }>(
  { time = Number.POSITIVE_INFINITY, shrink }: { readonly time?: number; readonly shrink?: boolean },
  search: () => Promise<Result>,
): Promise<Result> {
  const until = Date.now() + time + Math.max(time * OVERTIME.share, OVERTIME.leastMilliseconds);
  const result = await endingBy(until, search);
  if (result.document.verdict === 'fail' && shrink !== false && Date.now() > until)
    warn(
      'time ran out (--time), so a failure may not be fully shrunk; `percolab run` with the same options and its --seed has no limit',
    );
  return result;
}
