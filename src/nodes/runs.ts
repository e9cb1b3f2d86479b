import type { Model } from '../model/model';
import type { Runtime } from './runtime';
import { States } from './states';

/** The first runs, and then one in so many, are made twice over, to see that the code depends on its inputs alone. */
const [FIRST_RUNS_VERIFIED, VERIFY_EVERY] = [4, 32];
/** Runs that begin alike, as in shrinking and searches, share their machines' turns, up to so many. */
const MOST_STATES_KEPT = 200_000;

/** Gives each run of one model its `States`. */
export class Runs {
  private latest: States | undefined = undefined;
  private seed: string | undefined = undefined;
  private count = 0;
  private isListening = false;

  constructor(private readonly runtime: () => Runtime) {}

  /** Runs that follow each other with the same `seed` share their states. */
  next(seed?: string): States {
    const earlier = this.latest;
    try {
      if (++this.count <= FIRST_RUNS_VERIFIED + 1 || this.count % VERIFY_EVERY === 0) earlier?.verify();
    } finally {
      this.forget();
    }
    const isShared = seed !== undefined && seed === this.seed && earlier && this.isUsable(earlier);
    this.seed = seed;
    this.latest = isShared ? earlier : new States(this.runtime());
    this.latest.runtime.keepsOutput = this.isListening;
    return this.latest;
  }

  forget(): void {
    this.latest?.release();
    this.latest = undefined;
  }

  /** A model's `listen`. `source` is what a report calls the output. */
  listener(source: string, printed = () => this.latest?.printed): Model['listen'] {
    return () => {
      this.isListening = true;
      return () => {
        this.isListening = false;
        return { source, text: printed() ?? '' };
      };
    };
  }

  private isUsable({ runtime, size }: States): boolean {
    return !runtime.hasEnded && runtime.keepsOutput === this.isListening && size < MOST_STATES_KEPT;
  }
}
