import type { Basis } from '../support/basis';
import { InputError } from '../support/input-error';
import { copy } from './data';
import type { Process } from './effects';
import type { ModelNotice, Notice } from './notices';
import type { Option } from './steps';

/** The code of a process. It gets all that it knows from its arguments, so it is a top-level function. */
export type Body = (client: never, args: never) => Process<unknown>;

/** What a driver gives to any protocol code. */
export interface Runtime {
  notice(notice: Notice): void;
  spawn(task: string, body: Body, args: unknown): void;
  readClock(): number;
  choose(name: string, options: readonly Option[]): Option;
}

export interface ClientRuntime extends Runtime {
  /** Missing for a node's own process. */
  readonly task: string | undefined;
  overdue(timer: string, milliseconds: number): boolean;
}

/** The first option of a rare choice. It leaves no step in a run. */
export const NOTHING = '\0nothing';

/** A saved case must be able to name it. */
function isOption(option: unknown): boolean {
  return typeof option === 'string' || typeof option === 'boolean' || Number.isFinite(option);
}

/** What processes and servers have in common. */
export class Participant<Rules, Cluster, Driver extends Runtime> {
  constructor(
    /** The node that this code runs on. */
    readonly name: string,
    /** The model's rules, with a variant's replacements in place. */
    readonly rules: Rules,
    /** The model's fixed configuration. */
    readonly cluster: Cluster,
    /** @internal */
    readonly runtime: Driver,
  ) {}

  /** This node's clock, in whole milliseconds. It is within the model's `clockBound` of true time, and may step back. */
  now(): number {
    return this.runtime.readClock();
  }

  /** One of the options: a sweep draws it, and a search tries each. Once the faults are over it is mostly the first. */
  choose<const Chosen extends Option>(name: string, options: readonly Chosen[]): Chosen {
    if (options.length === 0 || !options.every(isOption)) {
      throw new Error(`the choice ${JSON.stringify(name)} needs a list of strings, numbers or booleans`);
    }
    return options.length === 1 ? options[0] : (this.runtime.choose(name, options) as Chosen);
  }

  /** @internal Like `choose`, for something that mostly does not happen. */
  mayChoose<const Chosen extends Option>(name: string, options: readonly Chosen[]): Chosen | undefined {
    const option = this.runtime.choose(name, [NOTHING, ...options]);
    return option === NOTHING ? undefined : (option as Chosen);
  }

  /** Records that a rare branch ran. */
  probe(name: string): void {
    this.tell({ type: 'probe', name });
  }

  /** @internal Adds to what the verdict rests on. */
  note(part: keyof Basis, item: string): void {
    this.tell({ type: 'basis', part, item });
  }

  /** Claims that if `transaction` commits, it does so at `commitTs`. The last claim is tested against what was read. */
  claimCommitTs(transaction: string, commitTs: number): void {
    this.tell({ type: 'commit-ts', transaction, commitTs });
  }

  /** Marks the commit point in stories and reports. No checker believes it. */
  commitPoint(transaction: string): void {
    this.tell({ type: 'commit-point', transaction });
  }

  /** Starts background work on this node, with a copy of `args`. It dies with the node. */
  spawn<Memory, Args>(
    task: string,
    body: (client: Client<Rules, Cluster, Memory>, args: Args) => Process<unknown>,
    args: Args,
  ): void {
    this.runtime.spawn(task, body, copy(args));
  }

  protected tell(notice: ModelNotice): void {
    this.runtime.notice(notice);
  }
}

/** A process's view of the world. */
export class Client<Rules = unknown, Cluster = unknown, Memory = unknown> extends Participant<
  Rules,
  Cluster,
  ClientRuntime
> {
  /** `memory`, for what is safe to lose, such as routes. Each background task has a cache of its own, at first empty. */
  readonly cache: Partial<Memory> = {};

  /**
   * Plain data that outlives transactions and retries. A search knows a process by its own inputs alone, so background
   * work cannot share this, and is refused it.
   */
  get memory(): Partial<Memory> {
    const { task } = this.runtime;
    if (task === undefined) return this.cache;
    throw new InputError(
      `the background task ${JSON.stringify(task)} uses client.memory, which spawn() does not share; pass the value in its arguments, or use client.cache for what each task may keep to itself`,
    );
  }

  /**
   * Claims that `transaction` holds `key` from `lockTs` on, and not from its start: a locking read of the key sees the
   * newest commit at `lockTs`, and no other commit to it may follow before this transaction's.
   */
  claimLock(transaction: string, key: string, lockTs: number): void {
    this.tell({ type: 'lock-ts', transaction, key, lockTs });
  }

  /** Whether this long has passed since the transaction began or this last said yes. A yes is a recorded step. */
  overdue(timer: string, milliseconds: number): boolean {
    return this.runtime.overdue(timer, milliseconds);
  }
}
