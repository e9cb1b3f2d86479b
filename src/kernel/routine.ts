import { canonical } from './data';
import { Again, again, Effect, type Process, ready } from './effects';
import type { Body, Client } from './participant';

const MAX_ATTEMPTS_WITHOUT_WAITING = 10_000;
const MAX_BACK_OFF_DOUBLINGS = 5;

type Running = Iterator<Effect, unknown, unknown>;

interface RetryFrame {
  readonly outer: RetryFrame | undefined;
  readonly caller: Running;
  readonly body: (state: unknown, client: Client) => Process<unknown>;
  readonly trailLength: number;
  backOffs: number;
  waitsBeforeAttempt: number;
}

/** Runs one process from wait to wait, and carries out its `retry` loops. */
export class Routine {
  /** Steps spent on attempts that ended in a back-off: empty polls. */
  idleSteps = 0;
  private running: Running;
  private frame: RetryFrame | undefined = undefined;
  private waits = 0;

  constructor(
    readonly client: Client,
    body: Body,
    args: unknown,
    /** If given, kept as the inputs that still matter: with the body and its arguments, they fix the state. */
    readonly trail: string[] | undefined = undefined,
  ) {
    this.running = body(client as never, args as never)[Symbol.iterator]();
  }

  /** Gives the process what it waited for. Returns what it waits for next, or nothing once it has ended. */
  resume(awaited: unknown): Effect | undefined {
    let input = awaited;
    this.waits++;
    this.trail?.push(canonical(input));
    for (let attempts = 0; attempts < MAX_ATTEMPTS_WITHOUT_WAITING; attempts++) {
      const { done, value } = this.running.next(input);
      const frame = this.frame;
      input = undefined;
      if (!done) {
        if (!(value instanceof Effect)) throw new Error('a process used `yield` where it needs `yield*`');
        if (value.kind !== 'retry') return value;
        this.enter(value);
      } else if (frame === undefined) {
        return undefined;
      } else if (value instanceof Again) {
        if (value.backOffMilliseconds > 0) return this.pause(frame, value);
        this.attempt(frame, value.state);
      } else {
        this.fold(frame, 'result', value);
        this.frame = frame.outer;
        this.running = frame.caller;
        input = value;
      }
    }
    throw new Error(`a process retried ${MAX_ATTEMPTS_WITHOUT_WAITING} times without waiting for anything`);
  }

  private enter(retry: Effect): void {
    this.frame = {
      outer: this.frame,
      caller: this.running,
      body: retry.subject as RetryFrame['body'],
      trailLength: this.trail?.length ?? 0,
      backOffs: 0,
      waitsBeforeAttempt: 0,
    };
    this.attempt(this.frame, retry.argument);
  }

  private attempt(frame: RetryFrame, state: unknown): void {
    this.fold(frame, 'attempt', state);
    frame.waitsBeforeAttempt = this.waits;
    this.running = frame.body(state, this.client)[Symbol.iterator]();
  }

  private pause(frame: RetryFrame, { state, backOffMilliseconds }: Again<unknown>): Effect {
    const requestAndReply = 2;
    this.idleSteps += (this.waits - frame.waitsBeforeAttempt) * requestAndReply + 1;
    this.fold(frame, 'pause', state);
    this.running = ready(again(state))[Symbol.iterator]();
    const doublings = Math.min(frame.backOffs++, MAX_BACK_OFF_DOUBLINGS);
    return new Effect('sleep', backOffMilliseconds * (1 << doublings), undefined);
  }

  private fold(frame: RetryFrame, kind: 'attempt' | 'pause' | 'result', data: unknown): void {
    if (this.trail === undefined) return;
    this.trail.length = frame.trailLength;
    this.trail.push(`${kind} ${canonical(data)} ${canonical(this.client.memory)}`);
  }
}
