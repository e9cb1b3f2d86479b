/**
 * Things that most models never do, and that let more steps commute. Each is tested on every step that could break
 * it, at once or when the search is over. The first such step is also in the reduced search, which then starts again
 * without the assumption.
 */
export const ASSUMPTIONS = [
  /** Every transaction is a planned one, so once they have all begun, acknowledgements commute with everything. */
  'only planned transactions',
  /** Others' claims about a commit timestamp agree with the last, so a transaction's own may as well come early. */
  'claims agree',
  /** A server that declares no state never gains any, so requests to it commute with everything. */
  'stateless servers stay so',
  /** Clients with the same transactions behave alike, but for their names and the values that they write. */
  'clients are symmetric',
  /** So do clients whose transactions differ only in the names of the keys. */
  'keys are symmetric',
  /** No invariant sees the history. The checkers ask no more of a looser real-time order, nor when an abort came. */
  'the strictest order decides',
  /** No invariant looks at the history after every step. Every reduction merges or skips some of those. */
  'no invariant follows the history',
  /** Timestamps put jobs' transactions in real-time order, so that order, which multiplies the states, is not kept. */
  'timestamps order the jobs',
  /** Likewise for the calls to commit, in a model that promises to keep their order. */
  'timestamps order the commits',
] as const;

export type Assumption = (typeof ASSUMPTIONS)[number];

export class BrokenAssumption extends Error {
  constructor(readonly assumption: Assumption) {
    super(assumption);
  }
}
