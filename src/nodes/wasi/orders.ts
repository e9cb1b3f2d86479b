import type { Turn } from '../runtime';

/** What a guest's thread is told. It answers with an output for each turn. */
export interface Order {
  /** Given for a new instance, which takes the place of the thread's last: the seed of its random numbers. */
  readonly seed: string | undefined;
  readonly turns: readonly Turn[];
  readonly keepsOutput: boolean;
}
