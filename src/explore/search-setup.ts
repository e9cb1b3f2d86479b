import { failedWith } from '../check/checklist';
import type { Violation } from '../check/violation';
import { nameOf } from '../history/run';
import { InputError } from '../support/input-error';
import { BrokenAssumption, refute } from './meaning/assumptions';
import { nameSteps } from './meaning/naming';
import type { TableCache } from './meaning/tables';
import type { Encoding, EndOfRun } from './reductions/encoding';
import { along } from './reductions/groups/guide';
import { CannotGroup } from './reductions/groups/positions';
import { GroupSearch, LimitReached } from './reductions/groups/search';
import { timestampsOrderJobs } from './reductions/job-order';
import type { Renaming } from './reductions/renaming';
import { ProtocolSpace } from './reductions/space';
import { type Ends, holdsUnder } from './reductions/symmetry';
import type { LimitTracker } from './search/limits';
import { Search, type SearchResult, type Space } from './search/search';
import { StateStore } from './search/store';
import type { SearchMeans, SetupSearch } from './search-means';

/**
 * Searches one setup under some assumptions, and throws `BrokenAssumption` if one of them does not hold. A reduced search
 * stores `groupAfter` single states before it turns to groups.
 */
export function searchSetup(encoding: Encoding, means: SearchMeans, groupAfter: number): SetupSearch & { ends: Ends } {
  const { limits, cache, stopsAt } = means;
  const { setup, tables } = encoding;
  const ends = { servers: new StateStore(tables.servers.initial.length), states: [] as Int32Array[] };
  let violation: Violation | undefined;
  const endOfRun: EndOfRun = {
    onError(error) {
      violation = error;
      return stopsAt({ initial: setup.initial, transactions: [], regression: undefined }, failedWith(error));
    },
    atRest(state) {
      const [servers, journal] = [encoding.serversOf(state), encoding.journal(state)];
      let seesTimes = false;
      const conclusion = tables.audits.judge(setup, servers, journal, () => {
        seesTimes = true;
      });
      violation = conclusion.violation;
      // Timestamps vouch for the jobs' order to the checkers, but not to an invariant that looks at the order itself.
      if (seesTimes) refute(encoding.assumptions, 'timestamps order the jobs');
      ends.servers.add(servers);
      const hasInvariants = setup.workload?.invariants?.length || tables.audits.of(servers)?.serversForInvariants;
      if (hasInvariants) refute(encoding.assumptions, 'the strictest order decides');
      if (hasInvariants && conclusion.verdict === 'pass') ends.states.push(state.slice());
      return stopsAt(journal, conclusion);
    },
  };
  const space = new ProtocolSpace(encoding, endOfRun);
  const check = (): void => checkAssumptions(encoding, ends, cache);
  const { depth, limit, failure } = encoding.reduce
    ? searchReduced(limits, encoding, space, endOfRun, groupAfter, check)
    : run(limits, space);
  if (limit === undefined && failure?.kind !== 'failed') check();
  if (!failure) return { depth, limit, ends };
  const broken = failure.kind === 'stuck' ? stuck(encoding, failure.path.at(-1)!) : violation!;
  const steps = nameSteps(setup, space.eventsAlong(failure.path), cache.ticks);
  if (steps) return { depth, limit, failure: { steps, violation: broken }, ends };
  // The last checks throw a more exact error, if they find the hidden state.
  cache.drop();
  throw divergence(broken);
}

/** Tests the assumptions that are about all the steps which the search has taken. */
function checkAssumptions(encoding: Encoding, ends: Ends, cache: TableCache): void {
  if (encoding.assumptions.has('timestamps order the jobs') && !timestampsOrderJobs(encoding))
    throw new BrokenAssumption('timestamps order the jobs');
  const holds = (renaming: Renaming): boolean => holdsUnder(renaming, encoding, ends, cache);
  if (!encoding.symmetries.ofClients.every(holds)) throw new BrokenAssumption('clients are symmetric');
  if (!encoding.symmetries.ofKeys.every(holds)) throw new BrokenAssumption('keys are symmetric');
}

function run(limits: LimitTracker, space: Space, maxStates?: number): SearchResult {
  const result = new Search(space, limits).run(maxStates);
  limits.states += result.states;
  return result;
}

/** Searches single states while they are few, then groups, and single states again where groups cannot tell. */
function searchReduced(
  limits: LimitTracker,
  encoding: Encoding,
  space: Space,
  endOfRun: EndOfRun,
  groupAfter: number,
  checkAssumptions: () => void,
): Omit<SearchResult, 'states'> {
  const small = run(limits, space, groupAfter);
  if (small.limit !== 'states' || limits.statesLeft <= 0) return small;
  // Most wrong assumptions show early, when starting again costs little.
  checkAssumptions();
  try {
    const { depth, limit, failure: guide } = new GroupSearch(encoding, endOfRun, limits).run();
    if (guide === undefined) return { depth, limit };
    const { failure } = run(limits, along(guide, space));
    if (failure)
      return { depth, failure: guide.isStuck?.(failure.path.at(-1)!) ? { ...failure, kind: 'stuck' } : failure };
  } catch (thrown) {
    // Telling whether a state on the way is stuck takes a search of its own.
    if (thrown instanceof LimitReached) return { depth: small.depth, limit: thrown.limit };
    if (!(thrown instanceof CannotGroup)) throw thrown;
  }
  return run(limits, space);
}

function stuck(encoding: Encoding, state: Int32Array): Violation {
  const waiting = encoding.waiting(state);
  const ids = encoding.journal(state).transactions.map(({ id }) => id);
  return {
    property: 'progress',
    message: `From here no order of steps and expiries lets ${waiting.join(', ') || 'the servers'} finish.`,
    transactions: ids.filter((id) => waiting.includes(nameOf(id))),
  };
}

/** For a counterexample that a real run does not follow. */
export function divergence({ property, message }: Violation): InputError {
  return new InputError(
    `the model keeps state outside the world or is not deterministic: the search broke ${property}, but the same steps in a fresh run do not. ${message}`,
  );
}
