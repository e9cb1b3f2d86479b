import { join } from 'node:path';
import type { Instance, Output, Runtime, Turn } from '../runtime';
import { CodeThread } from '../thread/code-thread';
import type { Binary } from './binary';

/** What a guest's thread is told. The answer is an output for each turn. */
export interface Order {
  /** Given for a new instance, which takes the place of the thread's last: the seed of its random numbers. */
  readonly seed: string | undefined;
  readonly turns: readonly Turn[];
  readonly keepsOutput: boolean;
}

/** A turn outlasts any spin. Some of a caller's options, such as `--input-type`, would keep the thread from starting. */
const OPTIONS = { spins: false, execArgv: [] };

/**
 * @public A guest that waits is in the middle of a call to its host, and cannot be set aside. So each instance has a thread,
 * which blocks there. A thread outlasts its instance, since a thread takes far longer to start.
 */
export function wasiRuntimes(binary: Binary): () => Runtime {
  const spare: CodeThread<Order>[] = [];
  return () => ({
    overlapsOperations: false,
    isSealed: true,
    keepsOutput: false,
    hasEnded: false,
    instantiate(seed: string | undefined): Instance {
      const thread = spare.pop() ?? new CodeThread<Order>(join(__dirname, 'thread.mjs'), { binary }, OPTIONS);
      return {
        take: (turns) => {
          try {
            return thread.give<Output[]>({ seed, turns, keepsOutput: this.keepsOutput });
          } finally {
            seed = undefined;
            this.hasEnded ||= thread.hasEnded;
          }
        },
        close: () => void (thread.hasEnded || spare.push(thread)),
      };
    },
  });
}
