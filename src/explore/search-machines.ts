import { type Conclusion, failedWith } from '../check/checklist';
import type { RunHistory } from '../history/run';
import { type Call, type Coroutine, isFaultMove, type Move } from '../kernel/node';
import { Strategy } from '../kernel/strategy';
import { Trace } from '../kernel/trace';
import type { OwnRequest } from '../nodes/machine/own-requests';
import { modelError } from '../run/check-run';
import { Execution } from '../run/execution';
import { Journal } from '../run/journal';
import type { Setup } from '../run/scenario';
import { addOnce } from '../support/basis';
import { plural } from '../support/words';
import { STRUCK } from './meaning/budget';
import { Branching, reverseRaces } from './reductions/races';
import { Script } from './search/script';
import type { SearchMeans, SetupSearch } from './search-means';

/**
 * The search of a system of machines. A machine's state is its whole past, so states never meet, and a table of them would
 * only grow. This makes real runs instead, depth first. Each machine remembers its turns, so a known prefix is quick.
 */

const MOST_IDLE_TIMERS = 50;
const MOST_STEPS = 2_000;
const LONG_RUNS = `after ${MOST_IDLE_TIMERS} timers that fired with nothing else to do, or ${plural(MOST_STEPS, 'step')}, a run was finished in one order only`;
const PLAIN_MACHINES =
  'messages arrived whole, a node that crashed came back at once, and random numbers came from one sequence (--set randomSeed)';

type Budgets = SearchMeans['bounds'];

interface Offer {
  /** The same in every run in which its node has had the same inputs. */
  readonly name: string;
  readonly move: Move;
  readonly nodes: readonly number[];
  readonly budget?: keyof Budgets | undefined;
  readonly waitsForAll?: boolean;
}

/** What the runs of one search share. */
interface MachineSearch extends SearchMeans {
  readonly path: Branching[];
  states: number;
}

function offerOf(move: Move): Offer | undefined {
  if ('coroutine' in move)
    return { name: `begin ${move.coroutine.node.name}`, move, nodes: [move.coroutine.node.index] };
  if ('node' in move) {
    const { server, coroutines, index, name } = move.node;
    const isWorthIt = move.do === 'crash' && (server !== undefined || coroutines.length > 0);
    return isWorthIt ? { name: `crash ${name}`, move, nodes: [index], budget: 'crashes' } : undefined;
  }
  const { from, to, stream, scheduledMilliseconds, actor, state, isCopy } = move.call;
  const request = move.call.request as OwnRequest | { kind: 'sent'; serial?: string };
  const own = 'call' in request ? request.call.id : 'machine' in request ? request.kind : (request.serial ?? actor);
  const name = `${move.do} ${to.name} ${stream?.name ?? own}${isCopy ? ' copy' : ''}`;
  const [receiver, sender] = state === 'reply' || state === 'lost' ? [from, to] : [to, from];
  if (isFaultMove(move)) {
    const budget = move.do === 'duplicate' ? 'duplicates' : 'drops';
    // A datagram's sender never hears of its fate.
    const nodes = stream || !from.server ? [receiver.index, sender.index] : [receiver.index];
    return receiver.up ? { name, move, nodes, budget } : undefined;
  }
  const budget =
    scheduledMilliseconds <= 0 ? undefined : request.kind === 'timer' && request.isTimeout ? 'drops' : 'ticks';
  return { name, move, nodes: [receiver.index], budget };
}

/** Follows the path as far as it goes, and then extends it. */
class Descent extends Strategy {
  depth = 0;
  /** Set if every run from here on has been covered. */
  isCovered = false;
  isCut = false;
  private idleTimers = 0;
  private readonly left: { -readonly [Kind in keyof Budgets]: number };
  /** The place on the path of the step that last changed a call or woke a client, or that was taken on a stream or node. */
  private readonly latest = new Map<Call | Coroutine | string | number, number>();
  private script = new Script();
  /** Whether the current step has begun or ended a transaction. */
  private told = { begins: false, ends: false };

  constructor(
    private readonly execution: Execution,
    private readonly search: MachineSearch,
  ) {
    super(execution.world);
    this.left = { ...search.bounds };
    execution.onNotice = ({ type }) => {
      this.told.begins ||= type === 'invoke';
      this.told.ends ||= type === 'outcome';
    };
  }

  step(): boolean {
    const { path, cache, reduce } = this.search;
    const offers = this.offers();
    const isNew = this.depth === path.length;
    const offered = isNew && offers.map(({ name }) => name);
    if (offered) path.push(new Branching(offered, path.at(-1)?.stillAsleep() ?? new Map()));
    const here = path[this.depth];
    const free = offers.filter(({ budget }) => budget === undefined);
    if (isNew) here.name = free.find(({ name }) => !here.asleep.has(name))?.name;
    const offer = offers.find(({ name }) => name === here.name);
    const isKnown = this.depth < path.length - 1;
    // A step can cancel another of its node's, which then shows in no race. Faults are tried at each of a node's states.
    for (const other of isKnown ? [] : offers) {
      const isRival =
        offer === undefined || offer.waitsForAll ? other.budget !== undefined : offer.nodes.includes(other.nodes[0]);
      if (isRival || other === offer || !reduce) here.wanted.add(other.name);
    }
    this.isCovered = offer === undefined && free.length > 0;
    if (offer === undefined) return false;

    const { move, nodes, budget, waitsForAll = false } = offer;
    const subject = 'call' in move ? move.call : 'coroutine' in move ? move.coroutine : undefined;
    const stream = 'call' in move ? move.call.stream?.name : undefined;
    const causes = [subject, stream, budget && nodes[0]].map((each) => this.latest.get(each!) ?? -1);
    this.script = here.script = new Script(here.script.plan);
    this.told = { begins: false, ends: false };
    this.latest.set(nodes[0], this.depth);
    if (stream !== undefined) this.latest.set(stream, this.depth);
    if (budget) this.left[budget]--;
    if (budget && budget !== 'ticks') addOnce(cache.basis.struck, STRUCK[budget]);
    if (waitsForAll) this.idleTimers++;
    this.depth++;
    if (!isKnown) here.footprint ??= { nodes, waitsForAll, begins: false, ends: false };
    this.world.apply(move);
    if (move.do === 'crash' && move.node.server) this.world.apply({ do: 'restart', node: move.node });
    if (isKnown) return true;
    const { begins, ends } = here.footprint!;
    here.footprint = { nodes, waitsForAll, begins: begins || this.told.begins, ends: ends || this.told.ends };
    reverseRaces(path, causes);
    this.search.states++;
    return true;
  }

  override callChanged(call: Call): void {
    this.latest.set(call, this.depth - 1);
  }

  override coroutineIdle(coroutine: Coroutine): void {
    this.latest.set(coroutine, this.depth - 1);
  }

  override choice(_name: string, count: number): number {
    return this.script.pick(count);
  }

  /**
   * Once nothing else can happen and a client is still waiting, the earliest timer fires without spending a budget. It
   * is also offered as a step that does spend one, since only that step can race with earlier ones.
   */
  private offers(): Offer[] {
    this.isCut = this.depth >= MOST_STEPS || this.idleTimers >= MOST_IDLE_TIMERS;
    if (this.isCut) return [];
    const offers = this.world.enabled().flatMap((move) => offerOf(move) ?? []);
    if (offers.every(({ budget }) => budget !== undefined) && !this.execution.haveClientsFinished()) {
      const dueAt = ({ move }: Offer): number => (move.do === 'deliver' ? move.call.dueAt : Number.POSITIVE_INFINITY);
      const [first] = offers.toSorted((a, b) => dueAt(a) - dueAt(b) || a.nodes[0] - b.nodes[0]);
      if (first?.move.do === 'deliver')
        offers.push({ ...first, name: `idle ${first.name}`, budget: undefined, waitsForAll: true });
    }
    return offers.filter(({ budget }) => budget === undefined || this.left[budget] > 0);
  }
}

/** Makes one run, and gives its end unless another run has stood for it. */
function descend(setup: Setup, search: MachineSearch, trace?: Trace): [RunHistory, Conclusion] | undefined {
  const { cache } = search;
  let history = new Journal(setup.initial);
  try {
    const execution = new Execution(setup, trace);
    const descent = new Descent(execution, search);
    history = execution.journal;
    execution.start();
    while (descent.step());
    if (descent.isCut) addOnce(cache.basis.bounds, LONG_RUNS);
    return descent.isCovered || trace ? undefined : [history, execution.conclude()];
  } catch (thrown) {
    return [history, failedWith(modelError(thrown))];
  } finally {
    for (const probe of history.probes) cache.probes.add(probe);
  }
}

export function searchMachines(setup: Setup, means: SearchMeans): SetupSearch {
  const { limits, cache, stopsAt } = means;
  const timers = `a timer fired once nothing else could happen and a client was waiting, and otherwise at most ${plural(cache.ticks, 'time')} in a run (--ticks), or as a drop if it was set with a request`;
  for (const bound of [timers, PLAIN_MACHINES]) addOnce(cache.basis.bounds, bound);
  const path: Branching[] = [];
  const search = { ...means, path, states: 0 };
  try {
    do {
      const limit = search.states >= limits.statesLeft ? 'states' : limits.check(search.states, path.length, 0);
      if (limit) return { depth: 0, limit };
      const ending = descend(setup, search);
      if (ending && stopsAt(...ending)) {
        const trace = new Trace();
        descend(setup, search, trace);
        return { depth: 0, failure: { steps: trace.steps(), violation: ending[1].violation! } };
      }
      while (path.length > 0 && !path.at(-1)!.advance()) path.pop();
    } while (path.length > 0);
    return { depth: 0 };
  } finally {
    limits.states += search.states;
  }
}
