import type { Outcome } from '../history/observed';
import type { Version } from '../history/run';
import { call, type Process } from '../kernel/effects';
import type { Client } from '../kernel/participant';
import { keysBetween } from '../model/keys';
import type { Aborted, Transaction } from '../model/model';
import { ModelFailure } from '../model/model-failure';
import { showInvocation } from './describe';
import { type Cluster, CODE } from './messages';
import { type Completion, type Invocation, located } from './runtime';

/** A client of an adapter: it invokes the code's operations, and checks what they give. */

export type AdapterClient = Client<object, Cluster, { isOpen: boolean }>;

const SHARED_INSTANCE = 'the instance';
/** Stands for a delete where the adapter has none. */
const TOMBSTONE = 'deleted';

/** The text that the code stores: the value, and the tag that tells it from every other write. */
function encode({ value, tag }: Version): string {
  return `${JSON.stringify(value)}#${tag}`;
}

function decode(text: unknown): Version | undefined {
  const [, value, tag] = (typeof text === 'string' && /^(-?[\d.e+-]+|\[[-\d,.e+]*\]|".*")#(-?\d+)$/s.exec(text)) || [];
  try {
    return { value: JSON.parse(value!), tag: Number(tag) };
  } catch {
    return undefined;
  }
}

export class AdaptedTransaction implements Transaction {
  /** The optional operations that the code has. */
  optional: readonly string[] = [];
  /** Says which operation rejected first, and why. */
  rejection: string | undefined = undefined;
  hasTimedOut = false;
  private readonly notBefore: number | undefined;

  constructor(
    private readonly client: AdapterClient,
    private readonly name: string,
  ) {
    this.notBefore = client.cluster.lastEnding;
  }

  /** Says whether the transaction began. */
  *begin(opens: boolean): Process<boolean> {
    if (opens && !this.client.cluster.opensItself && !this.client.memory.isOpen) {
      if ((yield* this.perform('open')) === undefined) return false;
      this.client.memory.isOpen = true;
    }
    const done = yield* this.perform('begin');
    if (done) this.optional = done.result as string[];
    return done !== undefined;
  }

  *get(key: string): Process<Version | null | Aborted> {
    const done = yield* this.perform('get', key);
    return done ? this.versionOf(done.result, `get(${key})`) : 'aborted';
  }

  *scan(from: string, to: string): Process<Map<string, Version> | Aborted> {
    const found = new Map<string, Version>();
    if (!this.optional.includes('scan')) {
      for (const key of keysBetween(this.client.cluster.keys, from, to)) {
        const version = yield* this.get(key);
        if (version === 'aborted') return version;
        if (version !== null) found.set(key, version);
      }
      return found;
    }
    const done = yield* this.perform('scan', from, to);
    if (!done) return 'aborted';
    const called = `scan(${from}, ${to})`;
    const pairs = done.result;
    const isPair = (pair: unknown): boolean => Array.isArray(pair) && typeof pair[0] === 'string';
    if (!Array.isArray(pairs) || !pairs.every(isPair)) throw this.wrong(called, pairs, 'a list of [key, value] pairs');
    if (new Set(pairs.map(([key]) => key)).size < pairs.length)
      throw this.wrong(called, pairs, 'one pair for each key');
    for (const [key, text] of pairs) {
      const version = this.versionOf(text, called);
      if (version !== null) found.set(key, version);
    }
    return found;
  }

  *set(key: string, version: Version | null): Process<undefined | Aborted> {
    const done =
      version === null && this.optional.includes('delete')
        ? yield* this.perform('delete', key)
        : yield* this.perform('set', key, version === null ? TOMBSTONE : encode(version));
    return done ? undefined : 'aborted';
  }

  *commit(): Process<Outcome> {
    const { result } = (yield* this.perform('commit')) ?? { result: 'unknown' };
    if (result === 'committed' || result === 'aborted' || result === 'unknown') return result;
    throw this.wrong('commit()', result, '"committed", "aborted" or "unknown"');
  }

  *abort(): Process<void> {
    yield* this.perform('abort');
  }

  /** Gives nothing if the operation rejected. */
  private *perform(method: Invocation['method'], ...args: string[]): Process<Completion | undefined> {
    const invocation = { method, transaction: this.name, args };
    const instance = this.client.cluster.isShared ? SHARED_INSTANCE : this.client.name;
    const done = (yield* call(this.client.cluster.isInClient ? (this.client.name as typeof CODE) : CODE, {
      type: method,
      key: args[0],
      kind: 'invoke',
      instance,
      invocation,
      ...(this.notBefore !== undefined && { notBefore: this.notBefore }),
    })) as Completion;
    const { cluster } = this.client;
    if (done.time !== undefined && (method === 'commit' || method === 'abort'))
      cluster.lastEnding = Math.max(cluster.lastEnding ?? 0, done.time);
    // No transaction that calls abort() commits, so the history cannot tell whether abort() ever works.
    if (method === 'abort' && !done.followsTimeout)
      this.client.note(done.error === undefined ? 'returned' : 'refused', method);
    if (done.error === undefined) return done;
    // A bug that is taken for a rejection breaks no promise, so only this count shows it.
    const kind = /^[A-Z]\w*/.exec(done.error)?.[0] ?? 'an error';
    if (!done.followsTimeout) this.client.probe(located(`${method}() rejects with ${kind}`, done.at));
    if (this.rejection === undefined) this.hasTimedOut = done.followsTimeout === true;
    this.rejection ??= located(`${showInvocation(invocation)} rejected with ${done.error}`, done.at);
    return undefined;
  }

  private versionOf(text: unknown, called: string): Version | null {
    if (text === undefined || text === null || text === TOMBSTONE) return null;
    const version = decode(text);
    if (version === undefined) throw this.wrong(called, text, 'a string that was given to set()');
    return version;
  }

  private wrong(called: string, result: unknown, wanted: string): ModelFailure {
    const shown = JSON.stringify(result)?.slice(0, 200);
    return new ModelFailure('model-error', `${this.name}'s ${called} gave ${shown}, which is not ${wanted}.`);
  }
}

export function* begin(client: AdapterClient, name: string): Process<Transaction | Aborted> {
  const transaction = new AdaptedTransaction(client, name);
  return (yield* transaction.begin(!client.cluster.isShared)) ? transaction : 'aborted';
}
