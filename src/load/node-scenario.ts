import { keysBetween } from '../model/keys';
import { plainSetup, type Scenario } from '../run/scenario';
import { writesOf } from '../run/submit';
import { Hang, watch, watchInput } from '../run/watchdog/watchdog';
import { InputError } from '../support/input-error';
import { Random } from '../support/random';
import { keysToDraw } from '../workload/drawing';
import type { Operation, Workload } from '../workload/workload';

/** Fits a scenario to a node, which takes each transaction whole and starts empty, or refuses it. */

const SAMPLE = { keys: 4, transactions: 20 };
/** A node that loops here will do so again in the first run, which is the place to tell of it. */
const PERCENT_OF_PATIENCE = 10;
const ADVICE = { w: "--workload registers, or 'w' in --txn", append: "--workload list-append, or 'append' in --txn" };

/** A built-in workload gives up what Maelstrom's has not: deletes, scans, aborts, and the emptying of long lists. */
function plainFormOf({ op, key, to, value }: Operation, keys: readonly string[]): Operation[] {
  if (op === 's') return keysBetween(keys, key!, to!).map((each) => ({ op: 'r', key: each }));
  return op === 'abort' ? [] : [{ op: op === 'd' ? 'w' : Array.isArray(value) ? 'append' : op, key }];
}

function fitted(workload: Workload): Workload {
  if (workload.operations || keysToDraw(workload, SAMPLE.keys).some((key) => workload.initial?.(key) !== undefined))
    throw new InputError(
      `the workload ${workload.name} has data or operations of its own, but a node starts empty and gets each transaction whole; use list-append or registers`,
    );
  const transaction: Workload['transaction'] = (draw) =>
    workload.transaction(draw).flatMap((operation) => plainFormOf(operation, draw.keys));
  return { ...workload, initial: () => undefined, ...(!workload.isUsers && { transaction }) };
}

function sampleOf(workload: Workload): Operation[][] {
  const [random, keys] = [new Random(1), keysToDraw(workload, SAMPLE.keys)];
  const draw = { random, keys, lockingReads: false, key: () => random.pick(keys) };
  return Array.from({ length: SAMPLE.transactions }, () => workload.transaction(draw));
}

/** A node lacks one way to write if that fails alone and without faults, while the other works. */
function refuseLack({ model, settings }: Scenario, op: 'w' | 'append'): void {
  const other = op === 'w' ? 'append' : 'w';
  const flaw = watch(() => {
    const found = model.flawOf!(op, settings);
    return found !== undefined && model.flawOf!(other, settings) === undefined ? found : undefined;
  }, PERCENT_OF_PATIENCE);
  if (flaw === undefined || flaw instanceof Hang) return;
  throw new InputError(
    `${model.name} lacks the operation '${op}': tried alone, ${flaw}. It has '${other}', so use ${ADVICE[other]}`,
  );
}

export function nodeScenario(given: Scenario): Scenario {
  if (given.settings.initial === 'present') throw new InputError('a node starts empty, so initial cannot be present');
  const scenario = { ...given, workloads: given.workloads.map(fitted) };
  const planned = scenario.transactions ?? watchInput(() => sampleOf(scenario.workloads[0]));
  const { by } = writesOf(plainSetup(scenario, planned));
  if (by) refuseLack(scenario, by);
  return scenario;
}
