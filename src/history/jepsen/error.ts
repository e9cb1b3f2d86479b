/** A history that cannot be judged, as opposed to one that is judged invalid. */
export class HistoryError extends Error {
  override readonly name = 'HistoryError';

  /** `transactions` are indexes into the history, for a caller that can turn them into lines of a file. */
  constructor(
    message: string,
    readonly transactions: readonly number[] = [],
  ) {
    super(message);
  }
}
