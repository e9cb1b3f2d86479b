/** What the page's address holds: a step for each run and, of several runs, which is in front. */
export interface Place {
  readonly steps: readonly (number | undefined)[];
  readonly run: number;
}

/** Browsers refuse a page that rewrites its address more than about ten times a second. */
const PAUSE_MILLISECONDS = 120;

/** Such as `#step=4`, or `#step=4,9&run=2`. */
export function hrefOf({ steps, run }: Place): string {
  return `#step=${steps}${steps.length > 1 ? `&run=${run + 1}` : ''}`;
}

export function placeInAddress(): Place {
  const fields = new URLSearchParams(location.hash.slice(1));
  const whole = (text: string | null): number | undefined => (/^\d+$/.test(text ?? '') ? Number(text) : undefined);
  return { steps: fields.get('step')?.split(',').map(whole) ?? [], run: (whole(fields.get('run')) ?? 1) - 1 };
}

/** The slide that the address names, from 0, if it is that of a lecture: `#lecture=3`, or `#lecture=end`. */
export function slideInAddress(): number | undefined {
  const slide = /^#lecture(?:=(\d+|end))?$/.exec(location.hash);
  return slide ? (slide[1] === 'end' ? Number.POSITIVE_INFINITY : Number(slide[1] ?? 1) - 1) : undefined;
}

/** Keeps the address up to date. Stepping rewrites the browser's latest entry; a jump adds one, for Back to undo. */
export class Address {
  private pause: number | undefined;

  constructor(private readonly current: () => string) {}

  update(): void {
    if (this.pause !== undefined || !this.write()) return;
    this.pause = window.setTimeout(() => {
      this.pause = undefined;
      this.update();
    }, PAUSE_MILLISECONDS);
  }

  jump(move: () => void): void {
    this.write();
    history.pushState(null, '', location.hash);
    move();
    this.write();
  }

  private write(): boolean {
    const href = this.current();
    if (href === location.hash || document.querySelector('.lecture')) return false;
    history.replaceState(null, '', href);
    return true;
  }
}
