import { isDeepStrictEqual } from 'node:util';
import { Effect, type Request } from '../../kernel/effects';
import type { Call } from '../../kernel/node';
import type { Step } from '../../kernel/steps';
import type { World } from '../../kernel/world';
import type { Rule } from '../../model/rules';
import type { RunNotice } from '../../run/journal';
import { type Field, forgetUses, partsOfState, StateWatcher, snapshot } from '../state-watcher';
import { type CellChange, StoreRecorder } from '../store-recorder';
import { type CallTest, rerun, type Subject } from './rerun';

export interface Message {
  readonly by: string;
  readonly to: string;
  readonly request: Request;
  readonly reply?: unknown;
  /** Whether the server has left it waiting. */
  readonly isHeld?: boolean;
}

/** All that can be seen of one step. */
export interface StepEffects {
  readonly step: Step;
  readonly node: string;
  readonly cells: readonly CellChange[];
  /** The server's line about itself, afterwards. */
  readonly line: string | undefined;
  readonly answers: readonly Message[];
  readonly sent: readonly Message[];
  /** Whether a process went to sleep. */
  readonly pauses: boolean;
  readonly notices: readonly RunNotice[];
}

export type Ending = { readonly value: unknown } | { readonly error: string };

/** One call, and the steps from its own on. Their places in `effects` count from 0, and expiries have none. */
export interface Observation {
  readonly effects: StepEffects[];
  /** The number in the run of each of those steps. */
  readonly numbers: number[];
  isProcess: boolean;
  /** With the state in which the call left its node, and the fields that it used if it is no process. */
  end?: { readonly at: number; readonly ending: Ending; readonly state: unknown; readonly uses: readonly Field[] };
}

/** Notices that only comment on a run, so that a difference in them is no divergence. */
const REMARKS = new Set(['probe', 'commit-point']);

/** A call's hidden effects are looked for in so many steps after its end. */
const MOST_STEPS_AFTER = 500;

/** Takes the run again, and watches it from one call on. It ends at the first step that is another than `rival` has. */
export function observe(subject: Subject, watched: number, usesBase?: CallTest, rival?: StepEffects[]): Observation {
  const observation: Observation = { effects: [], numbers: [], isProcess: false };
  const recorder = new StoreRecorder(false);
  const states = new WeakMap<Call, Call['state']>();
  let hasBegun = false;
  let latest: World | undefined;
  const state = () => partsOfState(latest?.nodeOf(latest.trace!.entries.at(-1)?.node ?? ''));
  rerun(subject, {
    usesBase,
    around({ number }, rule) {
      hasBegun ||= number === watched;
      return number === watched ? reporting(rule, observation, state) : rule;
    },
    start(world) {
      latest = world;
      recorder.watch(world);
    },
    afterStep(world, number) {
      recorder.watch(world);
      if (hasBegun) {
        observation.effects.push(effectsOf(world, recorder, states));
        observation.numbers.push(number);
      }
      for (const call of world.calls) states.set(call, call.state);
    },
    hasSeenEnough() {
      const { effects, end } = observation;
      if (rival) return !isDeepStrictEqual(effects.at(-1)?.step, rival[effects.length - 1]?.step);
      return end !== undefined && effects.length > end.at + MOST_STEPS_AFTER;
    },
  });
  return observation;
}

function effectsOf(world: World, recorder: StoreRecorder, before: WeakMap<Call, Call['state']>): StepEffects {
  const entry = world.trace!.entries.at(-1)!;
  const { step, node, message } = entry;
  const messageOf = ({ actor: by, to, request, reply }: Call): Message =>
    snapshot({ by, to: to.name, request, reply }) as Message;
  const isHeld = world.calls.some(({ id, state }) => id === message?.id && state === 'parked');
  // The answer to a duplicate, or to a caller that has gone, is only in the trace.
  const own =
    step.do === 'deliver' ? [{ by: step.by, to: node, request: message!.request, reply: message!.reply, isHeld }] : [];
  const answered = world.calls.filter((call) => call.state === 'reply' && before.get(call) === 'parked');
  return {
    step,
    node,
    cells: recorder.cellChangesAt(entry),
    line: recorder.lineOf(node),
    answers: [...own, ...answered.map(messageOf)],
    sent: world.calls.filter((call) => !before.has(call)).map(messageOf),
    pauses: world.coroutines().some(({ waitsFor, idleSince }) => idleSince === world.steps && waitsFor === 'wake'),
    notices: (entry.notices as RunNotice[]).filter(({ type }) => !REMARKS.has(type)),
  };
}

/** The rule, made to say how it ends: at once or, if it gives a process, when that does. */
function reporting(rule: Rule, observation: Observation, state: () => Record<string, unknown>): Rule {
  const watcher = new StateWatcher();
  const end = (ending: Ending): void => {
    const uses = observation.isProcess ? [] : watcher.look(state()).uses;
    observation.end ??= { at: observation.effects.length, ending, uses, state: snapshot(state()) };
  };
  const returned = (value: unknown): unknown => {
    end({ value: snapshot(value) });
    return value;
  };
  const thrown = (error: unknown): never => {
    end({ error: String(error) });
    throw error;
  };
  function* toItsEnd(process: Generator): Generator {
    try {
      return returned(yield* process);
    } catch (error) {
      return thrown(error);
    }
  }
  return function (this: unknown, ...args: unknown[]) {
    let result: unknown;
    watcher.look(state());
    forgetUses();
    try {
      result = rule.apply(this, args);
    } catch (error) {
      thrown(error);
    }
    const isGenerator = Object.prototype.toString.call(result) === '[object Generator]';
    observation.isProcess = isGenerator || result instanceof Effect;
    if (isGenerator) return toItsEnd(result as Generator);
    if (!(result instanceof Effect)) return returned(result);
    // It has to stay an effect, or `all` would refuse it.
    const effect = result;
    effect.next = (input) => {
      if (Effect.prototype.next.call(effect, input).done) returned(effect.value);
      return effect;
    };
    return effect;
  };
}
