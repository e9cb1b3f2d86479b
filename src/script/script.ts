import type { Violation } from '../check/violation';
import type { Outcome } from '../history/observed';
import { AUDIT_ID, type RunHistory, type TransactionRecord, type Value } from '../history/run';
import { FairOrder } from '../kernel/fair-order';
import type { Call, Node } from '../kernel/node';
import { type MessageAction, type MessageStep, messageName, SESSION_LEASE, type Step } from '../kernel/steps';
import { Trace, type TraceEntry } from '../kernel/trace';
import type { World } from '../kernel/world';
import { transactionName } from '../run/client';
import { Execution } from '../run/execution';
import type { Setup } from '../run/scenario';
import { watchInput } from '../run/watchdog/watchdog';
import { ScriptError } from './expect';
import { type Scene, setupOf } from './scene';

/** A row as its model describes it: the cells of each column, newest first. */
export type Cells = Readonly<Record<string, readonly string[]>>;

/** A caption, and the steps that it speaks of. */
export interface Section {
  readonly caption: string;
  /** The index of the section's first step in the run. */
  readonly start: number;
  readonly entries: readonly TraceEntry[];
  /** Every key's row after the last of these steps. */
  readonly rows: ReadonlyMap<string, Cells>;
}

/** What a script has done so far. */
export interface Recording {
  readonly label: string | undefined;
  readonly setup: Setup;
  readonly entries: readonly TraceEntry[];
  readonly sections: readonly Section[];
  readonly violation: Violation | undefined;
}

export interface Ending {
  readonly history: RunHistory;
  /** What the audit read, without the keys that hold nothing. */
  readonly final: Readonly<Record<string, Value>>;
  readonly violation: Violation | undefined;
}

const MAX_STEPS_OF_ONE_ACTOR = 10_000;

/** The world decides afresh at each check whether a session has ended. In a script, a dead client's stays ended. */
class ScriptOrder extends FairOrder {
  override sessionIsDue(judge: Node, holder: Node | undefined): boolean {
    const endsSession = ({ step }: TraceEntry): boolean =>
      step.do === 'expire' && step.lease === SESSION_LEASE && this.world.nodeOf(step.of) === holder;
    if (super.sessionIsDue(judge, holder)) return true;
    return holder?.up === false && this.world.trace!.entries.some(endsSession);
  }
}

/**
 * Drives a model by named steps. Unlike a replay, a script skips nothing: a step that is not enabled is an error.
 *
 * A message is named by who sent it (`by`), its `request` type and, where that leaves a choice, its key or its server.
 */
export class Script {
  private readonly trace = new Trace();
  private readonly execution: Execution;
  private readonly order: FairOrder;
  private readonly world: World;
  private readonly closedSections: Section[] = [];
  private openSection = { caption: '', start: 0 };
  /** The first invariant to break at a step. The script goes on, to show the harm. */
  private breach: Violation | undefined = undefined;
  private ending: Ending | undefined = undefined;

  constructor(private readonly scene: Scene) {
    this.execution = watchInput(() => new Execution(setupOf(scene), this.trace));
    this.world = this.execution.world;
    this.order = new ScriptOrder(this.world);
    this.execution.onBreach = (breach) => {
      this.breach ??= breach;
    };
    watchInput(() => this.execution.start());
  }

  /** Captions the steps that follow. */
  say(caption: string): this {
    this.closedSections.push(...this.currentSection());
    this.openSection = { caption, start: this.trace.entries.length };
    return this;
  }

  /** Takes steps as a saved case spells them. */
  take(...steps: readonly Step[]): this {
    this.checkUnfinished();
    for (const step of steps) if (!watchInput(() => this.world.take(step))) throw this.notEnabled(JSON.stringify(step));
    return this;
  }

  begin(transaction: string): this {
    return this.take({ do: 'begin', by: transaction });
  }

  /** Hands a request to its server. */
  deliver(by: string, request: string, keyOrServer?: string): this {
    return this.message('deliver', by, request, keyOrServer);
  }

  /** Hands the answer back. */
  reply(by: string, request: string, keyOrServer?: string): this {
    return this.message('reply', by, request, keyOrServer);
  }

  /** A whole round trip: `deliver`, then `reply`. */
  call(by: string, request: string, keyOrServer?: string): this {
    return this.deliver(by, request, keyOrServer).reply(by, request, keyOrServer);
  }

  /** Loses a request or, if that has been delivered, its answer. */
  drop(by: string, request: string, keyOrServer?: string): this {
    return this.message('drop', by, request, keyOrServer);
  }

  timeout(by: string, request: string, keyOrServer?: string): this {
    return this.message('timeout', by, request, keyOrServer);
  }

  /** Crashes a server, or the client of a transaction. */
  crash(node: string): this {
    return this.take({ do: 'crash', node });
  }

  restart(server: string): this {
    return this.take({ do: 'restart', node: server });
  }

  /** Ends a lease, such as the `session` or the `lock` of a transaction. Something must look at the lease before the end. */
  expire(lease: string, of: string): this {
    return this.take({ do: 'expire', lease, of });
  }

  /** Moves true time forward to this many milliseconds. Time starts at 1000. */
  tick(to: number): this {
    return this.take({ do: 'tick', to });
  }

  /** Sets the clock of a server, or of a transaction's client, this far ahead. Beyond the model's bound, that is a fault. */
  skew(node: string, offset: number): this {
    const isBeyond = Math.abs(offset) > this.world.clocks.bound;
    return this.take({ do: 'skew', node, offset, ...(isBeyond && { beyond: true }) });
  }

  /** Ends a sleep, a back-off or a wait for the clock. */
  wake(by: string, task?: string): this {
    return this.take({ do: 'wake', by, task });
  }

  /**
   * Moves the messages of `by` and nobody else's, oldest first, until none can move. With `before`, stops once the
   * oldest is a request of that type, and leaves it undelivered.
   */
  proceed(by: string, { before }: { readonly before?: string } = {}): this {
    this.checkUnfinished();
    for (let taken = 0; taken < MAX_STEPS_OF_ONE_ACTOR; taken++) {
      const next = this.world.calls.find((call) => call.actor === by && moveOf(call) !== undefined);
      if (next === undefined) {
        if (before !== undefined) throw new ScriptError(`${by} stopped without sending any ${before}`);
        if (taken === 0) throw this.notEnabled(`any message of ${by}`);
        return this;
      }
      if (next.state === 'request' && next.request.type === before) return this;
      this.move(moveOf(next)!, next);
    }
    throw new ScriptError(`${by} was still sending messages after ${MAX_STEPS_OF_ONE_ACTOR} steps`);
  }

  /**
   * Moves everybody's messages, oldest first, and ends waits for the clock, for at most this many steps. Nothing begins,
   * times out or expires, and no back-off ends. Unlike `idle`, this shows who gets on without waiting for any of those.
   */
  flow(steps = MAX_STEPS_OF_ONE_ACTOR): this {
    this.checkUnfinished();
    for (let taken = 0; taken < steps; taken++) {
      const call = this.world.calls.find((each) => moveOf(each) !== undefined);
      const sleeper = this.world.coroutines().find((each) => each.waitsFor === 'wake' && each.wakesAt !== undefined);
      if (call) this.move(moveOf(call)!, call);
      else if (sleeper) watchInput(() => this.world.apply({ do: 'wake', coroutine: sleeper }));
      else break;
    }
    return this;
  }

  /** Lets everything run in the fair order, leases running out too, for at most this many steps. Nobody restarts. */
  idle(steps: number): this {
    this.checkUnfinished();
    for (let taken = 0; taken < steps && watchInput(() => this.order.step()); ) taken++;
    return this;
  }

  /** Restarts every server, runs to the end, audits and checks. Any violation but that of `breaks` is an error. */
  finish({ breaks }: { readonly breaks?: string } = {}): Ending {
    this.checkUnfinished();
    const [unseen] = this.world.decisions.scripted;
    if (unseen?.do === 'choose') throw new ScriptError(`${unseen.of} never came to the choice ${unseen.name}`);
    if (unseen) throw new ScriptError(`nothing looked at the ${unseen.lease} lease of ${unseen.of} after it expired`);
    const { violation: last, reason } = watchInput(() => this.execution.conclude(undefined, this.order));
    const violation = last && last.property === breaks ? last : (this.breach ?? last);
    const history = this.execution.journal;
    const audited = history.transactions.some(({ id }) => id === AUDIT_ID);
    const reads = audited ? this.reads(transactionName(AUDIT_ID)) : [];
    const final = Object.fromEntries(reads.filter((read): read is [string, Value] => read[1] !== null));
    this.ending = { history, final, violation };
    if (reason !== undefined) throw new ScriptError(`the run could not be judged: ${reason}`);
    if (violation?.property === breaks) return this.ending;
    const found = violation ? `${violation.property}: ${violation.message}` : 'none';
    throw new ScriptError(`expected ${breaks ? `a violation of ${breaks}` : 'no violation'}, but found ${found}`);
  }

  row(key: string): Cells {
    const cells = this.rows().get(key);
    if (cells === undefined) throw new ScriptError(`no server describes a row ${JSON.stringify(key)}`);
    return cells;
  }

  /** What a transaction's client was told, or `unfinished`. */
  outcome(transaction: string): Outcome | 'unfinished' {
    const { outcome, completedAt } = this.recordOf(transaction);
    return Number.isFinite(completedAt) ? outcome : 'unfinished';
  }

  /** What a transaction has read so far, in order. */
  reads(transaction: string): [key: string, value: Value | null][] {
    const { accesses } = this.recordOf(transaction);
    return accesses.filter(({ kind }) => kind === 'read').map(({ key, value }) => [key, value]);
  }

  /** The steps so far, as a saved case spells them. Clocks and time show as `skew` and `tick` steps. */
  steps(): Step[] {
    return this.trace.steps();
  }

  /** @internal */
  recording(): Recording {
    return {
      label: this.scene.label,
      setup: this.execution.setup,
      entries: this.trace.entries,
      sections: [...this.closedSections, ...this.currentSection()],
      violation: this.ending?.violation,
    };
  }

  private currentSection(): Section[] {
    const entries = this.trace.entries.slice(this.openSection.start);
    const isEmpty = entries.length === 0 && this.openSection.caption === '';
    return isEmpty ? [] : [{ ...this.openSection, entries, rows: this.rows() }];
  }

  private rows(): Map<string, Cells> {
    const rows = new Map<string, Cells>();
    for (const node of this.world.nodes) {
      if (!node.server?.describeRow) continue;
      for (const [key, row] of this.world.hostOf(node).rows) rows.set(key, node.server.describeRow(row));
    }
    return rows;
  }

  private recordOf(transaction: string): TransactionRecord {
    const record = this.execution.journal.transactions.findLast(({ id }) => transactionName(id) === transaction);
    if (record === undefined) throw new ScriptError(`${transaction} has not begun`);
    return record;
  }

  private message(action: MessageAction, by: string, request: string, keyOrServer: string | undefined): this {
    this.checkUnfinished();
    const call = this.world.calls.find(
      (each) =>
        each.actor === by &&
        each.request.type === request &&
        (keyOrServer === undefined || keyOrServer === each.request.key || keyOrServer === each.to.name) &&
        each.allows(action),
    );
    if (call === undefined) throw this.notEnabled(spell({ do: action, by, request, key: keyOrServer }));
    this.move(action, call);
    return this;
  }

  private move(action: MessageAction, call: Call): void {
    watchInput(() => this.world.apply({ do: action, call }));
  }

  private notEnabled(wanted: string): ScriptError {
    const enabled = this.world.calls.flatMap((call) => (moveOf(call) ? spell(call.step(moveOf(call)!)) : []));
    for (const { waitsFor, actor } of this.world.coroutines())
      if (waitsFor !== 'replies') enabled.push(`${waitsFor} ${actor}`);
    const instead = enabled.length > 0 ? `these are: ${[...new Set(enabled)].join('; ')}` : 'nothing is under way';
    return new ScriptError(`at step ${this.trace.entries.length + 1}, ${wanted} is not enabled; ${instead}`);
  }

  private checkUnfinished(): void {
    if (this.ending) throw new ScriptError('a script can take no step after it has finished');
  }
}

/** The step that takes a call forward without a fault. */
function moveOf(call: Call): 'deliver' | 'reply' | undefined {
  return (['deliver', 'reply'] as const).find((action) => call.allows(action));
}

function spell(step: MessageStep): string {
  return `${step.do} ${messageName(step)}${step.to === undefined ? '' : ` to ${step.to}`}`;
}

/** Starts a script outside any demo, as in a test. */
export function script(scene: Scene): Script {
  return new Script(scene);
}
