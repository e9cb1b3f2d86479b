import { AsyncResource } from 'node:async_hooks';
import { type Invocation, OPTIONAL_OPERATIONS } from '../runtime';
import type { AdapterStore, AdapterTransaction } from '../types';
import { placeOf } from './places';
import { work } from './promises';
import { current, type RunningProcess, showThrown } from './turn';

/** V8 gives a stack overflow no class or code of its own, so it is known as a `RangeError` from at least this deep. */
const OVERFLOW_FRAMES = 200;
Error.stackTraceLimit = OVERFLOW_FRAMES;

/** Calls the store that one process has opened, and its transactions, and reports how each call ends. */
export class Operations {
  private readonly transactions = new Map<string, AdapterTransaction>();
  /** Each transaction has a caller of its own, in whose context an `enterWith` stays. */
  private readonly contexts = new Map<string, AsyncResource>();
  private store: AdapterStore | undefined;
  private opening: Promise<void> | undefined;

  constructor(
    private readonly process: RunningProcess,
    private readonly open: () => Promise<AdapterStore>,
  ) {}

  /** For an adapter that is started again, when no client has asked for that. */
  reopen(): Promise<void> {
    this.opening = this.open().then(
      (store) => void this.resultOf({ method: 'open', transaction: '', args: [] }, store),
    );
    return this.opening;
  }

  invoke(invocation: Invocation): void {
    const { transaction, method } = invocation;
    const { process } = this;
    work.owner = transaction;
    const fail = (thrown: unknown): void => {
      if (!process.isAlive) return;
      if (isMistake(thrown)) current.turn?.fail(`${transaction}'s ${method}() threw`, thrown);
      else current.turn?.output.done.push({ transaction, error: showThrown(thrown), at: placeOf(thrown) });
    };
    const end = (result: unknown): void => {
      if (!process.isAlive) return;
      try {
        current.turn?.output.done.push({ transaction, result: this.resultOf(invocation, result) });
      } catch (thrown) {
        fail(thrown);
      }
    };
    try {
      (this.contexts.get(transaction) ?? new AsyncResource('operation')).runInAsyncScope(() => {
        Promise.resolve(this.apply(invocation)).then(end, fail);
        if (method === 'commit' || method === 'abort') this.contexts.delete(transaction);
        else this.contexts.set(transaction, new AsyncResource('operation'));
      });
    } catch (thrown) {
      Promise.reject(thrown).catch(fail);
    }
  }

  private apply({ method, transaction: name, args }: Invocation): unknown {
    if (method === 'open') return this.open();
    if (method === 'begin') return this.store ? this.store.begin() : this.opening!.then(() => this.store!.begin());
    const transaction = this.transactions.get(name);
    if (transaction === undefined) throw new Error('the transaction was lost in a restart');
    if (method === 'commit' || method === 'abort') this.transactions.delete(name);
    return Reflect.apply(transaction[method]!, transaction, args);
  }

  /** Keeps what is the code's own, and gives what is plain data. */
  private resultOf({ method, transaction }: Invocation, result: unknown): unknown {
    switch (method) {
      case 'open':
        this.store = withFunctions(result, ['begin']);
        return undefined;
      case 'begin': {
        const begun = withFunctions<AdapterTransaction>(result, ['get', 'set', 'commit', 'abort']);
        this.transactions.set(transaction, begun);
        return OPTIONAL_OPERATIONS.filter((name) => typeof begun[name] === 'function');
      }
      case 'scan':
        return plain(Symbol.iterator in Object(result) ? [...(result as Iterable<unknown>)] : result);
      case 'get':
      case 'commit':
        return typeof result === 'string' ? result : plain(result);
      default:
        return undefined;
    }
  }
}

function plain(result: unknown): unknown {
  return result === undefined ? undefined : JSON.parse(JSON.stringify(result) ?? '"a function"');
}

function withFunctions<Shape>(result: unknown, names: readonly string[]): Shape {
  const missing = names.find((name) => typeof Object(result)[name] !== 'function');
  if (missing !== undefined) throw new TypeError(`what it gave has no function ${missing}`);
  return result as Shape;
}

/** Whether an error is a bug in the code, and not a transaction's way of saying no. */
function isMistake(thrown: unknown): boolean {
  const { name, stack, cause } = Object(thrown) as Partial<Error>;
  // `fetch` reports the network's failures as such a TypeError.
  if (cause !== undefined && name === 'TypeError' && !isMistake(cause)) return false;
  return (
    thrown instanceof TypeError ||
    thrown instanceof ReferenceError ||
    name === 'TypeError' ||
    name === 'ReferenceError' ||
    name === 'AssertionError' ||
    (name === 'RangeError' && String(stack).split('\n').length > OVERFLOW_FRAMES)
  );
}
