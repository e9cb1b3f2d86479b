import { copy } from './data';
import { Again, again, Effect, type Process, type Quorum, ready } from './effects';
import type { InputLog } from './input-log';
import type { Body, Client } from './participant';

const MAX_ATTEMPTS_WITHOUT_WAITING = 10_000;
const MAX_BACK_OFF_DOUBLINGS = 5;

/** A process is a generator or a single effect. */
type Running = Process<unknown>;

/** Each generator function has its own prototype, so looking `next` up on a generator is slow. */
const { next: nextOfGenerator } = Object.getPrototypeOf(function* () {}).prototype as Generator;

function advance(running: Running, input: unknown): { readonly done?: boolean; readonly value: unknown } {
  return running instanceof Effect ? running.next(input) : nextOfGenerator.call(running, input);
}

/** A process that waits for a quorum is shown the replies after each one, with this for those still to come. */
export const UNANSWERED = '\0unanswered';
/** What a routine gives while the replies so far do not settle its quorum. */
export const STILL_WAITING = new Effect('all', [], undefined);

function isSettled({ count, counts }: Quorum, replies: readonly unknown[]): boolean {
  const open = replies.filter((reply) => reply === UNANSWERED).length;
  const good = replies.filter((reply) => reply !== UNANSWERED && reply !== 'timeout' && counts(reply)).length;
  return good >= count || good + open < count;
}

interface Frame {
  readonly outer: Frame | undefined;
  readonly caller: Running;
  /** What a `retry` runs at each attempt. A `nest` has none. */
  readonly body: ((state: unknown, client: Client) => Process<unknown>) | undefined;
  readonly inputsBefore: number;
  backOffs: number;
  waitsBeforeAttempt: number;
}

/** The calls and sleeps that make up a wait. A request is copied, since it is looked at again while it is in flight. */
function partsOf(wait: Effect | undefined): readonly Effect[] {
  if (wait?.kind === 'begin') throw new Error('`all` cannot run transactions side by side');
  if (wait?.kind === 'all' || wait?.kind === 'any') return (wait.subject as Effect[]).flatMap(partsOf);
  return wait ? [new Effect(wait.kind, wait.subject, copy(wait.argument))] : [];
}

export type Resumable = Pick<Routine, 'resume' | 'awaitsQuorum' | 'idleSteps'>;

/** Runs one process from wait to wait, and carries out its `retry` loops. */
export class Routine {
  /** Steps spent on attempts that ended in a back-off: empty polls. */
  idleSteps = 0;
  private running: Running;
  private frame: Frame | undefined = undefined;
  private waits = 0;
  private quorum: Quorum | undefined = undefined;
  private isForked = false;

  constructor(
    readonly client: Client,
    body: Body,
    args: unknown,
    private readonly inputLog: InputLog | undefined,
    private readonly branch = '',
  ) {
    this.running = body(client as never, args as never);
  }

  /** Gives the process what it waited for. Returns what it waits for next, or nothing once it has ended. */
  resume(awaited: unknown): Effect | undefined {
    let input = awaited;
    if (this.quorum) {
      if (!isSettled(this.quorum, awaited as unknown[])) return STILL_WAITING;
      this.quorum = undefined;
      input = (awaited as unknown[]).map((reply) => (reply === UNANSWERED ? 'timeout' : reply));
    }
    this.waits++;
    if (this.inputLog && !this.isForked) {
      this.inputLog.branch = this.branch;
      // Another branch may have changed the memory, in an attempt that is forgotten.
      this.inputLog.add('input', this.branch ? [input, this.client.cache] : input);
    }
    for (let attempts = 0; attempts < MAX_ATTEMPTS_WITHOUT_WAITING; attempts++) {
      const { done, value } = advance(this.running, input);
      const frame = this.frame;
      input = undefined;
      if (!done) {
        if (!(value instanceof Effect)) throw new Error('a process used `yield` where it needs `yield*`');
        if (value.kind === 'all') this.quorum = value.argument as Quorum | undefined;
        if (value.kind !== 'retry' && value.kind !== 'nest' && value.kind !== 'fork') return value;
        this.enter(value);
      } else if (frame === undefined) {
        return undefined;
      } else if (value instanceof Again) {
        if (value.backOffMilliseconds > 0) return this.pause(frame, value);
        this.attempt(frame, value.state);
      } else {
        if (frame.body) this.fold(frame, 'result', value);
        this.frame = frame.outer;
        this.running = frame.caller;
        input = value;
      }
    }
    throw new Error(`a process retried ${MAX_ATTEMPTS_WITHOUT_WAITING} times without waiting for anything`);
  }

  get awaitsQuorum(): boolean {
    return this.quorum !== undefined || this.isForked;
  }

  private enter({ kind, subject, argument }: Effect): void {
    this.frame = {
      outer: this.frame,
      caller: this.running,
      body: kind === 'retry' ? (subject as Frame['body']) : undefined,
      inputsBefore: this.inputLog?.count ?? 0,
      backOffs: 0,
      waitsBeforeAttempt: 0,
    };
    if (kind === 'retry') this.attempt(this.frame, argument);
    else this.running = kind === 'fork' ? this.fork(subject as Running[]) : (subject as Running);
  }

  /**
   * Makes each process a branch, and waits for all their calls and sleeps together. Each one that ends resumes the
   * fork.
   */
  private *fork(processes: readonly Running[]): Process<unknown[]> {
    const results: unknown[] = processes.map(() => undefined);
    const branches = processes.map((process, index) => {
      function* body(): Process<void> {
        results[index] = yield* process;
      }
      const routine = new Routine(this.client, body, undefined, this.inputLog, `${this.branch}${index}.`);
      const wait = routine.resume(undefined);
      return { routine, wait, parts: partsOf(wait) };
    });
    this.isForked = true;
    // For each part, its position in the last wait, or -1 if it is new.
    let kept: number[] = [];
    while (branches.some(({ wait }) => wait)) {
      const allParts = branches.flatMap(({ parts }) => parts);
      const replies = (yield new Effect('any', allParts, kept)) as unknown[];
      let end = 0;
      kept = branches.flatMap((branch) => {
        const { routine, wait, parts } = branch;
        const start = end;
        end += parts.length;
        const own = replies.slice(start, end);
        const isDue = wait && (routine.awaitsQuorum || !own.includes(UNANSWERED));
        const next = isDue ? routine.resume(wait.kind === 'all' || wait.kind === 'any' ? own : own[0]) : STILL_WAITING;
        if (next === STILL_WAITING) return parts.map((_, at) => start + at);
        this.idleSteps += routine.idleSteps;
        routine.idleSteps = 0;
        Object.assign(branch, { wait: next, parts: partsOf(next) });
        const inner = next?.kind === 'any' ? (next.argument as number[]) : [];
        return branch.parts.map((_, at) => (inner[at] >= 0 ? start + inner[at] : -1));
      });
    }
    this.isForked = false;
    if (this.inputLog) this.inputLog.branch = this.branch;
    return results;
  }

  private attempt(frame: Frame, state: unknown): void {
    this.fold(frame, 'attempt', state);
    frame.waitsBeforeAttempt = this.waits;
    this.running = frame.body!(state, this.client);
  }

  private pause(frame: Frame, { state, backOffMilliseconds }: Again<unknown>): Effect {
    const requestAndReply = 2;
    this.idleSteps += (this.waits - frame.waitsBeforeAttempt) * requestAndReply + 1;
    this.fold(frame, 'pause', state);
    this.running = ready(again(state));
    const doublings = Math.min(frame.backOffs++, MAX_BACK_OFF_DOUBLINGS);
    return new Effect('sleep', backOffMilliseconds * (1 << doublings), undefined);
  }

  private fold(frame: Frame, kind: 'attempt' | 'pause' | 'result', data: unknown): void {
    this.inputLog?.fold(frame.inputsBefore, kind, data, this.client.cache);
  }
}
