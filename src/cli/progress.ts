const BAR_WIDTH = 24;
const REDRAW_MILLISECONDS = 100;
/** A log gets a line now and then, in place of a bar. */
const LOG_MILLISECONDS = 10_000;

/** Shows progress on standard error. */
export class Progress {
  private shownAt = performance.now();

  /** `fraction` is the share that is done, if that is known. */
  show(text: string, fraction?: number): void {
    const { stderr } = process;
    if (performance.now() - this.shownAt < (stderr.isTTY ? REDRAW_MILLISECONDS : LOG_MILLISECONDS)) return;
    this.shownAt = performance.now();
    const filled = Math.round(Math.min(1, fraction ?? 0) * BAR_WIDTH);
    const line = fraction === undefined ? text : `[${'#'.repeat(filled).padEnd(BAR_WIDTH, '.')}] ${text}`;
    stderr.write(stderr.isTTY ? `\r${line.slice(0, (stderr.columns || 80) - 1)}\x1b[K` : `${line}\n`);
  }

  clear(): void {
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  }
}
