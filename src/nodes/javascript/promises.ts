import asyncHooks from 'node:async_hooks';
import { promiseHooks } from 'node:v8';
import { isUsers } from '../../support/user-frame';
import { framesWithin, placeOf } from './places';
import { type AnyFunction, current } from './turn';

/** Follows promises, to tell whose work is running and where a transaction waits. */

const OWNER = Symbol('transaction');

type Owned = Promise<unknown> & { [OWNER]?: string | undefined };

/** The transaction whose operation has led to the code that is running, and a count of promise jobs. */
export const work = {
  owner: undefined as string | undefined,
  /** A server may read every request in one loop, so a turn that takes a request is all that request's work. */
  isPinned: false,
  jobs: 0,
};

let isFollowing = false;

/** Needed only where transactions share an instance, and one can wake another. */
export function followOwners(): void {
  if (isFollowing) return;
  isFollowing = true;
  promiseHooks.createHook({
    init(promise: Owned) {
      if (current.turn) promise[OWNER] = work.owner;
    },
    before(promise: Owned) {
      if (current.turn && !work.isPinned) work.owner = promise[OWNER];
      work.jobs++;
    },
  });
}

interface Wait {
  readonly owner: string | undefined;
  /** Most stacks are never read, and an error's is formatted no sooner than that. */
  readonly trace: Error;
}

/** Every `await` and `then` of one instance that has not ended. Taking a stack for each is slow, so this is only for diagnosis. */
export class Waits {
  private readonly waits = new Map<object, Wait>();

  /** Gives what stops it. */
  watch(): () => void {
    const init = (promise: object, awaited: object | undefined): void => {
      if (awaited !== undefined) this.waits.set(promise, { owner: work.owner, trace: new Error() });
    };
    const ended = (promise: object): void => void this.waits.delete(promise);
    return promiseHooks.createHook({ init, before: ended, settled: ended }) as () => void;
  }

  /** An operation waits in each of its nested calls. The deepest says most. */
  of(transaction: string): string | undefined {
    const depth = ({ trace }: Wait): number => framesWithin(trace.stack!).length;
    const waits = [...this.waits.values()]
      .filter((wait) => wait.owner === transaction && depth(wait) > 0)
      .sort((a, b) => depth(b) - depth(a));
    const wait = waits.find(({ trace }) => framesWithin(trace.stack!).some(isUsers)) ?? waits[0];
    return wait && placeOf(wait.trace);
  }
}

/**
 * Node keeps every `AsyncLocalStorage` that has been used, and visits them all for each promise. Each instance's modules
 * make their own, so here they all keep their values in one.
 */
export function shareLocalStorage(): void {
  const shared = new asyncHooks.AsyncLocalStorage<Map<object, unknown>>();
  const { bind, snapshot } = asyncHooks.AsyncLocalStorage;
  class AsyncLocalStorage {
    static bind = bind;
    static snapshot = snapshot;
    readonly #defaultValue: unknown;

    constructor(options?: { defaultValue?: unknown }) {
      this.#defaultValue = options?.defaultValue;
    }

    run(store: unknown, work: AnyFunction, ...args: unknown[]): unknown {
      return shared.run(new Map(shared.getStore()).set(this, store), work, ...args);
    }
    exit(work: AnyFunction, ...args: unknown[]): unknown {
      return this.run(undefined, work, ...args);
    }
    enterWith(store: unknown): void {
      shared.enterWith(new Map(shared.getStore()).set(this, store));
    }
    disable(): void {
      this.enterWith(undefined);
    }
    getStore(): unknown {
      return shared.getStore()?.has(this) ? shared.getStore()!.get(this) : this.#defaultValue;
    }
  }
  // From Node 22 on, this is a getter.
  Object.defineProperty(asyncHooks, 'AsyncLocalStorage', { value: AsyncLocalStorage });
}
