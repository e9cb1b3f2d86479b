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
import type { TableCache } from './meaning/tables';
import type { RunBounds } from './meaning/within-bounds';
import { Branching, type Footprint, reverseRaces } from './reductions/races';
import type { Limit, LimitTracker } from './search/limits';
import type { Counterexample } from './spot-check';

/**
 * The search of a system of machines. A machine's state is its whole past, so states never meet, and a table of them would
 * only grow. This makes real runs instead, depth first. Each machine remembers its turns, so a known prefix is quick.
 */

const MOST_IDLE_TIMERS = 50;
const MOST_STEPS = 2_000;
const LONG_RUNS = `after ${MOST_IDLE_TIMERS} timers that fired with nothing else to do, or ${plural(MOST_STEPS, 'step')}, a run was finished in one order only`;
const PLAIN_MACHINES =
  'messages arrived whole, a node that crashed came back at once, and random numbers came from one sequence (--set randomSeed)';
const STRUCK = { drops: 'lost-request', crashes: 'client-crash', duplicates: 'duplicate' } as const;

type Budgets = Required<RunBounds>;

interface Offer {
  /** The same in every run in which its node has had the same inputs. */
  readonly name: string;
  readonly move: Move;
  readonly nodes: readonly number[];
  readonly budget?: keyof Budgets | undefined;
  readonly waitsForAll?: boolean;
}

/** How a step's choices are settled: by `answers`, and after them with the first option. */
interface Script {
  answers: number[];
  counts: number[];
}

export interface MachineSearchMeans {
  readonly limits: LimitTracker;
  readonly cache: TableCache;
  readonly bounds: Budgets;
  /** Without it, every enabled step is tried in every state. */
  readonly reduce: boolean;
  /** Sees the end of each run, and says whether to stop there. */
  stopsAt(history: RunHistory, conclusion: Conclusion): boolean;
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
  private script: Script = { answers: [], counts: [] };
  private told = { begins: false, ends: false };

  constructor(
    private readonly execution: Execution,
    private readonly search: MachineSearch,
  ) {
    super(execution.world);
    this.left = { ...search.means.bounds };
    execution.onNotice = ({ type }) => {
      this.told.begins ||= type === 'invoke';
      this.told.ends ||= type === 'outcome';
    };
  }

  step(): boolean {
    const { path, scripts, means } = this.search;
    const offers = this.offers();
    const isNew = this.depth === path.length;
    if (isNew)
      path.push(
        new Branching(
          offers.map(({ name }) => name),
          path.at(-1)?.stillAsleep() ?? new Map(),
        ),
      );
    const here = path[this.depth];
    const free = offers.filter(({ budget }) => budget === undefined);
    if (isNew) here.name = free.find(({ name }) => !here.asleep.has(name))?.name;
    const offer = offers.find(({ name }) => name === here.name);
    const isKnown = this.depth < path.length - 1;
    // A step can cancel another of its node's, which then shows in no race. Faults are tried at each of a node's states.
    for (const other of isKnown ? [] : offers) {
      const isRival =
        offer === undefined || offer.waitsForAll ? other.budget !== undefined : offer.nodes.includes(other.nodes[0]);
      if (isRival || other === offer || !means.reduce) here.wanted.add(other.name);
    }
    this.isCovered = offer === undefined && free.length > 0;
    if (offer === undefined) return false;

    const { move, nodes, budget, waitsForAll = false } = offer;
    const subject = 'call' in move ? move.call : 'coroutine' in move ? move.coroutine : undefined;
    const stream = 'call' in move ? move.call.stream?.name : undefined;
    const causes = [subject, stream, budget && nodes[0]].map((each) => this.latest.get(each!) ?? -1);
    scripts[this.depth] ??= { answers: [], counts: [] };
    this.script = scripts[this.depth];
    this.script.counts = [];
    this.told = { begins: false, ends: false };
    this.latest.set(nodes[0], this.depth);
    if (stream !== undefined) this.latest.set(stream, this.depth);
    if (budget) this.left[budget]--;
    if (budget && budget !== 'ticks') addOnce(means.cache.basis.struck, STRUCK[budget]);
    if (waitsForAll) this.idleTimers++;
    this.depth++;
    if (!isKnown) here.footprint ??= { nodes, waitsForAll, begins: false, ends: false };
    this.world.apply(move);
    if (move.do === 'crash' && move.node.server) this.world.apply({ do: 'restart', node: move.node });
    if (isKnown) return true;
    const { begins, ends } = here.footprint!;
    here.footprint = {
      nodes,
      waitsForAll,
      begins: begins || this.told.begins,
      ends: ends || this.told.ends,
    } satisfies Footprint;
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
    return this.script.answers[this.script.counts.push(count) - 1] ?? 0;
  }

  /**
   * Once nothing else can happen and a client is still waiting, the earliest timer costs nothing. It is still offered
   * at its price too, since only in that form can it race with what came before.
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

class MachineSearch {
  readonly path: Branching[] = [];
  readonly scripts: Script[] = [];
  states = 0;

  constructor(
    private readonly setup: Setup,
    readonly means: MachineSearchMeans,
  ) {}

  run(): { limit: Limit | undefined; failure: Counterexample | undefined } {
    const { limits, stopsAt } = this.means;
    do {
      const limit = this.states >= limits.statesLeft ? 'states' : limits.check(this.states, this.path.length, 0);
      if (limit) return { limit, failure: undefined };
      const ending = this.descend();
      if (ending === undefined || !stopsAt(...ending)) continue;
      const trace = new Trace();
      this.descend(trace);
      return { limit: undefined, failure: { steps: trace.steps(), violation: ending[1].violation! } };
    } while (this.backUp());
    return { limit: undefined, failure: undefined };
  }

  /** Makes one run, and gives its end unless another run has stood for it. */
  private descend(trace?: Trace): [RunHistory, Conclusion] | undefined {
    const { cache } = this.means;
    let history = new Journal(this.setup.initial);
    try {
      const execution = new Execution(this.setup, trace);
      const descent = new Descent(execution, this);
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

  /** Turns to the next way in which the deepest step that has one can go. */
  private backUp(): boolean {
    const { path, scripts } = this;
    for (; path.length > 0; path.pop()) {
      const { answers = [], counts = [] } = scripts[path.length - 1] ?? {};
      const open = counts.findLastIndex((count, at) => (answers[at] ?? 0) + 1 < count);
      scripts.length = path.length - 1;
      if (open >= 0)
        scripts.push({
          answers: counts.slice(0, open + 1).map((_, at) => (answers[at] ?? 0) + Number(at === open)),
          counts: [],
        });
      if (open >= 0 || path.at(-1)!.advance()) return true;
    }
    return false;
  }
}

export function searchMachines(setup: Setup, means: MachineSearchMeans): ReturnType<MachineSearch['run']> {
  const { ticks } = means.bounds;
  const timers = `a timer fired once nothing else could happen and a client was waiting, and otherwise at most ${plural(ticks, 'time')} in a run (--ticks), or as a drop if it was set with a request`;
  for (const bound of [timers, PLAIN_MACHINES]) addOnce(means.cache.basis.bounds, bound);
  const search = new MachineSearch(setup, means);
  try {
    return search.run();
  } finally {
    means.limits.states += search.states;
  }
}
