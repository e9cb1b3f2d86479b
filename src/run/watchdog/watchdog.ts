import { Session, url } from 'node:inspector';
import { basename } from 'node:path';
import { threadId, Worker } from 'node:worker_threads';
import type { Violation } from '../../check/violation';
import { beat, pulse, setPatience, WATCHED_THREAD } from '../../kernel/heartbeat';
import { InputError, PlacedError } from '../../support/input-error';
import type { Frame } from '../../support/user-frame';
import { refuseExit } from './exit-guard';
import { AWAITED_LOOK, installLook, stalledFrame } from './look';
import { keepWatch, type WatcherData } from './watcher';

/** How long one step may compute. */
const PATIENCE_MILLISECONDS = Number(process.env.PERCOLAB_WATCHDOG_MS) || 10_000;
/** Work with no model's code on the stack is the bench's own, or a library's, and gets this much more. */
const LIBRARY_MILLISECONDS = 300_000;
/** How often a model's code must be seen on the stack. Once could be a short call within the bench's own long work. */
const SIGHTINGS = 3;

/** What `watch` gives for work that it had to end. */
export class Hang {
  /** Such as `model.ts:12`. Compiled code has only the name of a function. */
  readonly place: string | undefined;

  constructor(place?: Frame | string) {
    this.place = typeof place === 'object' ? `${basename(place.file)}:${place.line}` : place;
  }

  get violation(): Violation {
    const at = this.place ? ` (${this.place})` : '';
    const message = `The model looped without ever waiting for anything${at}, and the watchdog ended it.`;
    return { property: 'model-error', message, transactions: [], hang: true };
  }

  get mistake(): string {
    return `${this.place ? `${this.place}: this` : 'some'} code looped without end, and the watchdog ended it`;
  }
}

let session: Session | undefined;
/** The global through which the inspector reaches the work. */
let workName = '';
/** The outermost work that is being watched. */
let current: (() => void) | undefined;
let hang: Hang | undefined;
let sightings = { beats: 0, count: 0 };
/** Set where the thread is ours, so that a loop outside `watch` can end it. */
let onUnwatchedHang: ((mistake: string) => void) | undefined;

/**
 * Does `work`, which may run users' code, and ends it if it computes for too long without a `beat`. Meanwhile
 * `process.exit` throws. Where calls nest, the outermost gives the `Hang`; no `catch` or `finally` within it runs.
 * The clock is kept by another thread, which can only end a run and never steer it.
 */
export function watch<Result>(work: () => Result, percentOfPatience = 100): Result | Hang {
  if (current) return work();
  session ??= start();
  let outcome: { result: Result } | { thrown: unknown } | undefined;
  current = function watchedWork() {
    try {
      outcome = { result: work() };
    } catch (thrown) {
      outcome = { thrown };
    }
    setPatience(onUnwatchedHang ? 100 : 0);
    // If the watchdog is about to end this work, wait for that here, or it would end the caller instead.
    while (hang) pulse[0]++;
  };
  const allowExit = refuseExit();
  setPatience(percentOfPatience);
  // Ending a thread's work unwinds it as far as the nearest evaluation by the inspector, which is this one.
  session.post('Runtime.evaluate', { expression: `${workName}()` });
  setPatience(onUnwatchedHang ? 100 : 0);
  allowExit();
  const ended = hang;
  current = hang = undefined;
  if (outcome === undefined) return ended ?? new Hang();
  if ('result' in outcome) return outcome.result;
  if (outcome.thrown instanceof Hang) return outcome.thrown;
  throw outcome.thrown;
}

/** Like `watch`, where a loop is a mistake in the input and not the failure of a run. */
export function watchInput<Result>(work: () => Result): Result {
  const result = watch(work);
  if (result instanceof Hang) throw new (result.place ? PlacedError : InputError)(result.mistake, { cause: result });
  return result;
}

/** For the command line, where users' code may also run from a timer or a promise. `onHang` has to end the thread. */
export function watchCommand(onHang: (mistake: string) => void): void {
  onUnwatchedHang = onHang;
  setPatience(100);
  setInterval(beat, Math.min(1000, PATIENCE_MILLISECONDS / 2)).unref();
}

function start(): Session {
  workName = installLook('percolabWork', () => current!());
  const workerData: WatcherData = {
    pulse,
    threadId,
    look: installLook('percolabLook', look),
    awaited: { place: WATCHED_THREAD, look: AWAITED_LOOK },
    patienceMilliseconds: PATIENCE_MILLISECONDS,
  };
  const source = `(${keepWatch})(require, require('node:worker_threads').workerData)`;
  new Worker(source, { eval: true, workerData, execArgv: [], env: {} }).unref();
  const started = new Session();
  started.connect();
  return started;
}

function look(beats: number, stalledMilliseconds: number): boolean {
  const isDebugged = url() !== undefined;
  if (beats !== pulse[0] || hang || isDebugged) return false;
  const frame = stalledFrame(false);
  sightings = { beats, count: frame ? 1 + (sightings.beats === beats ? sightings.count : 0) : 0 };
  const isOverdue = current !== undefined && stalledMilliseconds > PATIENCE_MILLISECONDS + LIBRARY_MILLISECONDS;
  if (sightings.count < SIGHTINGS && !isOverdue) return false;
  hang = new Hang(frame);
  if (current) return true;
  // With no evaluation to unwind to, ending the work would take Node down.
  setPatience(0);
  onUnwatchedHang?.(hang.mistake);
  return false;
}
