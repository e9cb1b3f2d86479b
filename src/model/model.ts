import type { Level } from '../history/levels';
import type { Outcome } from '../history/observed';
import type { Value, Version } from '../history/run';
import type { Process, Request } from '../kernel/effects';
import type { Client } from '../kernel/participant';
import type { Server, System } from '../kernel/server';
import type { MessageAction } from '../kernel/steps';
import type { World } from '../kernel/world';
import { nearest } from '../support/nearest';
import { framesOf, isBuiltInModel } from '../support/user-frame';
import type { FaultKind } from './faults';
import { inherited, type ModelInvariant, markBuiltIn, watchedInvariants } from './invariants';
import { copyOf, withCounters } from './rules';
import type { Setting, Settings } from './settings';

/** What an operation gives if the transaction cannot go on. The bench then calls `abort`. */
export type Aborted = 'aborted';

/** One transaction of a model's client. */
export interface Transaction {
  /** A claim: the snapshot that it reads. A model that makes none is judged by what clients saw alone. */
  readonly startTs?: number;
  /**
   * A claim that a single read can make instead: it sees the newest commit of its key. It is then held to the real-time
   * order of that key alone.
   */
  readonly readsLatest?: boolean;
  /** @internal Set if it gave up after a timeout, which is no fault of the operation. */
  readonly hasTimedOut?: boolean;
  get(key: string): Process<Version | null | Aborted>;
  /** A locking read, for a model with `lockingReads`. It sees the snapshot unless `claimLock` says otherwise. */
  lock?(key: string): Process<Version | null | Aborted>;
  /** The keys that hold a value, from `from` to `to`, both included. */
  scan(from: string, to: string): Process<ReadonlyMap<string, Version> | Aborted>;
  /** Writes a version or, given `null`, deletes. */
  set(key: string, version: Version | null): Process<undefined | Aborted>;
  commit(): Process<Outcome>;
  abort(): Process<void>;
}

/** @internal A read, or with a value a write or an append, of a transaction that is sent whole. */
export interface MicroOperation {
  readonly op: 'r' | 'w' | 'append';
  readonly key: string;
  readonly value?: number | undefined;
}

/** @internal A transaction that is sent whole. */
export interface Submission {
  readonly name: string;
  readonly operations: readonly MicroOperation[];
  /** How the run's keys are written, if they are, and so what a read has to give. */
  readonly writesBy: 'w' | 'append' | undefined;
}

/** @internal */
export interface Receipt {
  readonly outcome: Outcome;
  /** Once it has committed: for each operation, what it read or wrote. */
  readonly values?: readonly (Value | null)[];
  /** Otherwise, what came in place of that. */
  readonly setback?: string;
}

/** What a model is set up with for one run. */
export interface Blueprint<Rules> {
  readonly rules: Rules;
  readonly settings: Settings;
  /** Every key that the run may touch, in order. */
  readonly keys: readonly string[];
  readonly initial: ReadonlyMap<string, Version>;
}

/** What an operation can do within its transaction. All of it goes into the history. */
export interface Store {
  read(key: string): Process<Value | null>;
  /** A locking read. A model that has none refuses it. */
  lock(key: string): Process<Value | null>;
  /** The read of a read-modify-write: a locking read where the model has one, and otherwise a plain read. */
  readForUpdate(key: string): Process<Value | null>;
  scan(from: string, to: string): Process<ReadonlyMap<string, Value>>;
  /** Without a value, writes one that no other write has. */
  write(key: string, value?: Value): Process<void>;
  delete(key: string): Process<void>;
  /** Reads a list and writes it back with an element that no other write has. */
  append(key: string): Process<void>;
}

/** A transaction that a job has begun. */
export interface JobTransaction {
  readonly store: Store;
  readonly startTs: number | undefined;
  /** Puts what it is for into the history. */
  declare(purpose: string): void;
}

/** Runs and commits a transaction that joins the history. `serial` counts the job's transactions from 1. */
export type Transact = (serial: number, body: (transaction: JobTransaction) => Process<unknown>) => Process<Outcome>;

/** Background work that is there from the start, on a node of its own. */
export interface Job<Rules, Cluster> {
  readonly name: string;
  run(client: Client<Rules, Cluster>, transact: Transact): Process<unknown>;
}

export interface Deployment<Rules, Cluster> {
  /** Fixed configuration, which every process and server can read and none may change. */
  readonly cluster: Cluster;
  readonly servers: readonly Server[];
  readonly jobs?: readonly Job<Rules, Cluster>[];
  /** For a model that reads clocks: by how many milliseconds any node's may differ from true time. */
  readonly clockBound?: number;
  /** @internal Whether all clients are one process, so that none can crash alone. */
  readonly clientsShareProcess?: boolean;
  /** @internal */
  readonly clientMachine?: System['clientMachine'];
  /** @internal */
  readonly peers?: System['peers'];
  /** @internal */
  readonly callTimeout?: System['callTimeout'];
  /** @internal The world in which its machines were set up. */
  readonly setUpIn?: World;
}

/** What could happen in some run of a scenario, for a probe to say whether it applies. */
export interface Scope {
  /** Whether any of these faults can strike. */
  can(...faults: FaultKind[]): boolean;
  /** Whether the setting can have a value that passes the test. */
  may(setting: string, test: (value: number | string) => boolean): boolean;
  /** Whether a transaction can hold any of these operations, such as `r`, `w`, `d`, `s` or `l`. */
  uses(...operations: string[]): boolean;
  /** Whether two transactions can overlap and meet on a key that one of them writes. */
  readonly contended: boolean;
  /** Whether two transactions can overlap and both write one key. */
  readonly writersMeet: boolean;
  /** Whether a transaction can write two keys. */
  readonly multiKey: boolean;
  /** Whether a transaction can be one plain read. */
  readonly singleReads: boolean;
  /** Whether a transaction can be known from its start only to read. */
  readonly readOnly: boolean;
  /** Whether a transaction can read, and later write. */
  readonly readsThenWrites: boolean;
}

/** A rare branch that a good sweep reaches. Code reports it with `probe(name)`, unless it has `crashDuring`. */
export interface Probe {
  readonly name: string;
  applies?(scope: Scope): boolean;
  /** Reached when a client crashes while it waits on this request, which the server has or has not handled. */
  readonly crashDuring?: { readonly request: string; readonly handled: boolean };
}

export interface Printed {
  /** Such as "What the code printed". */
  readonly source: string;
  readonly text: string;
}

/** @internal Whose work a call is, if it is no transaction's. */
export const BACKGROUND_WORK = 'background work';

/** @internal */
export interface CallWords {
  /** What the client does or, unless `isInClient`, the call that a server handles. */
  readonly text: string;
  /** The same without its values, for an arrow. */
  readonly label?: string;
  readonly result?: string | undefined;
  /** Whose work it is, where the code can tell. */
  readonly by?: string | undefined;
  /** Whether it stands for something within the client's own process. */
  readonly isInClient: boolean;
  /** Whether it is the end of a pause or sleep. */
  readonly isWait?: boolean;
  /** What its answer means to the client, such as "get(a) returns". */
  readonly ending?: string | undefined;
  /** Whether it only hands something on, so that a story can do without it. */
  readonly isMinor: boolean;
  /** For a message between machines: a whole sentence for each thing that can become of it. */
  readonly sentences?: Readonly<Partial<Record<MessageAction, string>>>;
  readonly isAnswer?: boolean;
  /** Whether it only carries on its node's last step, so that a story can tell the two as one. */
  readonly continues?: boolean;
}

export interface Model<Rules extends object = object, Cluster = unknown> {
  readonly name: string;
  readonly summary: string;
  readonly promise: Level;
  /** Whether its transactions have `lock`. */
  readonly lockingReads?: boolean;
  /**
   * Promises that if commit is called after another commit was acknowledged, it gets no lower commit timestamp. Checked
   * at the levels that include real time.
   */
  readonly ordersCommits?: boolean;
  /** Faults that it is not built to survive. Only a profile that forces them injects them. */
  readonly assumesAway?: readonly FaultKind[];
  /** What else it takes for granted, in sentences. */
  readonly assumptions?: readonly string[];
  /** Named pieces of the protocol, which a variant can replace. */
  readonly rules: Rules;
  readonly settings?: readonly Setting[];
  readonly probes?: readonly Probe[];
  readonly invariants?: readonly ModelInvariant<Rules, Cluster>[];
  /** Request types that do no work of their own, such as heartbeats. They count as idle traffic. */
  readonly idleRequests?: readonly string[];
  /** Starts once all else has come to rest, and meets no faults. It stands for jobs that would be restarted for ever. */
  readonly closingJob?: Job<Rules, Cluster>;
  /** Keys that the model keeps beside the workload's, such as an index. They are deployed and audited like the rest. */
  derivedKeys?(keys: readonly string[]): readonly string[];
  /**
   * For a model whose transactions cannot span all keys: a transaction may touch only keys for which this gives the
   * same answer. Drawn transactions and the audit keep to that, and any other that does not is refused.
   */
  groupOf?(key: string, settings: Settings): string | number;
  /**
   * For a model whose transactions behave differently by their names, such as `T2`. It only saves time: the explorer
   * then does not try to treat those of different kinds as interchangeable.
   */
  kindOf?(transaction: string, settings: Settings): string;
  deploy(blueprint: Blueprint<Rules>): Deployment<Rules, Cluster>;
  /**
   * `name` is the transaction's, such as `T2`. `isSingleRead` says that it will be one `get` and a `commit`, and
   * `isReadOnly` that it will neither `set` nor `lock`.
   */
  begin(
    client: Client<Rules, Cluster>,
    name: string,
    isSingleRead?: boolean,
    isReadOnly?: boolean,
  ): Process<Transaction | Aborted>;
  readonly notation?: {
    /** For pages: how to read the cells of each column. */
    readonly columns?: Readonly<Record<string, string>>;
    /** For pages: how to read the words that `describe` gives for each type of request. */
    readonly requests?: Readonly<Record<string, string>>;
    /** For stories: a number in a rule's result, if the model writes it otherwise, as it may a packed timestamp. */
    number?(value: number): string;
  };
  /** For stories: a request and, if there is one yet, its reply, in a few words. */
  describe?(request: Request, reply: unknown): { readonly request?: string; readonly reply?: string };
  /** @internal For stories: a message in the terms of the code behind it. That code's state is then in no row. */
  wordsFor?(request: Request, reply: unknown): CallWords;
  /** @internal For a model that takes each transaction whole. `begin` is then never called. */
  submit?(client: Client<Rules, Cluster>, submission: Submission): Process<Receipt>;
  /** @internal For such a model: if it plainly lacks this kind of write, how that shows. */
  flawOf?(op: 'w' | 'append', settings: Settings): string | undefined;
  /** @internal The function that its transactions lack for an operation such as `d`. */
  lacks?(operation: string): string | undefined;
  /** @internal Starts to record what its code prints. The function that it returns stops that, and gives the text. */
  listen?(): () => Printed;
  /** @internal Does `work` with a global variable copied to wherever its code runs, and back. */
  sharingGlobal?<Result>(name: string, work: () => Result): Result;
  /** @internal Set if its servers are machines, whose states never repeat. These are the files that they run. */
  readonly programs?: readonly string[];
  /** @internal What a step costs, if a built-in model's costs 1. */
  readonly stepCost?: number;
  /** @internal The command that a case of it has to be given again. */
  readonly program?: string | undefined;
}

export function defineModel<Rules extends object, Cluster>(model: Model<Rules, Cluster>): Model<Rules, Cluster> {
  // Users' files are loaded without a type check. One of the wrong shape is refused later, by name.
  if (typeof model?.rules !== 'object' || !model.rules) return model;
  const caller = framesOf(new Error().stack ?? '').at(1);
  const isBuiltIn = caller !== undefined && isBuiltInModel(caller);
  const rules = withCounters(model.rules, undefined, { isBuiltIn });
  const defined = rules === model.rules ? model : copyOf(model, { rules });
  if (isBuiltIn) markBuiltIn(defined);
  return defined;
}

/**
 * The model as drivers run it, however it was put together: its rules are counted and its invariants' answers checked.
 * `unequipped` is what a workload made it from.
 */
export function instrumented(model: Model, unequipped?: Model): Model {
  return copyOf(model, {
    rules: withCounters(model.rules, unequipped?.rules, { keepsBase: true }),
    invariants: watchedInvariants(model, unequipped),
  });
}

export interface VariantDefinition<Rules, Cluster = unknown> {
  readonly name: string;
  readonly summary: string;
  /** The rules to replace. `base` has the originals, for a replacement that builds on one. */
  rules(base: Rules): Partial<Rules>;
  /** The level that it is judged by, if not its base's. */
  readonly promise?: Level;
  /** These and `probes` are added to the base's. Of those, one with `always` is only a lead here: see `ModelInvariant`. */
  readonly invariants?: readonly ModelInvariant<Rules, Cluster>[];
  readonly probes?: readonly Probe[];
}

/** How a variant was made. */
export interface Lineage {
  readonly base: Model;
  readonly replaced: readonly string[];
  /** What `defineVariant` was given and has no use for. */
  readonly otherFields: readonly string[];
}

/** A symbol, so that it stays out of the way and yet survives a spread. */
const LINEAGE = Symbol('lineage');

export function lineageOf(model: Model): Lineage | undefined {
  return (model as { [LINEAGE]?: Lineage })[LINEAGE];
}

/** A model with some of its rules replaced. */
export function defineVariant<Rules extends object, Cluster>(
  base: Model<Rules, Cluster>,
  { name, summary, rules, promise, invariants, probes, ...others }: VariantDefinition<Rules, Cluster>,
): Model<Rules, Cluster> {
  // Users' files are loaded without a type check.
  if (base?.rules === undefined) throw new Error('the first argument of defineVariant is not a model');
  const baseRules = withCounters(base.rules);
  const replacements = typeof rules === 'function' ? rules(baseRules) : undefined;
  if (!replacements || replacements instanceof Promise)
    throw new Error("write a variant's rules as `rules: (base) => ({ ... })`");
  for (const [rule, replacement] of Object.entries(replacements)) checkReplacement(base, rule, replacement);
  const replaced = (Object.keys(replacements) as (keyof Rules & string)[]).filter(
    (rule) => replacements[rule] !== baseRules[rule],
  );
  const otherFields = Object.entries(others).flatMap(([field, value]) =>
    value === base[field as keyof Model] ? [] : [field],
  );
  const lineage: Lineage = { base, replaced, otherFields };
  return {
    ...base,
    name,
    summary,
    promise: promise ?? base.promise,
    rules: withCounters({ ...baseRules, ...replacements }, baseRules),
    invariants: joined('invariants', base.invariants, invariants)?.map((each) =>
      base.invariants?.includes(each) ? inherited(each) : each,
    ),
    probes: joined('probes', base.probes, probes),
    ...{ [LINEAGE]: lineage },
  };
}

function checkReplacement({ name, rules }: Model, rule: string, replacement: unknown): void {
  if (!(rule in rules)) {
    const names = Object.keys(rules);
    const hint = names.length > 0 ? ` (the nearest is ${nearest(rule, names)})` : '';
    throw new Error(`${name} has no rule ${JSON.stringify(rule)}; it has ${names.join(', ') || 'none'}${hint}`);
  }
  const kind = typeof rules[rule as keyof object];
  if (typeof replacement !== kind) throw new Error(`the rule ${rule} must be a ${kind}`);
  if (replacement?.constructor.name.startsWith('Async')) {
    throw new Error(`the rule ${rule} cannot be async; write it as *${rule}(...), and wait with yield*`);
  }
}

function joined<Item>(field: string, own?: readonly Item[], added?: readonly Item[]): readonly Item[] | undefined {
  if (added === undefined) return own;
  if (!Array.isArray(added)) throw new Error(`a variant's ${field} must be a list`);
  return [...new Set([...(own ?? []), ...added])];
}
