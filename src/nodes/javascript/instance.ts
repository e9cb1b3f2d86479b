import { AsyncResource } from 'node:async_hooks';
import { setImmediate } from 'node:timers';
import { firstFree } from '../../support/collections';
import { InputError } from '../../support/input-error';
import { Readings } from '../readings';
import {
  type EnvCall,
  type Turn as Given,
  type Invocation,
  located,
  OPTIONAL_OPERATIONS,
  type Output,
  type Resumption,
} from '../runtime';
import type { AdapterDefinition, AdapterStore, AdapterTransaction } from '../types';
import type { Code } from './code';
import { envOf } from './env';
import type { Start } from './orders';
import { callerOf, placeOf } from './places';
import { followOwners, Waits, work } from './promises';
import { type Asking, current, type LoadingCalls, type Running, showThrown, Turn } from './turn';

interface Asked {
  readonly call: EnvCall;
  readonly resolve: (result: unknown) => void;
  readonly reject: (error: Error) => void;
}

/** Taken before it is replaced. Node runs its callback once every promise job and tick has run. */
const afterAllJobs = setImmediate;
/** V8 gives a stack overflow no class or code of its own, so it is known as a `RangeError` from at least this deep. */
const OVERFLOW_FRAMES = 200;
Error.stackTraceLimit = OVERFLOW_FRAMES;

/** One copy of an adapter, with modules of its own. */
export class ThreadInstance implements Running {
  readonly readings: Readings;
  readonly timers = new Map<number, () => void>();
  loadingCalls: LoadingCalls | undefined = undefined;
  private readonly waits: Waits | undefined;
  /** By id. */
  private readonly asked: (Asked | undefined)[] = [];
  private readonly transactions = new Map<string, AdapterTransaction>();
  /** Each transaction has a caller of its own, in whose context an `enterWith` stays. */
  private readonly contexts = new Map<string, AsyncResource>();
  private definition: AdapterDefinition | undefined;
  private store: AdapterStore | undefined;

  constructor(
    private readonly code: Code,
    { seed, inspected }: Start,
  ) {
    this.readings = new Readings(seed);
    this.waits = inspected ? new Waits() : undefined;
    if (inspected || code.isShared) followOwners();
  }

  take(given: Given, clock: () => number, keepsOutput: boolean): Promise<Output> {
    const turn = new Turn(this, given.clock !== undefined, keepsOutput);
    return new Promise((resolve, reject) => {
      afterAllJobs(() => {
        current.turn = undefined;
        stopWatchingWaits?.();
        // Each operation that ends takes one job of ours.
        turn.output.isAtomic = work.jobs === turn.output.done.length;
        turn.output.draws = this.readings.draws;
        if (turn.escape) reject(turn.escape);
        else resolve(turn.output);
      });
      const stopWatchingWaits = this.waits?.watch();
      this.readings.begin(given, clock);
      current.turn = turn;
      work.jobs = 0;
      for (const input of given.inputs) {
        if (input.method === 'resume') this.resume(input);
        else this.invoke(input);
      }
    });
  }

  waitOf(transaction: string): string | undefined {
    return this.waits?.of(transaction);
  }

  ask(asked: Omit<EnvCall, 'id'>, entry: CallableFunction): Asking {
    const turn = current.turn!;
    if (turn.instance !== this) {
      turn.escape ??= new InputError(
        `${located('the code under test used the env of another instance', callerOf(entry))}: it keeps state that its instances share, as in a global variable`,
      );
      throw turn.escape;
    }
    const { method, subject, to, expected, value, milliseconds } = asked;
    const at = asked.at ?? (turn.isRepeat && method !== 'sleep' ? undefined : callerOf(entry));
    const id = firstFree(this.asked);
    const call = { id, method, subject, to, expected, value, milliseconds, at, transaction: work.owner };
    turn.output.calls.push(call);
    const answer = new Promise((resolve, reject) => {
      this.asked[id] = { call, resolve, reject };
    });
    return { call, answer };
  }

  cancel(call: EnvCall): void {
    if (this.asked[call.id]?.call !== call) return;
    this.asked[call.id] = undefined;
    const { calls, cancelled } = current.turn!.output;
    if (calls.includes(call)) calls.splice(calls.indexOf(call), 1);
    else cancelled.push(call.id);
  }

  private resume({ call: id, result, timedOut }: Resumption): void {
    // A copy that has gone another way may not have made the call. Its outputs will show that.
    if (this.asked[id] === undefined) return;
    const { call, resolve, reject } = this.asked[id];
    this.asked[id] = undefined;
    work.owner = call.transaction;
    if (timedOut) reject(timeoutOf(call));
    else resolve(result === undefined ? undefined : JSON.parse(result));
  }

  private async open(): Promise<AdapterStore> {
    this.loadingCalls = new Map([...this.code.loadingCalls].map(([call, answers]) => [call, [...answers]]));
    try {
      this.definition ??= await this.code.evaluate();
    } catch (thrown) {
      const attempt = located(
        `the code under test loads once, but not again for another instance: ${showThrown(thrown)}`,
        placeOf(thrown),
      );
      current.turn!.escape ??= new InputError(attempt);
      throw thrown;
    }
    this.loadingCalls = undefined;
    return this.definition.open(envOf(this));
  }

  private invoke(invocation: Invocation): void {
    const { transaction, method } = invocation;
    work.owner = transaction;
    const fail = (thrown: unknown): void => {
      if (isMistake(thrown)) current.turn?.fail(`${transaction}'s ${method}() threw`, thrown);
      else current.turn?.output.done.push({ transaction, error: showThrown(thrown), at: placeOf(thrown) });
    };
    const end = (result: unknown): void => {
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
    if (method === 'begin') return this.store!.begin();
    const transaction = this.transactions.get(name)!;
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

/** Its own stack would show only the bench, and mapping stacks is slow, so it carries the place of the call. */
function timeoutOf({ method, at = '' }: EnvCall): Error {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  const error = new Error(`${method === 'timestamp' ? 'env' : 'storage'}.${method} timed out`);
  Error.stackTraceLimit = stackTraceLimit;
  return Object.assign(error, { code: 'ETIMEDOUT', at });
}

function plain(result: unknown): unknown {
  return result === undefined ? undefined : JSON.parse(JSON.stringify(result) ?? '"a function"');
}

function withFunctions<Shape>(result: unknown, names: readonly string[]): Shape {
  const missing = names.find((name) => typeof Object(result)[name] !== 'function');
  if (missing !== undefined) throw new TypeError(`what it gave has no function ${missing}`);
  return result as Shape;
}

/** Whether it is a slip in the code, and not a transaction's way of saying no. */
function isMistake(thrown: unknown): boolean {
  const { name, stack } = Object(thrown) as Partial<Error>;
  return (
    thrown instanceof TypeError ||
    thrown instanceof ReferenceError ||
    name === 'TypeError' ||
    name === 'ReferenceError' ||
    name === 'AssertionError' ||
    (name === 'RangeError' && String(stack).split('\n').length > OVERFLOW_FRAMES)
  );
}
