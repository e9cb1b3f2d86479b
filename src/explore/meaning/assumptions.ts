/**
 * What holds of most models, and lets more steps commute. Each assumption is tested on every step that could break it, at
 * once or when the search is over. The reduced search is sound up to the first such step, so it cannot miss that step.
 * It then starts again without the assumption.
 */
export const ASSUMPTIONS = [
  /** Every transaction is a planned one, so once they have all begun, acknowledgements commute with everything. */
  'only planned transactions',
  /** No other node contradicts a transaction's latest commit timestamp, so its own claim may as well come early. */
  'claims agree',
  /** A server that declares no state never gains any, so requests to it commute with everything. */
  'stateless servers stay so',
  /** Clients with the same transactions behave alike, but for their names and the values that they write. */
  'clients are symmetric',
  /** So do clients whose transactions differ only in the names of the keys. */
  'keys are symmetric',
  /** No invariant reads the history. The checkers ask less of a looser real-time order, and ignore when an abort came. */
  'the strictest order decides',
  /** No invariant reads the history after every step. Every reduction merges or skips some such histories. */
  'no invariant follows the history',
  /** Timestamps put jobs' transactions in real-time order, so that order, which multiplies the states, is not kept. */
  'timestamps order the jobs',
] as const;

export type Assumption = (typeof ASSUMPTIONS)[number];

export class BrokenAssumption extends Error {
  constructor(readonly assumption: Assumption) {
    super(assumption);
  }
}

/** Called when an assumption has turned out false. Ends a search that relies on that assumption. */
export function refute(assumptions: ReadonlySet<Assumption>, assumption: Assumption): void {
  if (assumptions.has(assumption)) throw new BrokenAssumption(assumption);
}
