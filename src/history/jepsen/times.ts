import { isUninvoked, type ObservedTransaction } from '../observed';
import { Compound, type Edn, Token } from './edn';

const DATE = /^(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:[.,](\d+))? ?(?:Z|UTC|GMT|([-+]\d\d)(?::?(\d\d))?)?$/i;
/** What Jepsen writes for an operation that has no time. */
const NO_TIME = -1;

/** Takes a record's place in the file to its place in some order. Records of equal rank are concurrent. */
export type Rank = (place: number) => number;

/** The `:time` of each record, which is a second account of the order of events. */
export class RecordTimes {
  /** The two lines between which time runs furthest backwards, if it ever does. */
  stepBack: { readonly from: number; readonly to: number; readonly size: number } | undefined = undefined;
  /** The first line whose time is neither a number nor a date. */
  unreadableLine: number | undefined = undefined;
  private readonly times: number[] = [];
  private latest = -Infinity;
  private latestLine = 0;
  /** Times are kept relative to the first, because a float cannot hold the nanoseconds since 1970. */
  private origin: bigint | undefined = undefined;

  /** Takes every record in turn. One without a time stays with the record before it. */
  add(given: Edn, line: number): void {
    const time = given === null || given === NO_TIME ? undefined : this.numberOf(given);
    if (Number.isNaN(time)) this.unreadableLine ??= line;
    else if (time !== undefined) {
      const size = this.latest - time;
      if (size > (this.stepBack?.size ?? 0)) this.stepBack = { from: this.latestLine, to: line, size };
      this.latest = time;
      this.latestLine = line;
    }
    this.times.push(this.latest);
  }

  /** Records of one time keep their order if they stand together in the file. Otherwise nothing orders them. */
  rank(): Rank {
    const { times } = this;
    const places = times.map((_, place) => place).sort((a, b) => times[a] - times[b] || a - b);
    const ranks = new Uint32Array(places.length);
    for (let first = 0, last = 0; first < places.length; first = ++last) {
      while (times[places[last + 1]] === times[places[first]]) last++;
      const standTogether = places[last] - places[first] === last - first;
      for (let i = first; i <= last; i++) ranks[places[i]] = standTogether ? i : first;
    }
    return (place) => ranks[place];
  }

  private numberOf(given: Edn): number {
    const time = typeof given === 'number' ? given : parseTime(given);
    this.origin ??= typeof time === 'bigint' ? time : 0n;
    if (typeof time === 'bigint') return Number(time - this.origin);
    return this.origin === 0n ? time : time - Number(this.origin);
  }
}

/** A number in any spelling, or the nanoseconds of a date. NaN for anything else. */
function parseTime(given: Edn): number | bigint {
  const value = given instanceof Compound && given.opener === '#inst ' ? given.items[0] : given;
  const text = value instanceof Token ? value.text : typeof value === 'string' ? value.trim() : '';
  if (/^-?\d+$/.test(text)) return BigInt(text);
  const date = DATE.exec(text);
  if (date === null) return Number(text.replace(/M$/, '') || Number.NaN);
  const [, seconds, fraction = '', hours = '+00', minutes = '00'] = date;
  const whole = Date.parse(`${seconds}${hours}:${minutes}`);
  return Number.isNaN(whole) ? whole : BigInt(whole) * 1_000_000n + BigInt(fraction.padEnd(9, '0').slice(0, 9));
}

/** The transaction with its records ranked anew. One that would end before it begins spans both moments. */
export function reordered(transaction: ObservedTransaction, rank: Rank): ObservedTransaction {
  const { invokedAt, completedAt, listedAt } = transaction;
  if (isUninvoked(transaction))
    return listedAt === undefined ? transaction : { ...transaction, listedAt: rank(listedAt) };
  const [start, end] = [rank(invokedAt), completedAt === Infinity ? Infinity : rank(completedAt)];
  return { ...transaction, invokedAt: Math.min(start, end), completedAt: Math.max(start, end) };
}
