import { isDeepStrictEqual } from 'node:util';
import { Effect, type Request } from '../../kernel/effects';
import type { Call } from '../../kernel/node';
import type { Step } from '../../kernel/steps';
import type { World } from '../../kernel/world';
import type { Rule } from '../../model/rules';
import type { RunNotice } from '../../run/journal';
import { type CellChange, StoreRecorder } from '../store-recorder';
import { type RuleCall, rerun, type Subject } from './rerun';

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
  end?: { readonly at: number; readonly ending: Ending };
}

/** These say how a run went, and are no part of it. */
const REMARKS = new Set(['probe', 'commit-point']);

/** What a call did out of sight is looked for in so many steps after its end. */
const MOST_STEPS_AFTER = 500;

interface Terms {
  /** Unless given, the run is taken as it was. */
  usesBase?(call: RuleCall): boolean;
  /** It ends at the first step that differs from these. */
  readonly rival?: readonly StepEffects[];
}

/** Takes the run again, and watches it from one call on. */
export function observe(subject: Subject, watched: number, { usesBase, rival }: Terms = {}): Observation {
  const observation: Observation = { effects: [], numbers: [], isProcess: false };
  const recorder = new StoreRecorder();
  const states = new WeakMap<Call, Call['state']>();
  let hasBegun = false;
  rerun(subject, {
    usesBase: (call) => usesBase?.(call) === true,
    around({ number }, rule) {
      hasBegun ||= number === watched;
      return number === watched ? reporting(rule, observation) : rule;
    },
    start: recorder.watch,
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
      if (rival) return !isDeepStrictEqual(effects.at(-1), rival[effects.length - 1]);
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
function reporting(rule: Rule, observation: Observation): Rule {
  const end = (ending: Ending): void => {
    observation.end ??= { at: observation.effects.length, ending };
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

const DEEPEST = 8;

/** A copy as plain data. A rule may return anything, even what refers to itself. */
function snapshot(value: unknown, depth = 0): unknown {
  if (typeof value === 'function' || (depth > DEEPEST && typeof value === 'object')) return '…';
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value) || value instanceof Map || value instanceof Set)
    return [...value].map((item) => snapshot(item, depth + 1));
  // An instance may lead to the whole world, as a host does.
  const further = value.constructor === Object ? depth + 1 : Math.max(depth + 1, DEEPEST - 1);
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return Object.fromEntries(fields.map(([name, field]) => [name, snapshot(field, further)]));
}
