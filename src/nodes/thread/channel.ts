import type { Frame } from '../../support/user-frame';

/** Taken early, since the code under test is refused it. */
const { wait } = Atomics;

/** A longer message goes in pieces. */
const CAPACITY = 2 ** 20;
/**
 * To wake a thread on an idle core costs more than a turn does, so a thread first looks for its message this often. That
 * is wasted where every core is busy, so each time that it fails, the thread goes longer without trying.
 */
const [SPINS, MOST_SKIPS] = [20_000, 512];
/** The length of a piece that is not a message's last is negated. */
const [RECEIVER, LENGTH] = [0, 1];
const ENCODER = new TextEncoder();

/** What every thread of code under test finds in its `workerData`. */
export type ThreadData = { readonly memory: SharedArrayBuffer; readonly pulse: Int32Array };

export interface Answer<Question = never> {
  readonly result?: unknown;
  /** One line. With `isPlaced` it starts with a file and line. */
  readonly error?: string;
  readonly isPlaced?: boolean;
  /** Set if the watchdog has found the code in an endless loop. */
  readonly hang?: { readonly place: Frame | string | undefined };
  /** The order is not done until this is answered. */
  readonly question?: Question;
}

/** Two threads that take turns to send each other JSON. A run is synchronous, so each blocks while the other works. */
export class Channel {
  private readonly state: Int32Array;
  private readonly bytes: Buffer;
  private skips = 0;
  private skipsLeft = 0;

  /** The side that makes the memory sends first. To spin pays only where the other side is often quick. */
  constructor(
    private readonly side: 0 | 1,
    private readonly spins: boolean,
    readonly memory = new SharedArrayBuffer(CAPACITY),
  ) {
    this.state = new Int32Array(memory, 0, 2);
    this.bytes = Buffer.from(memory, this.state.byteLength);
  }

  send(message: object): void {
    for (let rest = JSON.stringify(message); rest !== ''; ) {
      const { read, written } = ENCODER.encodeInto(rest, this.bytes);
      rest = rest.slice(read);
      this.handOver(rest === '' ? written : -written);
      if (rest !== '') this.awaitTurn();
    }
  }

  /** Gives nothing if the time runs out. */
  receive<Message>(milliseconds = Number.POSITIVE_INFINITY): Message | undefined {
    if (this.spins && this.skipsLeft-- <= 0) {
      let spins = SPINS;
      while (spins > 0 && Atomics.load(this.state, RECEIVER) !== this.side) spins--;
      this.skipsLeft = this.skips = spins > 0 ? this.skips >> 1 : Math.min(MOST_SKIPS, 2 * this.skips + 1);
    }
    if (!this.awaitTurn(milliseconds)) return undefined;
    const { bytes, state } = this;
    let text = '';
    while (state[LENGTH] < 0) {
      text += bytes.toString('utf8', 0, -state[LENGTH]);
      this.handOver(0);
      this.awaitTurn();
    }
    return JSON.parse(text + bytes.toString('utf8', 0, state[LENGTH]));
  }

  private handOver(length: number): void {
    this.state[LENGTH] = length;
    Atomics.store(this.state, RECEIVER, 1 - this.side);
    Atomics.notify(this.state, RECEIVER);
  }

  private awaitTurn(milliseconds = Number.POSITIVE_INFINITY): boolean {
    // A notice of the last message may come late, and wake this thread before the next.
    while (Atomics.load(this.state, RECEIVER) !== this.side)
      if (wait(this.state, RECEIVER, 1 - this.side, milliseconds) === 'timed-out') return false;
    return true;
  }
}
