import type { RunNotice } from '../../run/journal';
import { hashOf, Interner, sameItems, trimmed } from '../search/interning';
import { PairMap } from '../search/pair-map';
import type { Datum } from './data-pool';
import type { ClockLook } from './timelines';

export type SearchNotice = RunNotice | ClockLook;

/** An interned list of notices. */
export interface Log {
  readonly id: number;
  readonly notices: readonly Datum<SearchNotice>[];
  /** The notices that are looks at a clock. They are all of one step. */
  readonly looks: readonly ClockLook[];
  readonly onlyAcknowledges: boolean;
  /** Whether the log reports an outcome other than a commit. */
  readonly hasFailure: boolean;
  /** Whether the log has just the begin of a transaction. */
  readonly onlyInvokes: boolean;
}

export function isFailure(notice: SearchNotice): boolean {
  return notice.type === 'outcome' && notice.outcome !== 'committed';
}

function logOf(id: number, notices: readonly Datum<SearchNotice>[]): Log {
  return {
    id,
    notices: trimmed(notices),
    looks: trimmed(notices.flatMap(({ data }) => (data.type === 'clock' ? data : []))),
    onlyAcknowledges: notices.every(({ data }) => data.type === 'outcome'),
    hasFailure: notices.some(({ data }) => isFailure(data)),
    onlyInvokes: notices.length === 1 && notices[0].data.type === 'invoke',
  };
}

export class Logs {
  private readonly known = new Interner<Log>();
  readonly items: readonly Log[] = this.known.items;
  private readonly joins = new PairMap();
  readonly empty: Log = this.of([]);

  of(notices: readonly Datum<SearchNotice>[]): Log {
    const isSame = (log: Log): boolean => sameItems(log.notices, notices);
    return this.known.intern(hashOf(notices), isSame, (id) => logOf(id, notices));
  }

  filter(log: Log, isKept: (notice: SearchNotice) => boolean): Log {
    return this.of(log.notices.filter(({ data }) => isKept(data)));
  }

  join(first: Log, second: Log): Log {
    return this.items[this.joinNumbers(first.id, second.id)];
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
