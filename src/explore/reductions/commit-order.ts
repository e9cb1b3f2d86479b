import { includesRealTime } from '../../history/levels';
import type { Lookups } from '../meaning/lookups';
import type { ProcessEntry, ProcessState, Transition } from '../meaning/processes';
import type { Encoding } from './encoding';

/** The worst that any path to a process's state allows, while that process commits. */
interface Committing {
  readonly transaction: string;
  /** The last timestamp issued to it since the call, or infinity. */
  readonly fetched: number;
  readonly hasClaimed: boolean;
}

const BROKEN = 'broken';

/**
 * Whether a finished search was right to leave the calls to commit out of the real-time order. It was if no commit
 * timestamp is beyond the next to be issued, and each acknowledged one is at least a timestamp that its own client
 * fetched after the call: then a later call gets no lower one, or the oracle is caught.
 */
export function timestampsOrderCommits({ lookups, histories, setup }: Encoding): boolean {
  if (!setup.model.ordersCommits || !includesRealTime(setup.level)) return true;
  const entries = lookups.used.filter((entry) => 'origin' in entry);
  const callers = new Set<string>();
  for (const { transitions } of entries) {
    for (const { record } of transitions)
      for (const { data } of record.notices) if (data.type === 'commit-call') callers.add(data.transaction);
  }
  if (callers.size < 2) return true;
  if (histories.hasWildClaim) return false;
  const issued = issuedByExchange(lookups);
  const states = new Map<ProcessState | undefined, Committing>();
  for (let hasChanged = true; hasChanged; ) {
    hasChanged = false;
    for (const entry of entries) {
      const before = afterInput(states.get(entry.from), entry, issued);
      for (const transition of entry.transitions) {
        const after = follow(before, transition, callers);
        if (after === BROKEN) return false;
        if (after === undefined || transition.next === undefined) continue;
        const known = states.get(transition.next);
        const fetched = Math.max(after.fetched, known?.fetched ?? 0);
        const hasClaimed = after.hasClaimed && known?.hasClaimed !== false;
        if (known?.fetched === fetched && known.hasClaimed === hasClaimed) continue;
        states.set(transition.next, { transaction: after.transaction, fetched, hasClaimed });
        hasChanged = true;
      }
    }
  }
  return true;
}

/** By request and response, the highest timestamp that a step which gave them began to issue; infinity for none. */
function issuedByExchange({ used }: Lookups): Map<string, number> {
  const issued = new Map<string, number>();
  for (const entry of used) {
    if ('origin' in entry) continue;
    for (const { response, shared, isParked } of entry.handlings) {
      const notice = shared.notices.find(({ data }) => data.type === 'issued')?.data;
      const exchange = `${entry.request?.id} ${isParked ? 'later' : response.id}`;
      issued.set(exchange, Math.max(issued.get(exchange) ?? 0, notice?.type === 'issued' ? notice.first : Infinity));
    }
  }
  return issued;
}

function afterInput(
  state: Committing | undefined,
  { from, input }: ProcessEntry,
  issued: ReadonlyMap<string, number>,
): Committing | undefined {
  if (state === undefined || from?.kind !== 'call') return state;
  const request = from.calls[0].request.id;
  const fetched = issued.get(`${request} ${input.id}`) ?? Infinity;
  return fetched === Infinity || issued.has(`${request} later`) ? state : { ...state, fetched };
}

function follow(
  before: Committing | undefined,
  transition: Transition,
  callers: ReadonlySet<string>,
): Committing | undefined | typeof BROKEN {
  let state = before;
  for (const { data } of transition.sharedWithCalls.notices) {
    if (data.type === 'commit-call') {
      state = { transaction: data.transaction, fetched: Infinity, hasClaimed: false };
    } else if (data.type === 'commit-ts') {
      // A transaction that only locks has no call on record, and is not checked.
      if (state === undefined && !callers.has(data.transaction)) continue;
      if (state?.transaction !== data.transaction || data.commitTs < state.fetched) return BROKEN;
      state = { ...state, hasClaimed: true };
    } else if (data.type === 'outcome') {
      if (data.outcome === 'committed' && state?.hasClaimed === false) return BROKEN;
      state = undefined;
    }
  }
  return state;
}
