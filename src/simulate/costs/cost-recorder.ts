import type { Call, Move } from '../../kernel/node';
import type { Notice } from '../../kernel/notices';
import { Trace } from '../../kernel/trace';
import type { World } from '../../kernel/world';
import { MAX_CLIENTS } from '../../model/settings';
import type { RunNotice } from '../../run/journal';
import type { WriteCounter } from './write-counter';

/** What a transaction that wrote, and was told that it had committed, made its client wait for. */
export interface CommitCost {
  /** Virtual microseconds from the call of `commit` to its return. */
  readonly latency: number;
  readonly roundTrips: number;
  /** From `begin` on, so with reads and locks. */
  readonly transactionRoundTrips: number;
}

interface Progress {
  readonly isOfJob: boolean;
  hasWritten: boolean;
  roundTrips: number;
  /** Set if it was sent whole, so that its commit lasts from the request to the answer. */
  isWhole?: boolean;
  /** As of the end of its latest operation. After the last one, `commit` is called within the same step. */
  operatedAt: number;
  operationRoundTrips: number;
}

/** A trace that counts costs instead of writing steps down. Like any trace, the recorder never changes the run. */
export class CostRecorder extends Trace {
  private readonly running = new Map<string, Progress>();
  private now = 0;

  constructor(
    private readonly onCommit: (cost: CommitCost) => void,
    private readonly storage?: WriteCounter,
  ) {
    super();
  }

  override move(world: World, move: Move): void {
    this.now = world.clocks.now;
    // A local server is part of its caller's process, and so no storage.
    if (move.do === 'deliver' && !move.call.to.handler!.local) this.storage?.open(world.hostOf(move.call.to));
    else this.storage?.close();
  }

  override handled(): void {
    this.storage?.close();
  }

  /** Requests sent together are one round trip. Background work keeps nobody waiting, and so makes no round trip. */
  override sent({ actor, caller, position }: Call): void {
    if (position > 0 || caller === undefined || caller.task !== undefined) return;
    const progress = this.running.get(actor);
    if (progress) progress.roundTrips++;
  }

  override notice(any: Notice): void {
    const notice = any as RunNotice;
    if (notice.type === 'invoke') {
      const isOfJob = notice.client > MAX_CLIENTS;
      const progress = { isOfJob, hasWritten: false, roundTrips: 0, operatedAt: 0, operationRoundTrips: 0 };
      this.running.set(notice.transaction, progress);
    }
    const progress = 'transaction' in notice && this.running.get(notice.transaction);
    if (!progress) return;
    if (notice.type === 'intent') {
      if (!progress.isWhole) Object.assign(progress, { isWhole: true, operatedAt: this.now });
    } else if (notice.type === 'access') {
      progress.hasWritten ||= notice.access.kind === 'write';
      if (!progress.isWhole)
        Object.assign(progress, { operatedAt: this.now, operationRoundTrips: progress.roundTrips });
    } else if (notice.type === 'outcome') {
      this.running.delete(notice.transaction);
      if (notice.outcome === 'committed') this.countCommit(progress);
    }
  }

  private countCommit({ isOfJob, hasWritten, roundTrips, operatedAt, operationRoundTrips }: Progress): void {
    if (!isOfJob && this.storage?.isCounting) this.storage.commits++;
    if (!hasWritten) return;
    const latency = this.now - operatedAt;
    this.onCommit({ latency, roundTrips: roundTrips - operationRoundTrips, transactionRoundTrips: roundTrips });
  }
}
