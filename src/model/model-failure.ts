/** Thrown by a model that has found, and can say in full, what is wrong with the code that it stands for. */
export class ModelFailure extends Error {
  constructor(
    readonly property: 'model-error' | 'progress',
    message: string,
    /** Whether each run that shows it takes seconds. */
    readonly isSlow = false,
  ) {
    super(message);
  }
}
