import type { AddressInfo } from 'node:net';
import type { AtRisk, Fate } from './disk/changes';
import type { AdapterDefinition } from './types';

/**
 * The seam between the bench and code that was not written for it. It is lock step: an input goes in, the code runs
 * until it can do no more, and all that it asked for comes out. That is one turn.
 */

export const OPTIONAL_OPERATIONS = ['delete', 'scan'] as const;

/** A call of one of the adapter's own functions. */
export interface Invocation {
  readonly method: 'open' | 'begin' | 'get' | 'set' | 'delete' | 'scan' | 'commit' | 'abort';
  readonly transaction: string;
  readonly args: readonly string[];
}

/** The end of something that the code waits for. */
export interface Resumption {
  readonly method: 'resume';
  readonly call: number;
  /** As JSON. */
  readonly result?: string | undefined;
  readonly timedOut?: boolean;
}

/** A segment of TCP. */
export interface Packet {
  readonly kind: 'connect' | 'accept' | 'data' | 'end' | 'reset';
  readonly connection: string;
  readonly isFromOpener: boolean;
  /** The receiving machine. */
  readonly to: string;
  /** One character for each byte. */
  readonly bytes?: string | undefined;
  /** For `connect`: the sender's address and the receiver's. */
  readonly ends?: readonly AddressInfo[];
  readonly at?: string | undefined;
  readonly transaction?: string | undefined;
}

/** What only a machine is given. */
export type MachineInput =
  /** `text` is what a start finds on its standard input. */
  | { readonly method: 'start' | 'quit'; readonly text?: string }
  /** More arrives on standard input. */
  | { readonly method: 'read'; readonly text: string; readonly transaction?: string | undefined }
  | { readonly method: 'receive'; readonly from: string; readonly packets: readonly Packet[] }
  /** The power fails, before the disk's change or sync of this number if one is given. */
  | { readonly method: 'halt'; readonly before?: number | undefined }
  | { readonly method: 'recover'; readonly fates: Readonly<Record<number, Fate>> }
  /** The next write or sync is to fail with this error. */
  | { readonly method: 'fail'; readonly code: string };

export type Input = Invocation | Resumption | MachineInput;

export function isInvocation(input: Input): input is Invocation {
  return 'args' in input;
}

/** Something that a machine did at once, without waiting. Only a run that will be shown has every `text`. */
export type Effect =
  | { readonly kind: 'packet'; packet: Packet }
  | { readonly kind: 'change' | 'sync' | 'loss'; readonly change: number; readonly text: string | undefined }
  /** A `line` is one of standard output, where that carries messages. */
  | { readonly kind: 'line'; readonly text: string }
  | { readonly kind: 'print'; readonly text: string }
  | Exit;

export interface Exit {
  readonly kind: 'exit';
  readonly text: string;
  /** A process that has met a disk's error takes its machine down with it. */
  readonly isCrash: boolean;
  /** Whether the exit takes seconds to come about, as running out of memory does. */
  readonly isSlow?: boolean;
}

export function isSending(effect: Effect): effect is Extract<Effect, { kind: 'packet' | 'line' }> {
  return effect.kind === 'packet' || effect.kind === 'line';
}

/** What one machine runs. */
export interface Program {
  readonly name: string;
  readonly file: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** The names of the cluster's servers. */
  readonly hosts: readonly string[];
  /** Whether standard input and output carry messages. */
  readonly hasPipes?: boolean;
}

/** A call that the code has made on its `env`. */
export interface EnvCall {
  /** The lowest that no other waiting call has, so that a loop makes the very same call in every round. */
  readonly id: number;
  readonly method: 'pause' | 'sleep' | 'timestamp' | 'get' | 'put' | 'delete' | 'scan' | 'compareAndSet' | 'disk';
  /** A pause's label, a row's key, the first key of a scan, or a system call, whose file is in `to`. */
  readonly subject?: string | undefined;
  readonly to?: string | undefined;
  /** Both as JSON. */
  readonly expected?: string | undefined;
  readonly value?: string | undefined;
  readonly milliseconds?: number | undefined;
  /** These two are only for stories: the file and line, and whose work it is. */
  readonly at?: string | undefined;
  readonly transaction?: string | undefined;
}

/** How an invocation ended. The result of `begin` lists the optional operations that the transaction has. */
export interface Completion {
  readonly transaction: string;
  readonly result?: unknown;
  readonly error?: string | undefined;
  /** The bench's own note: one of the instance's calls timed out while this was under way. */
  readonly followsTimeout?: boolean;
  /** For a search of machines: when the invocation ended. */
  readonly time?: number | undefined;
  readonly at?: string | undefined;
}

export interface Output {
  readonly calls: EnvCall[];
  /** The ids of sleeps that are no longer wanted. */
  readonly cancelled: number[];
  readonly done: Completion[];
  /** A sentence, if the code itself broke. */
  failure?: string | undefined;
  /** How many random numbers the turn drew. */
  draws: number;
  /** Set if the code ran in one piece, with no promise job of its own. */
  isAtomic?: boolean;
  printed?: string | undefined;
  /** In their order. */
  readonly effects: Effect[];
  /** After `halt`: what the disk may lose. */
  atRisk?: readonly AtRisk[];
  hasUnsyncedData?: boolean | undefined;
  /** For a run that will be shown: the files on the disk. */
  files?: string | undefined;
}

export function newOutput(): Output {
  return { calls: [], cancelled: [], done: [], effects: [], draws: 0 };
}

/** Which of a turn's random numbers, counted from 0, is at an end of its range. */
export interface Extreme {
  readonly draw: number;
  readonly isHigh: boolean;
}

/** All that a turn depends on, besides those before it. */
export interface Turn {
  /** Several are operations that begin together. */
  readonly inputs: readonly Input[];
  readonly extreme?: Extreme | undefined;
  /** The instance's clock, if that is known before the code asks. */
  readonly clock?: number | undefined;
  readonly isRepeat?: boolean | undefined;
}

/** One running copy of the code. */
export interface Instance {
  /** `clock` is asked at most once, by a turn that has none of its own and reads it. */
  take(turns: readonly Turn[], clock: () => number): Output[];
  /** The file and line at which a transaction waits, if the instance was made to be `inspected`. */
  waitOf?(transaction: string): string | undefined;
  close(): void;
}

/** Where the code runs: on a thread of its own, or in another process. */
export interface Runtime {
  /** Whether operations that begin in one turn overlap, as they do under `Promise.all`. */
  readonly overlapsOperations: boolean;
  /** Whether what the code prints is wanted. */
  keepsOutput: boolean;
  /** Whether the code can see nothing but its inputs, so that there is no need to check that. */
  readonly isSealed?: boolean;
  /** Whether the runtime has failed, and its instances have gone with it. */
  hasEnded: boolean;
  /** `seed` is that of its random numbers. */
  instantiate(seed: string, inspected: boolean): Instance;
}

/** The seed of a machine's random numbers begins with its name. */
export function machineOf(seed: string): string {
  return seed.split(' ')[0];
}

export type Manifest = Omit<AdapterDefinition, 'open'>;

export function located(text: string, at: string | undefined): string {
  return !at ? text : `${text} (${at})`;
}
