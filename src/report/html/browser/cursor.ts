import type { Attributes, Child } from '../tags';
import { clamp, h } from './dom';

const PLAY_MILLISECONDS = 800;

/** The selected step of one run. Every panel draws itself from it. */
export class Cursor {
  step = 0;
  private timer: number | undefined;
  private readonly listeners: (() => void)[] = [];

  constructor(
    readonly last: number,
    /** The address of the page with this run at that step. */
    readonly hrefOf: (step: number) => string,
    /** Makes a move that Back will undo. */
    private readonly undoably: (move: () => void) => void,
  ) {}

  get isPlaying(): boolean {
    return this.timer !== undefined;
  }

  onMove(listener: () => void): void {
    this.listeners.push(listener);
  }

  go(step: number): void {
    this.pause();
    this.move(step);
  }

  jump(step: number): void {
    if (step === this.step) this.go(step);
    else this.undoably(() => this.go(step));
  }

  togglePlay(): void {
    if (this.isPlaying) {
      this.go(this.step);
      return;
    }
    this.timer = window.setInterval(() => this.move(this.step + 1), PLAY_MILLISECONDS);
    this.move(this.step === this.last ? 0 : this.step);
  }

  link(step: number, attributes: Attributes, ...children: Child[]): HTMLAnchorElement {
    return h('a', { ...attributes, href: this.hrefOf(step), 'data-step': step }, children);
  }

  private move(step: number): void {
    this.step = clamp(step, 0, this.last);
    if (this.step === this.last) this.pause();
    for (const listener of this.listeners) listener();
  }

  private pause(): void {
    clearInterval(this.timer);
    this.timer = undefined;
  }
}
