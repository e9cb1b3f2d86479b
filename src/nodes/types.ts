import type { Level } from '../history/levels';
import type { Outcome } from '../history/observed';

type Awaitable<Result> = Result | PromiseLike<Result>;

/**
 * Durable rows that all instances share, on tablets across the simulated network. Values are JSON, and an absent row
 * is `undefined`. A call rejects when it times out, and may then have taken effect, or take effect later.
 */
export interface AdapterStorage {
  get<Value = unknown>(key: string): Promise<Value | undefined>;
  put(key: string, value: unknown): Promise<void>;
  delete(key: string): Promise<void>;
  /** The rows from `from` to `to`, both included, in order. It is not atomic across rows. */
  scan<Value = unknown>(from: string, to: string): Promise<[key: string, value: Value][]>;
  /** Writes `value` if the row equals `expected`, and says whether it did. */
  compareAndSet(key: string, expected: unknown, value: unknown): Promise<boolean>;
}

/** What the bench gives to one instance. Every member works when destructured. */
export interface AdapterEnv {
  /** Resolves at a step of the bench's choosing. Put it wherever the real code waits. */
  pause(label: string): Promise<void>;
  /** The next integer from an oracle. It rejects when it times out. */
  timestamp(): Promise<number>;
  now(): number;
  sleep(milliseconds: number): Promise<void>;
  random(): number;
  readonly storage: AdapterStorage;
}

/** A rejection from `commit` means that the outcome is unknown, and from the others that the transaction aborts. */
export interface AdapterTransaction {
  get(key: string): Awaitable<string | null | undefined>;
  set(key: string, value: string): unknown;
  delete?(key: string): unknown;
  /** The keys that hold a value, from `from` to `to`, both included. */
  scan?(from: string, to: string): Awaitable<Iterable<readonly [key: string, value: string]>>;
  commit(): Awaitable<Outcome>;
  abort(): unknown;
}

export interface AdapterStore {
  begin(): Awaitable<AdapterTransaction>;
}

export interface AdapterDefinition {
  readonly name: string;
  readonly summary?: string;
  /** The level by which it is judged. */
  readonly promise: Level;
  /** Whether all clients share one instance, which is the default, or each has its own. */
  readonly instances?: 'one' | 'per-client';
  /** Makes an instance, with an empty store. The bench makes many, each with modules of its own. */
  open(env: AdapterEnv): Awaitable<AdapterStore>;
}
