import type { Violation } from '../../check/violation';
import { undeclaredBound } from '../../kernel/clocks';
import { copy } from '../../kernel/data';
import type { Effect, Request } from '../../kernel/effects';
import { beat } from '../../kernel/heartbeat';
import { Coroutine } from '../../kernel/node';
import { STILL_WAITING, UNANSWERED } from '../../kernel/routine';
import { modelError } from '../../run/check-run';
import type { Random } from '../../support/random';
import { cached, hashOf, Interner, sameItems, trimmed } from '../search/interning';
import { everyWay, Script } from '../search/script';
import type { Decided } from './choices';
import type { Context, Entry, Message, Origin } from './context';
import type { Datum } from './data-pool';
import type { Log } from './logs';
import { type Output, type Outputs, requireSame } from './purity';
import { Recorder } from './recorder';

interface Wait {
  /** A process with branches counts as waiting for a `quorum`, since it too is shown each reply as it comes. */
  readonly kind: 'call' | 'all' | 'quorum' | 'begin' | 'wake';
  readonly actor: string;
  readonly calls: readonly Message[];
  /** Set if the process waits for its clock to show this reading. */
  readonly wakesAt?: number | undefined;
}

/** One resumption of a process, with what it did, so that a rerun can be compared with it. */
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
  /** The generator that first got here. It can take one input, and any other input needs a rerun of `path`. */
  live: Rerun | undefined;
}

/** What an input does to a process: a transition for each way in which its timers, choices and clock can go. */
export interface ProcessEntry extends Entry {
  readonly origin: Origin;
  /** Missing for the start. */
  readonly from: ProcessState | undefined;
  readonly input: Datum;
  readonly transitions: readonly Transition[];
}

export interface Transition {
  readonly origin: Origin;
  readonly resumption: Resumption;
  readonly decisions: readonly Decided[];
  /** Missing once the process has ended. */
  readonly next: ProcessState | undefined;
  /** Whether the replies that it was shown make no quorum yet, so that it has done nothing. */
  readonly isStillWaiting: boolean;
  /** For each call of `next` that another branch was already waiting for, its position among the earlier calls. */
  readonly kept: readonly number[] | undefined;
  readonly spawns: readonly Origin[];
  /** The notices for the node's own record, and those for the shared history. */
  readonly record: Log;
  readonly shared: Log;
  readonly error: Violation | undefined;
}

function describeWait(wait: Wait | undefined): Output[] {
  return wait ? [wait.kind, wait.wakesAt, 'as', wait.actor, ...wait.calls] : ['its end'];
}

const NO_QUORUM: Outputs = ['no quorum yet'];
const SHARED_NOTICES = ['invoke', 'commit-call', 'outcome', 'commit-ts'];

/** One real generator, run from its start. */
class Rerun {
  readonly step: Recorder;
  wait: Wait | undefined;
  isStillWaiting = false;
  effect: Effect | undefined = undefined;
  private coroutine: Coroutine | undefined = undefined;
  /** While a known path is replayed, the input log gets placeholders. They keep its length, and `startLog` fills them in. */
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

  resume(input: Datum, script: Script): Outputs {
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

  advance(input: Datum, script: Script, isReplaying: boolean): Effect | undefined {
    const { node, actor, task, body, args } = this.origin;
    const step = this.step.beginStep(script);
    beat();
    step.isReplaying = isReplaying;
    step.decisions.isTooEarly = this.coroutine === undefined && task === undefined;
    this.coroutine ??= new Coroutine(step, 0, step.node, actor, task, body, task === undefined ? args : copy(args));
    const hasEnded = (part: Effect, at: number): boolean =>
      part.kind === 'until' && input.items![at].data !== UNANSWERED;
    const ended = this.effect?.kind === 'any' ? (this.effect.subject as Effect[]).find(hasEnded) : this.effect;
    if (ended?.kind === 'until') step.decisions.noteWait(node, ended.subject as number);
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
  /** How many entries have been worked out. */
  size = 0;
  private readonly states = new Interner<ProcessState>();
  private readonly starts = new Map<Origin, ProcessEntry>();

  constructor(private readonly context: Context) {}

  start(origin: Origin): ProcessEntry {
    return cached(this.starts, origin, () => this.extend(origin, undefined, this.context.data.of(undefined)));
  }

  resume(state: ProcessState, input: Datum): ProcessEntry {
    return cached(state.resumptions, input.id, () => this.extend(state.origin, state, input));
  }

  /**
   * Runs real processes along random paths of the known transitions, and requires the same outputs. The paths go through
   * attempts that `retry` has forgotten, and round its loops, so they expose a `retry` body that leaves state behind.
   */
  testByWalks(steps: number, random: Random): void {
    const starts = [...this.starts.values()];
    for (let left = steps; left > 0 && starts.length > 0; ) {
      let entry: ProcessEntry | undefined = random.pick(starts);
      const rerun = new Rerun(this.context, entry.origin);
      // To go round a loop, the walk leaves each state as it did the last time.
      const lastTaken = new Map<ProcessState, ProcessEntry>();
      let rounds = random.chance(0.1) ? MOST_ROUNDS : random.below(4);
      let loopStart: ProcessState | undefined;
      let hasForgotten = false;
      for (let taken = 0; entry && taken < LONGEST_WALK; taken++, left--) {
        const { resumption, next, isStillWaiting }: Transition = random.pick(entry.transitions);
        const { origin, input } = entry;
        const place = (): string =>
          `${nameOf(origin)}, ${hasForgotten ? 'after a `retry` that should forget its attempts' : `given ${input.text}`},`;
        requireSame(place, resumption.outputs, rerun.resume(input, new Script(resumption.answers)));
        if (next === undefined) break;
        hasForgotten ||= !isStillWaiting && next.path.at(-1) !== resumption;
        const earlier = lastTaken.get(next);
        loopStart ??= earlier && next;
        entry = earlier && rounds > 0 ? earlier : random.pick([...next.resumptions.values()]);
        if (next === loopStart) rounds--;
        if (entry) lastTaken.set(next, entry);
      }
      left--;
    }
  }

  /** Runs a process along a path again, and requires the same outputs of the last step. */
  private rerun(origin: Origin, path: readonly Resumption[]): Rerun {
    const rerun = new Rerun(this.context, origin);
    path.forEach(({ input, answers, outputs }, position) => {
      const place = (): string =>
        `${nameOf(origin)}, ${position === 0 ? 'at its start' : `given ${input.text} as input ${position}`},`;
      if (position === path.length - 1) requireSame(place, outputs, rerun.resume(input, new Script(answers)));
      else rerun.advance(input, new Script(answers), true);
    });
    return rerun;
  }

  private extend(origin: Origin, from: ProcessState | undefined, input: Datum): ProcessEntry {
    const { path = [], inputLog = [], live } = from ?? {};
    if (from) from.live = undefined;
    this.size++;
    const transitions = everyWay((script): Transition => {
      const rerun = (script.plan.length === 0 && live) || this.rerun(origin, path).startLog(inputLog);
      const outputs = trimmed(rerun.resume(input, script));
      const { step, isStillWaiting } = rerun;
      const resumption = { input, answers: trimmed(script.answers), outputs };
      const [record, shared] = this.logsOf(step, origin, from?.actor ?? origin.actor);
      return {
        origin,
        resumption,
        decisions: trimmed(step.decisions.taken),
        next: isStillWaiting ? from : rerun.wait && this.intern(origin, rerun, path, resumption),
        isStillWaiting,
        kept: rerun.effect?.kind === 'any' ? (rerun.effect.argument as number[]) : undefined,
        spawns: trimmed(step.spawns),
        record,
        shared,
        error: step.error,
      };
    });
    return { origin, from, input, transitions, usedBy: undefined, holdsUnder: 0 };
  }

  private logsOf(step: Recorder, { task }: Origin, actor: string): [record: Log, shared: Log] {
    const { logs, data: pool } = this.context;
    if (step.notices.length + step.decisions.taken.length === 0) return [logs.empty, logs.empty];
    // The shared history tells a transaction's own claim from those of others.
    const notices = step.notices.map((notice) => {
      const { data } = notice;
      const isOwn = data.type === 'commit-ts' && task === undefined && data.transaction === actor;
      return isOwn ? pool.of({ ...data, isOwn }) : notice;
    });
    return [
      logs.of(notices.filter(({ data }) => data.type !== 'commit-ts')),
      logs.of([...step.looks(), ...notices.filter(({ data }) => SHARED_NOTICES.includes(data.type))]),
    ];
  }

  private intern(origin: Origin, live: Rerun, path: readonly Resumption[], last: Resumption): ProcessState {
    const { inputLog } = live;
    const wait = live.wait!;
    const { kind, actor, calls, wakesAt } = wait;
    const isSame = (known: ProcessState): boolean => known.origin === origin && sameItems(known.inputLog, inputLog);
    const state = this.states.intern(hashOf(inputLog, origin.id), isSame, (id) => ({
      kind,
      actor,
      calls,
      wakesAt,
      id,
      origin,
      inputLog: inputLog.slice(),
      path: path.concat(last),
      resumptions: new Map(),
      live,
    }));
    const place = (): string => `${nameOf(origin)}, after a \`retry\` that should forget its attempts,`;
    if (state.live !== live) requireSame(place, describeWait(state), describeWait(wait));
    return state;
  }
}
