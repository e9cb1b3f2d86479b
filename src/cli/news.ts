/** What passes between the thread that runs a command and the one that listens for signals and prints. */

export const EXIT_STATUS = { pass: 0, fail: 1, badInput: 2, inconclusive: 3 } as const;

export interface Terminal {
  /** Set if standard error is a terminal. */
  readonly columns: number | undefined;
  /** Whether standard output is one. */
  readonly isOutput: boolean;
}

export interface News {
  readonly output?: string | Uint8Array;
  readonly error?: string | Uint8Array;
  readonly wantsInput?: boolean;
  /** The report, should the command be cut off. */
  readonly soFar?: { readonly report: string; readonly isJson: boolean; readonly status: number };
  /** One more of that report's files. */
  readonly fileSoFar?: string | undefined;
  /** After a signal: that the command has to tidy up, however long that takes. */
  readonly hasDuties?: boolean;
  /** The command is over. */
  readonly status?: number;
  /** Whether the watchdog has ended it. */
  readonly hasHung?: boolean;
}
