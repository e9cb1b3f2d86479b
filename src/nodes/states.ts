import { ModelFailure } from '../model/model-failure';
import { InputError } from '../support/input-error';
import { showInput, showInvocation, showOutput } from './describe';
import { endOfLoop, repeatedRound } from './polling';
import { type Extreme, type Instance, located, type Output, type Runtime } from './runtime';
import { State, type Stimulus, sameCall, sameInputs, type Timekeeper } from './state';

const MAX_INSTANCES = 2_048;
/** An order to an instance, and its answer, each have to fit in one string. */
const TURNS_AT_ONCE = 32;
const MOST_PRINTED_CHARACTERS = 16_384;

/**
 * The states that instances have had in one run or search, each named by a number, which is all that the world holds.
 * A turn is worked out once, by an instance that stands at its state. If none does, a new one is given the same inputs,
 * and is held to the same outputs.
 */
export class States {
  /** The end of what an adapter or a program has printed. */
  printed = '';
  private readonly states: State[] = [];
  private readonly roots = new Map<string, State>();
  private readonly instances = new Map<State, Instance>();

  constructor(readonly runtime: Runtime) {}

  get size(): number {
    return this.states.length;
  }

  get(id: number): State {
    return this.states[id];
  }

  /** The state of an instance that has had no input, and whose random numbers come from this seed. */
  first(seed: string): State {
    if (!this.roots.has(seed)) this.roots.set(seed, this.add(new State(seed)));
    return this.roots.get(seed)!;
  }

  next(state: State, stimulus: Stimulus, timekeeper: Timekeeper): State {
    for (const child of state.children) {
      const { asked, stimulus: known } = child;
      if (known!.mayFold !== stimulus.mayFold || known!.clock !== stimulus.clock || !sameInputs(known!, stimulus))
        continue;
      if (known!.extreme?.draw !== stimulus.extreme?.draw || known!.extreme?.isHigh !== stimulus.extreme?.isHigh)
        continue;
      if (asked === undefined || asked.time === timekeeper(asked.isRead)) return child;
    }
    const child = this.add(this.takeTurn(new State(state.seed, state, stimulus), timekeeper));
    state.children.push(child);
    return child;
  }

  /**
   * The state that the same inputs give if one of the random numbers that led to `state` is at an end of its range.
   * There is none if the code then asks or answers otherwise, since the inputs no longer fit.
   */
  redrawn(state: State, { draw, isHigh }: Extreme): State | undefined {
    let other = this.first(state.seed);
    for (const turn of state.lastTurns(state.depth)) {
      const extreme = draw >= 0 && draw < turn.output.draws ? { draw, isHigh } : undefined;
      draw -= turn.output.draws;
      other = this.next(other, { ...turn.stimulus!, extreme }, () => turn.asked?.time ?? 0);
      requireSound(other);
      if (!sameOutput(turn.output, other.output)) return undefined;
    }
    return other;
  }

  /** Says which of these transactions wait in an operation, and where. Finding the place is slow. */
  describeWaits(state: State, transactions: readonly string[]): string[] {
    const stuck = state.invocations.filter(({ transaction }) => transactions.includes(transaction));
    if (stuck.length === 0) return [];
    const instance = this.rebuild(state, true);
    const waits = stuck.map((each) =>
      located(`${each.transaction} waits in ${showInvocation(each)}`, instance.waitOf?.(each.transaction)),
    );
    instance.close();
    return waits;
  }

  /** Has new instances take all the turns so far again, to see that the code depends on its inputs alone. */
  verify(): void {
    if (this.runtime.hasEnded || this.runtime.isSealed) return;
    for (const state of this.instances.keys()) this.rebuild(state).close();
  }

  /** Frees the instances. The states stay, and get new ones if they are needed again. */
  release(): void {
    for (const state of this.instances.keys()) this.discard(state);
  }

  private takeTurn(state: State, timekeeper: Timekeeper): State {
    const parent = state.parent!;
    const instance = this.instances.get(parent) ?? this.rebuild(parent);
    this.instances.delete(parent);
    this.instances.set(state, instance);
    const [output] = instance.take([state.stimulus!], () => state.read(timekeeper, true));
    state.conclude(output, timekeeper);
    if (output.printed) this.printed = (this.printed + output.printed).slice(-MOST_PRINTED_CHARACTERS);
    // What looks like the code's own failure may come of state that an earlier run left behind.
    if (output.failure !== undefined) this.rebuild(state).close();
    const round = output.failure === undefined && repeatedRound(state);
    if (round) {
      const end = endOfLoop(round, instance);
      if (end === undefined) state.sameAs = round[0].parent;
      else state.loopEndsAt = end;
      this.discard(state);
    }
    if (this.instances.size > MAX_INSTANCES) this.discard(this.instances.keys().next().value!);
    return state;
  }

  private rebuild(state: State, inspected = false): Instance {
    const instance = this.runtime.instantiate(state.seed, inspected);
    const states = state.lastTurns(state.depth);
    const outputs: Output[] = [];
    for (let first = 0; first < states.length; first += TURNS_AT_ONCE) {
      const turns = states.slice(first, first + TURNS_AT_ONCE).map(({ turn }) => turn);
      outputs.push(...instance.take(turns, () => state.clock));
    }
    const differs = outputs.findIndex((output, at) => !sameOutput(states[at].output, output));
    if (differs < 0) return instance;
    const { output } = states[differs];
    throw new InputError(
      `the code under test answered differently on a second try: after ${showInput(states[differs])} it ` +
        `${located(showOutput(output), output.calls[0]?.at)}, and then, given the same inputs, it ${showOutput(outputs[differs])}; ` +
        'it keeps state that its instances share, or has a clock or randomness of its own',
    );
  }

  private discard(state: State): void {
    this.instances.get(state)!.close();
    this.instances.delete(state);
  }

  private add(state: State): State {
    state.id = this.states.push(state) - 1;
    return state;
  }
}

/** The words of an error are left out, since they often hold an id or an address that changes nothing. */
function sameOutput(a: Output, b: Output): boolean {
  const endings = ({ done }: Output): string =>
    done.length === 0 ? '' : JSON.stringify(done.map((each) => [each.transaction, each.result, !each.error]));
  const sent = ({ effects }: Output): string =>
    effects
      .map((effect) => (effect.kind === 'packet' ? effect.packet.bytes : effect.kind === 'line' ? effect.text : ''))
      .join('');
  return (
    a.calls.length === b.calls.length &&
    a.calls.every((call, at) => sameCall(call, b.calls[at]) && call.milliseconds === b.calls[at].milliseconds) &&
    a.cancelled.join() === b.cancelled.join() &&
    endings(a) === endings(b) &&
    sent(a) === sent(b) &&
    (a.failure === undefined) === (b.failure === undefined)
  );
}

export function requireSound({ output }: State): void {
  if (output.failure !== undefined) throw new ModelFailure('model-error', output.failure);
}
