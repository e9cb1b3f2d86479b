import { ModelFailure } from '../../model/model-failure';

/** A process is started again after so many milliseconds for each time that it has ended, up to the most. */
const [RESTART_DELAY, MOST_RESTART_DELAY] = [100, 1_000];
/** With no fault to blame, a process that ends so often in a row never comes up. That takes about half a minute. */
const MOST_FAILED_STARTS = 30;
/** One that is seen to run for so many microseconds has come up. A jump of the clocks counts only as the longest gap. */
const [STEADY_AFTER, LONGEST_GAP] = [10_000_000, 1_000_000];

/** Keeps track of a process that ends by itself. */
export class Supervisor {
  isRunning = true;
  /** The last line that the process has printed, in a run that will be shown. */
  lastLine: string | undefined = undefined;
  /** How often the process has ended since it last did its work, and how often of those with the faults over. */
  private exits = 0;
  private failedStarts = 0;
  private uptime = 0;
  private seenAt = 0;

  constructor(private readonly name: string) {}

  started(now: number): void {
    this.isRunning = true;
    this.uptime = 0;
    this.seenAt = now;
  }

  /** The process has answered somebody, and so has come up. */
  answered(): void {
    this.exits = this.failedStarts = 0;
  }

  /** Gives the milliseconds until the next start. */
  ended(words: string, areFaultsOver: boolean): number {
    this.isRunning = false;
    if (areFaultsOver && ++this.failedStarts >= MOST_FAILED_STARTS) {
      const printed = this.lastLine === undefined ? '' : `, after printing ${JSON.stringify(this.lastLine)}`;
      const ending = `it has ended ${MOST_FAILED_STARTS} times in a row, and the last time it ${words}${printed}`;
      throw new ModelFailure('progress', `With no fault under way, ${this.name} never comes up: ${ending}.`);
    }
    return Math.min(MOST_RESTART_DELAY, RESTART_DELAY * ++this.exits);
  }

  /** Whether the process has ended lately, and may do so again. */
  isUnsteady(now: number): boolean {
    this.uptime += Math.max(0, Math.min(LONGEST_GAP, now - this.seenAt));
    this.seenAt = now;
    return this.exits > 0 && (!this.isRunning || this.uptime < STEADY_AFTER);
  }
}
