import type { Activities, Activity } from '../../meaning/activity';
import { Arena } from '../../search/arena';
import { mixed, PairMap } from '../../search/pair-map';

/** Thrown where groups cannot stand for the states of a model, so that these must be searched one by one. */
export class CannotGroup extends Error {}

/** A position is twice the number of an activity, plus one if the client has crashed. */
export function hasCrashed(position: number): boolean {
  return (position & 1) === 1;
}

/** Sorts a short list in place, with each number once at its front. Says how many there are. */
function normalise(list: number[]): number {
  if (list.length > 40) list.sort((a, b) => a - b);
  let length = 0;
  for (let next = 0; next < list.length; next++) {
    const item = list[next];
    let at = length;
    while (at > 0 && list[at - 1] > item) at--;
    if (at > 0 && list[at - 1] === item) continue;
    for (let moved = length++; moved > at; moved--) list[moved] = list[moved - 1];
    list[at] = item;
  }
  return length;
}

/** The words of a set. The sketch is a one-word Bloom filter of the members, which follow in ascending order. */
const [SIZE, SKETCH, TRAITS, FIRST_MEMBER] = [0, 1, 2, 3];
const [ANY_ALIVE, ANY_PARKED, ANY_BUSY] = [1, 2, 4];

export const EMPTY = 0;

/** Sets of positions: where one client may be. Equal sets have the same number. */
export class PositionSets {
  /** For the network, or the servers' work. */
  readonly nothingUnderWay: number;
  private readonly arena = new Arena();
  private readonly byHash = new PairMap();
  private readonly singletons: number[] = [];
  private readonly unions = new PairMap();
  private readonly differences = new PairMap();

  constructor(private readonly activities: Activities) {
    this.arena.allocate(FIRST_MEMBER);
    this.nothingUnderWay = this.only(2 * activities.idle(undefined).id);
  }

  get imminentBytes(): number {
    return this.arena.imminentBytes;
  }

  activityAt(position: number): Activity {
    return this.activities.items[position >> 1];
  }

  size(set: number): number {
    return this.arena.words[set + SIZE];
  }

  member(set: number, at: number): number {
    return this.arena.words[set + FIRST_MEMBER + at];
  }

  members(set: number): number[] {
    const members: number[] = [];
    for (let at = 0; at < this.size(set); at++) members.push(this.member(set, at));
    return members;
  }

  /** A set is within another only if all the bits of its sketch are in the other's. */
  sketch(set: number): number {
    return this.arena.words[set + SKETCH];
  }

  allCrashed(set: number): boolean {
    return (this.arena.words[set + TRAITS] & ANY_ALIVE) === 0;
  }

  allIdle(set: number): boolean {
    return (this.arena.words[set + TRAITS] & ANY_BUSY) === 0;
  }

  hasParked(set: number): boolean {
    return (this.arena.words[set + TRAITS] & ANY_PARKED) !== 0;
  }

  /** Reorders and overwrites the list. */
  of(positions: number[]): number {
    const size = normalise(positions);
    if (size === 0) return EMPTY;
    let hash = 0;
    for (let at = 0; at < size; at++) hash = mixed(hash, positions[at]);
    for (let nth = 0; ; nth++) {
      let set = this.byHash.get(hash, nth);
      if (set === 0) {
        set = this.make(positions, size);
        this.byHash.add(hash, nth, set);
      }
      let same = 0;
      while (same < size && this.member(set, same) === positions[same]) same++;
      if (same === size && this.size(set) === size) return set;
    }
  }

  only(position: number): number {
    const { singletons } = this;
    while (singletons.length <= position) singletons.push(EMPTY);
    singletons[position] ||= this.of([position]);
    return singletons[position];
  }

  isWithin(part: number, whole: number): boolean {
    if (part === whole) return true;
    const { words } = this.arena;
    if (words[part + SKETCH] & ~words[whole + SKETCH] || words[part + SIZE] >= words[whole + SIZE]) return false;
    let at = whole + FIRST_MEMBER;
    const end = at + words[whole + SIZE];
    for (let index = 0; index < words[part + SIZE]; index++) {
      const position = words[part + FIRST_MEMBER + index];
      while (at < end && words[at] < position) at++;
      if (at === end || words[at] !== position) return false;
    }
    return true;
  }

  union(first: number, second: number): number {
    if (this.isWithin(second, first)) return first;
    let union = this.unions.get(first, second);
    if (union === 0) {
      union = this.of(this.members(first).concat(this.members(second)));
      this.unions.add(first, second, union);
    }
    return union;
  }

  difference(first: number, second: number): number {
    const { words } = this.arena;
    if ((words[first + SKETCH] & words[second + SKETCH]) === 0) return first;
    if (this.isWithin(first, second)) return EMPTY;
    let difference = this.differences.get(first, second);
    if (difference === 0) {
      const taken = this.members(second);
      difference = this.of(this.members(first).filter((position) => !taken.includes(position)));
      this.differences.add(first, second, difference);
    }
    return difference;
  }

  private make(members: readonly number[], size: number): number {
    const set = this.arena.allocate(FIRST_MEMBER + size);
    const { words } = this.arena;
    words[set + SIZE] = size;
    for (let at = 0; at < size; at++) {
      const position = members[at];
      const { hasParked, isIdle } = this.activityAt(position);
      words[set + FIRST_MEMBER + at] = position;
      words[set + SKETCH] |= 1 << (position % 31);
      words[set + TRAITS] |=
        (hasCrashed(position) ? 0 : ANY_ALIVE) | (hasParked ? ANY_PARKED : 0) | (isIdle ? 0 : ANY_BUSY);
    }
    return set;
  }
}
