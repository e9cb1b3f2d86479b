import { isFault } from '../../kernel/steps';
import { modelError } from '../../run/check-run';
import { Execution } from '../../run/execution';
import { deployNodes } from '../../run/nodes';
import { OutOfReach } from '../../run/reach';
import type { Setup } from '../../run/scenario';
import type { Random } from '../../support/random';
import type { TracedRun } from '../replay';
import { drawSmallSetup, shuffled } from './small-setups';
import { type Fault, type Incident, InTurns, isSameMoment, type Moment, messageOf, STRAYS, type Turns } from './turns';

const TRANSACTION_COUNTS = [1, 2, 3, 4, 4, 6];
const TRIES_PER_SETUP = 8;
/** How often a try has one incident only, rather than one more than an earlier try. */
const SINGLE_INCIDENT = 0.6;
/** How often an incident falls on a key that the violation names. */
const AT_NAMED_KEY = 0.7;

interface Try {
  readonly setup: Setup;
  readonly turns: Turns;
  readonly steps: number;
  readonly fails: boolean;
}

/** Endless tries of small runs, made of the parts of a failing one: its transactions, settings and kinds of fault. */
export function* smallRuns(failing: TracedRun, random: Random): Iterable<Try> {
  const faults = faultsOf(failing);
  const counts = TRANSACTION_COUNTS.filter((count) => count <= Math.max(1, failing.setup.transactions.length));
  // A workload's invariant gives only a sentence, in which a key of one letter could be a word.
  const { key, message } = failing.violation!;
  const words = new Set([key, ...message.split(/[.,]?(?:\s|$)/).filter((word) => word.length > 1)]);
  const isNamed = (moment: Moment): boolean => moment.key !== undefined && words.has(moment.key);
  const draw = (moments: readonly Moment[]): Incident => {
    const named = moments.filter(isNamed);
    return drawIncident(named.length > 0 && random.chance(AT_NAMED_KEY) ? named : moments, faults, random);
  };
  for (;;) yield* tries(drawSmallSetup(failing.setup, random.pick(counts), random), draw, random);
}

/** The first has no incident, and each of the others adds one to an earlier try. */
function* tries(setup: Setup, draw: (moments: readonly Moment[]) => Incident, random: Random): Iterable<Try> {
  const passed: { turns: Turns; moments: readonly Moment[] }[] = [];
  let turns = drawTurns(setup, random);
  for (let count = 0; count < TRIES_PER_SETUP; count++) {
    const { moments, steps, fails } = tryTurns(setup, turns);
    yield { setup, turns, steps, fails };
    // A new incident has to follow the last one, whose moment it would otherwise change.
    const last = turns.incidents.at(-1);
    const later = moments.slice(last ? moments.findIndex((moment) => isSameMoment(moment, last)) + 1 : 0);
    if (!fails && later.length > 0) passed.push({ turns, moments: later });
    if (passed.length === 0) return;
    const earlier = random.chance(SINGLE_INCIDENT) ? passed[0] : random.pick(passed);
    turns = { ...turns, incidents: [...earlier.turns.incidents, draw(earlier.moments)] };
  }
}

/** Nearly all tries pass, so none is traced. */
function tryTurns(setup: Setup, turns: Turns): { moments: readonly Moment[]; steps: number; fails: boolean } {
  try {
    const execution = new Execution(setup);
    const strategy = new InTurns(execution.world, turns);
    execution.start();
    while (strategy.step());
    const fails = execution.conclude().verdict === 'fail';
    return { moments: strategy.moments, fails, steps: execution.world.steps };
  } catch (thrown) {
    return { moments: [], steps: 0, fails: !(thrown instanceof OutOfReach) && modelError(thrown) !== undefined };
  }
}

/** A client goes first, since until then the jobs have nothing to do. */
function drawTurns(setup: Setup, random: Random): Turns {
  const [first, ...others] = deployNodes(setup).clients.map(({ name }) => name);
  return { order: [first, ...shuffled([...others, STRAYS], random)], incidents: [] };
}

/** A kind of fault, and the kind of message that it struck, if any. */
interface KnownFault {
  readonly fault: Fault;
  readonly message?: string;
}

/** Each kind once, so that a rare one is tried as often as a common one. */
function faultsOf({ setup, entries }: TracedRun): KnownFault[] {
  const servers = deployNodes(setup).system.servers.map(({ name }) => name);
  const faults = entries.flatMap(({ step, message }): KnownFault[] => {
    if (!isFault(step)) return [];
    if (step.do === 'crash' || step.do === 'disturb' || step.do === 'restart')
      return [{ fault: servers.includes(step.node) ? step : 'crash' }];
    if (!('request' in step)) return [{ fault: 'stall' }];
    return [{ fault: step.do as Fault, message: messageOf(step.request, message!.wasHandled) }];
  });
  return [...new Map(faults.map((fault) => [JSON.stringify(fault), fault])).values()];
}

/** A pause or a fault, at one of the moments that a run has passed. */
function drawIncident(moments: readonly Moment[], faults: readonly KnownFault[], random: Random): Incident {
  const known = faults.length > 0 && random.chance(0.4) ? random.pick(faults) : undefined;
  // By kind first, or most would fall on the commonest messages.
  const kinds = [...new Set(moments.map(({ message }) => message))];
  const kind = kinds.find((each) => each === known?.message) ?? random.pick(kinds);
  return { ...random.pick(moments.filter(({ message }) => message === kind)), fault: known?.fault ?? 'pause' };
}
