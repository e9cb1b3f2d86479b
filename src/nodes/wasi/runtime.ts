import { join } from 'node:path';
import type { Instance, Output, Runtime } from '../runtime';
import { CodeThread } from '../thread/code-thread';
import type { Binary } from './binary';
import type { Order } from './orders';

/** A turn outlasts any spin. Some of a caller's options, such as `--input-type`, would keep the thread from starting. */
const OPTIONS = { spins: false, execArgv: [] };

/**
 * @public A guest that waits is in the middle of a call to its host, and cannot be set aside. So each instance has a thread,
 * which blocks there. A thread outlasts its instance, since it takes far longer to start.
 */
export function wasiRuntimes(binary: Binary): () => Runtime {
  const spare: CodeThread<Order>[] = [];
  return () => new WasiRuntime(binary, spare);
}

class WasiRuntime implements Runtime {
  readonly overlapsOperations = false;
  readonly isSealed = true;
  keepsOutput = false;
  hasEnded = false;

  constructor(
    private readonly binary: Binary,
    private readonly spare: CodeThread<Order>[],
  ) {}

  instantiate(given: string): Instance {
    const thread =
      this.spare.pop() ?? new CodeThread<Order>(join(__dirname, 'thread.mjs'), { binary: this.binary }, OPTIONS);
    let seed: string | undefined = given;
    return {
      take: (taken) => {
        const turns = taken.map(({ inputs, clock, isRepeat }) => ({ inputs, clock, isRepeat }));
        try {
          return thread.give<Output[]>({ seed, turns, keepsOutput: this.keepsOutput });
        } finally {
          seed = undefined;
          this.hasEnded ||= thread.hasEnded;
        }
      },
      close: () => void (thread.hasEnded || this.spare.push(thread)),
    };
  }
}
