import type { Violation } from '../../check/violation';
import { undeclaredBound } from '../../kernel/clocks';
import { copy } from '../../kernel/data';
import type { Effect, Request } from '../../kernel/effects';
import { beat } from '../../kernel/heartbeat';
import { Coroutine } from '../../kernel/node';
import { STILL_WAITING, UNANSWERED } from '../../kernel/routine';
import { modelError } from '../../run/check-run';
import type { Random } from '../../support/random';
import { HashedItems, sameItems } from '../search/pair-map';
import { type Decided, everyChoice } from './choices';
import type { Context, Message, Origin } from './context';
import { type Datum, hashOf, trimmed } from './interner';
import type { Log } from './logs';
import { type Output, type Outputs, requireSame } from './purity';
import { Recorder } from './recorder';

interface Wait {
  /** A process with branches counts as waiting for a `quorum`, since it too is shown each reply as it comes. */
  readonly kind: 'call' | 'all' | 'quorum' | 'begin' | 'wake';
  readonly actor: string;
  readonly calls: readonly Message[];
  /** The reading of its clock that it waits for, if it does. */
  readonly wakesAt?: number | undefined;
}

/** One resumption of a process, with what it did, so that a rerun can be held to it. */
interface Resumption {
  readonly input: Datum;
  readonly answers: readonly number[];
  readonly outputs: Outputs;
}

/** A waiting process. A generator cannot be copied, but it is fixed by its origin and its inputs. */
export interface ProcessState extends Wait {
  readonly id: number;
  readonly origin: Origin;
  readonly inputLog: readonly Datum[];
  /** One way to get here. */
  readonly path: readonly Resumption[];
  /** By input. */
  readonly resumptions: Map<number, ProcessEntry>;
  /** The generator that got here, until its one chance to go on is used. */
  live: Rerun | undefined;
}

/** What an input does to a process: a transition for each way in which its timers, choices and clock can go. */
export interface ProcessEntry {
  readonly origin: Origin;
  /** Missing for the start. */
  readonly from: ProcessState | undefined;
  readonly input: Datum;
  readonly transitions: readonly Transition[];
  /** The last search that used it. */
  usedBy: object | undefined;
  /** A bit for each renaming under which it is known to hold. */
  holdsUnder: number;
}

export interface Transition {
  readonly origin: Origin;
  readonly resumption: Resumption;
  readonly decisions: readonly Decided[];
  /** Missing once the process has ended. */
  readonly next: ProcessState | undefined;
  /** Whether the replies that it was shown make no quorum yet, so that it has done nothing. */
  readonly isStillWaiting: boolean;
  /** For each call of `next`, its position among the last ones if another branch is still waiting for it. */
  readonly kept: readonly number[] | undefined;
  readonly spawns: readonly Origin[];
  /** The notices for the node's own record, and those for the shared history. */
  readonly record: Log;
  readonly shared: Log;
  /** `shared`, for a search that keeps the order of the calls to commit. */
  readonly sharedWithCalls: Log;
  /** Those of `shared` that do not bear on the real-time order. */
  readonly claims: Log;
  readonly error: Violation | undefined;
}

function describeWait(wait: Wait | undefined): Output[] {
  return wait ? [wait.kind, wait.wakesAt, 'as', wait.actor, ...wait.calls] : ['its end'];
}

const NO_QUORUM: Outputs = ['no quorum yet'];

/** One real generator, run from its start. */
class Rerun {
  readonly step: Recorder;
  wait: Wait | undefined;
  isStillWaiting = false;
  effect: Effect | undefined = undefined;
  private coroutine: Coroutine | undefined = undefined;
  /** Over known ground the log gets blanks, which keep its length. */
  private isLogged = false;

  constructor(
    private readonly context: Context,
    private readonly origin: Origin,
  ) {
    const entryOf = (data: unknown): Datum | undefined => (this.isLogged ? context.data.of(data) : undefined);
    this.step = new Recorder(context, origin.node, { entryOf });
  }

  get inputLog(): Datum[] {
    return (this.coroutine?.inputLog?.entries ?? []) as Datum[];
  }

  resume(input: Datum, script: readonly number[]): Outputs {
    const { step } = this;
    try {
      const effect = this.advance(input, script, false);
      this.isStillWaiting = effect === STILL_WAITING;
      if (!this.isStillWaiting) this.wait = effect && this.waitOf(effect);
    } catch (thrown) {
      step.error = modelError(thrown);
      this.isStillWaiting = false;
      this.wait = undefined;
    }
    this.context.constants.requireUnchanged(() => nameOf(this.origin));
    return this.isStillWaiting ? NO_QUORUM : step.outputs(describeWait(this.wait));
  }

  /** From here on the log is kept. `known` is what it holds so far. */
  startLog(known: readonly Datum[]): this {
    const { inputLog } = this;
    for (let at = 0; at < known.length; at++) inputLog[at] = known[at];
    this.isLogged = true;
    return this;
  }

  advance(input: Datum, script: readonly number[], isKnown: boolean): Effect | undefined {
    const { node, actor, task, body, args } = this.origin;
    const step = this.step.beginStep(script);
    beat();
    step.isDeaf = isKnown;
    step.decisions.isTooEarly = this.coroutine === undefined && task === undefined;
    this.coroutine ??= new Coroutine(step, 0, step.node, actor, task, body, task === undefined ? args : copy(args));
    const hasEnded = (part: Effect, at: number): boolean =>
      part.kind === 'until' && input.items![at].data !== UNANSWERED;
    const ended = this.effect?.kind === 'any' ? (this.effect.subject as Effect[]).find(hasEnded) : this.effect;
    if (ended?.kind === 'until') step.decisions.await(node, ended.subject as number);
    const effect = this.coroutine.routine.resume(copy(input.data));
    this.effect = effect;
    if (effect?.kind === 'begin') this.coroutine.actor = effect.subject as string;
    return effect;
  }

  private waitOf(effect: Effect): Wait {
    const { actor, routine } = this.coroutine!;
    if (effect.kind === 'begin') return { kind: 'begin', actor, calls: [] };
    const parts = Array.isArray(effect.subject) ? (effect.subject as Effect[]) : [effect];
    if (this.context.readings === undefined && parts.some(({ kind }) => kind === 'until')) throw undeclaredBound();
    if (effect.kind === 'sleep') return { kind: 'wake', actor, calls: [] };
    if (effect.kind === 'until') return { kind: 'wake', actor, calls: [], wakesAt: effect.subject as number };
    const calls = parts.map(({ kind, subject, argument }) =>
      kind === 'call'
        ? this.context.message(actor, this.origin.node, subject as string, argument as Request)
        : this.context.message(actor, this.origin.node, null, { type: kind }),
    );
    return { kind: routine.awaitsQuorum ? 'quorum' : (effect.kind as 'call' | 'all'), actor, calls };
  }
}

function nameOf({ node, actor, task }: Origin): string {
  return task === undefined ? node : `${actor}'s ${task}`;
}

/** A walk takes at most this many steps, and goes round a loop of waiting at most this often. */
const [LONGEST_WALK, MOST_ROUNDS] = [2_000, 120];

/** The states of all processes, and the transitions between them, each worked out once by running the real code. */
export class Processes {
  readonly nothing: Datum;
  /** How many entries have been worked out. */
  size = 0;
  private readonly states = new HashedItems<ProcessState>();
  private readonly starts = new Map<Origin, ProcessEntry>();

  constructor(private readonly context: Context) {
    this.nothing = context.data.of(undefined);
  }

  start(origin: Origin): ProcessEntry {
    if (!this.starts.has(origin)) this.starts.set(origin, this.extend(origin, undefined, this.nothing));
    return this.starts.get(origin)!;
  }

  resume(state: ProcessState, input: Datum): ProcessEntry {
    let entry = state.resumptions.get(input.id);
    if (entry === undefined) {
      entry = this.extend(state.origin, state, input);
      state.resumptions.set(input.id, entry);
    }
    return entry;
  }

  /**
   * Runs real processes along random paths of the known transitions, and holds them to each. The paths go through
   * attempts that `retry` has forgotten, and round its loops, so they show up a body that leaves something behind.
   */
  testByWalks(steps: number, random: Random): void {
    const starts = [...this.starts.values()];
    for (let left = steps; left > 0 && starts.length > 0; ) {
      let entry: ProcessEntry | undefined = random.pick(starts);
      const rerun = new Rerun(this.context, entry.origin);
      const habits = new Map<ProcessState, ProcessEntry>();
      let rounds = random.chance(0.1) ? MOST_ROUNDS : random.below(4);
      let lastRepeated: ProcessState | undefined;
      let hasForgotten = false;
      for (let taken = 0; entry && taken < LONGEST_WALK; taken++, left--) {
        const { resumption, next, isStillWaiting }: Transition = random.pick(entry.transitions);
        const { origin, input } = entry;
        const place = (): string =>
          `${nameOf(origin)}, ${hasForgotten ? 'after a `retry` that should forget its attempts' : `given ${input.text}`},`;
        requireSame(place, resumption.outputs, rerun.resume(input, resumption.answers));
        if (next === undefined) break;
        hasForgotten ||= !isStillWaiting && next.path.at(-1) !== resumption;
        const habit = habits.get(next);
        lastRepeated ??= habit && next;
        entry = habit && rounds > 0 ? habit : random.pick([...next.resumptions.values()]);
        if (next === lastRepeated) rounds--;
        if (entry) habits.set(next, entry);
      }
      left--;
    }
  }

  /** Runs a process along a path again, and holds it to its last step. */
  private rerun(origin: Origin, path: readonly Resumption[]): Rerun {
    const rerun = new Rerun(this.context, origin);
    path.forEach(({ input, answers, outputs }, position) => {
      const place = (): string =>
        `${nameOf(origin)}, ${position === 0 ? 'at its start' : `given ${input.text} as input ${position}`},`;
      if (position === path.length - 1) requireSame(place, outputs, rerun.resume(input, answers));
      else rerun.advance(input, answers, true);
    });
    return rerun;
  }

  private extend(origin: Origin, from: ProcessState | undefined, input: Datum): ProcessEntry {
    const { path = [], inputLog = [], live } = from ?? {};
    if (from) from.live = undefined;
    this.size++;
    const transitions = everyChoice((script) => {
      const rerun = (script.length === 0 && live) || this.rerun(origin, path).startLog(inputLog);
      const outputs = rerun.resume(input, script);
      const { step } = rerun;
      const { decisions: choices, spawns, error } = step;
      const resumption = { input, answers: trimmed(choices.answers), outputs: trimmed(outputs) };
      const { isStillWaiting } = rerun;
      const { record, shared, sharedWithCalls, claims } = this.logsOf(step, origin, from?.actor ?? origin.actor);
      const transition = {
        origin,
        resumption,
        decisions: trimmed(choices.taken),
        next: isStillWaiting ? from : rerun.wait && this.intern(origin, rerun, from, resumption),
        isStillWaiting,
        kept: rerun.effect?.kind === 'any' ? (rerun.effect.argument as number[]) : undefined,
        spawns: trimmed(spawns),
        record,
        shared,
        sharedWithCalls,
        claims,
        error,
      };
      return [transition, choices];
    });
    return { origin, from, input, transitions, usedBy: undefined, holdsUnder: 0 };
  }

  private logsOf(
    step: Recorder,
    { task }: Origin,
    actor: string,
  ): Pick<Transition, 'record' | 'shared' | 'sharedWithCalls' | 'claims'> {
    const { logs, data: pool } = this.context;
    if (step.notices.length + step.decisions.taken.length === 0) {
      return { record: logs.empty, shared: logs.empty, sharedWithCalls: logs.empty, claims: logs.empty };
    }
    // The shared history tells a transaction's own claim from those of others.
    const notices = step.notices.map((notice) => {
      const { data } = notice;
      const isOwn = data.type === 'commit-ts' && task === undefined && data.transaction === actor;
      return isOwn ? pool.of({ ...data, isOwn }) : notice;
    });
    const looks = step.looks();
    const only = (...types: string[]): Log =>
      logs.of([...looks, ...notices.filter(({ data }) => types.includes(data.type))]);
    return {
      record: logs.of(notices.filter(({ data }) => data.type !== 'commit-ts')),
      shared: only('invoke', 'outcome', 'commit-ts'),
      sharedWithCalls: only('invoke', 'commit-call', 'outcome', 'commit-ts'),
      claims: only('commit-ts'),
    };
  }

  private intern(origin: Origin, live: Rerun, from: ProcessState | undefined, last: Resumption): ProcessState {
    const { states } = this;
    const { inputLog } = live;
    const wait = live.wait!;
    const hash = hashOf(inputLog, origin.id);
    for (let nth = 0; ; nth++) {
      const known = states.find(hash, nth);
      if (known === undefined) {
        const { kind, actor, calls, wakesAt } = wait;
        const [id, path] = [states.items.length, from ? from.path.concat(last) : [last]];
        return states.add(hash, nth, {
          kind,
          actor,
          calls,
          wakesAt,
          id,
          origin,
          inputLog: inputLog.slice(),
          path,
          resumptions: new Map(),
          live,
        });
      }
      if (known.origin !== origin || !sameItems(known.inputLog, inputLog)) continue;
      const place = (): string => `${nameOf(origin)}, after a \`retry\` that should forget its attempts,`;
      requireSame(place, describeWait(known), describeWait(wait));
      return known;
    }
  }
}
