import type { RunNotice } from '../../run/journal';
import { HashedItems, PairMap, sameItems } from '../search/pair-map';
import { type Datum, hashOf, trimmed } from './interner';
import type { ClockLook } from './timelines';

export type SearchNotice = RunNotice | ClockLook;

/** An interned list of notices. */
export interface Log {
  readonly id: number;
  readonly notices: readonly Datum<SearchNotice>[];
  /** Those of its notices. They are all of one step. */
  readonly looks: readonly ClockLook[];
  readonly onlyAcknowledges: boolean;
  /** Whether it reports an outcome other than a commit. */
  readonly hasFailure: boolean;
  /** Whether it is one begin and no more. */
  readonly onlyInvokes: boolean;
}

function isFailure({ data }: Datum<SearchNotice>): boolean {
  return data.type === 'outcome' && data.outcome !== 'committed';
}

function logOf(id: number, notices: readonly Datum<SearchNotice>[]): Log {
  return {
    id,
    notices: trimmed(notices),
    looks: trimmed(notices.flatMap(({ data }) => (data.type === 'clock' ? data : []))),
    onlyAcknowledges: notices.every(({ data }) => data.type === 'outcome'),
    hasFailure: notices.some(isFailure),
    onlyInvokes: notices.length === 1 && notices[0].data.type === 'invoke',
  };
}

export class Logs {
  private readonly known = new HashedItems<Log>();
  readonly items: readonly Log[] = this.known.items;
  private readonly joins = new PairMap();
  readonly empty: Log = this.known.add(0, 0, logOf(0, []));

  of(notices: readonly Datum<SearchNotice>[]): Log {
    if (notices.length === 0) return this.empty;
    const { known } = this;
    const hash = hashOf(notices);
    for (let nth = 0; ; nth++) {
      const log = known.find(hash, nth) ?? known.add(hash, nth, logOf(known.items.length, notices));
      if (sameItems(log.notices, notices)) return log;
    }
  }

  withoutFailures(log: Log): Log {
    return this.of(log.notices.filter((notice) => !isFailure(notice)));
  }

  join(first: Log, second: Log): Log {
    if (first === this.empty) return second;
    return second === this.empty ? first : this.items[this.joinNumbers(first.id, second.id)];
  }

  joinNumbers(first: number, second: number): number {
    if (first === 0 || second === 0) return first + second;
    let joined = this.joins.get(first, second);
    if (joined === 0) {
      joined = this.of([...this.items[first].notices, ...this.items[second].notices]).id;
      this.joins.add(first, second, joined);
    }
    return joined;
  }
}
