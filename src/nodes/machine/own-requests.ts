import type { Request } from '../../kernel/effects';
import type { CallWords } from '../../model/model';
import { type EnvCall, located } from '../runtime';

/** What a machine schedules for itself. A step is named by `type`, which therefore holds nothing that an edit would change. */
export type OwnRequest = OwnEvent & { readonly machine: string };
export type OwnEvent = Request & Cause;

type Cause =
  /** A call to the disk ends, or a pause. */
  | { readonly kind: 'resume'; readonly call: EnvCall }
  /** `isTimeout` says that the timer was set in a turn that sent something, and so is taken to wait for the answer. */
  | { readonly kind: 'timer'; readonly call: EnvCall; readonly due: number; readonly isTimeout: boolean }
  /** The process goes on, after a synchronous call to the disk. */
  | { readonly kind: 'go on' }
  /** The process is started again, after it has ended by itself. */
  | { readonly kind: 'start' };

export function isOwn(request: Request): request is OwnRequest {
  return 'machine' in request;
}

/** Such as "T1's ". */
export function ownerOf(transaction: string | undefined): string | undefined {
  return transaction?.[0] === 'T' ? `${transaction}'s ` : undefined;
}

export function wordsForOwn(request: OwnRequest): CallWords {
  const own = { isInClient: true, by: request.machine, isMinor: false };
  if (request.kind === 'start') return { ...own, text: 'is started again' };
  if (request.kind === 'go on') return { ...own, text: 'goes on from a synchronous call', continues: true };
  const { method, subject, to, milliseconds, at, transaction } = request.call;
  const owner = ownerOf(transaction) ?? 'its ';
  // What a write has written is told next, with its place.
  if (method === 'disk')
    return { ...own, text: located(`finishes ${owner}${subject} of ${to}`, subject === 'write' ? undefined : at) };
  const wait =
    method === 'pause' ? `pause(${subject})` : milliseconds === 0 ? 'setImmediate' : `timer of ${milliseconds} ms`;
  return { ...own, isWait: true, text: located(`goes on after ${owner}${wait}`, at) };
}
