import { exploreMachine, type Machine } from '../explore/machine';
import { findMachine } from '../load/resolve';
import { checkSettings, defaultsOf } from '../model/settings';
import { InputError } from '../support/input-error';
import { FAIL, judge, PASS, sentenceOf, unknown } from '../support/verdict';
import { plural } from '../support/words';
import { machineSubject, publishSearch } from './evidence';
import { type ExploreRequest, limitsOf, shortfallOf } from './explore-limits';
import type { Io } from './io';

export { MAX_FAULTS_OF_A_KIND, MAX_TICKS } from '../explore/meaning/budget';
export type { ExploreRequest };

/** The `explore` command. */
export async function explore(request: ExploreRequest & { readonly model: string }, io: Io) {
  const machine = request.node === undefined && findMachine(request.model);
  if (machine) return explorePlainMachine(machine, request, io);
  return (require('./explore-protocol') as typeof import('./explore-protocol')).exploreProtocol(request, io);
}

function explorePlainMachine(machine: Machine, request: ExploreRequest, io: Io) {
  const foreign = (
    ['bug', 'workload', 'level', 'txn', 'crashes', 'drops', 'duplicates', 'ticks', 'vary', 'deepen'] as const
  ).find((name) => request[name]);
  if (foreign) throw new InputError(`${machine.name} is a plain state machine, so --${foreign} does not apply to it`);
  const { set = {}, reduce = true } = request;
  const settings = { ...defaultsOf(machine.settings), ...checkSettings(set, machine.settings) };
  const result = exploreMachine(machine.build(settings), { reduce, ...limitsOf(request, io) });
  const { states, complete, limit, failure } = result;
  const { verdict, reasons, warnings } = judge([failure ? FAIL : complete ? PASS : unknown(shortfallOf(result))]);
  const bounds = { ...settings, reduce };
  const fixed = Object.entries(settings).map((setting) => setting.join('='));
  const counted = `${plural(states, 'state')}${reduce ? ', counting symmetric ones once' : ''}`;
  const passed = `${machine.name} with ${fixed.join(' ')} keeps its invariant in all ${counted}.`;
  const document = { verdict, states, complete, limit, bounds, failures: failure ? [failure] : [], warnings };
  const sentence = failure?.message ?? (complete ? passed : sentenceOf(reasons));
  const properties = [{ name: 'its invariant', meaning: 'holds in every state that can be reached' }];
  const found = { ...document, properties, caveats: [], bounds: { reduce }, sentence, totals: { states } };
  const paged = publishSearch(machineSubject(machine, { model: machine.name, set }), settings, found, io);
  return { document: { ...document, ...paged }, sentence, actions: failure?.actions ?? [] };
}
