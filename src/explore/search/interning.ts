import { mixed, PairMap } from './pair-map';

const NOTHING: readonly never[] = [];

interface Cache<Key, Value> {
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

/** The value under a key, which is made if there is none yet. */
export function cached<Key, Value>(map: Cache<Key, Value>, key: Key, make: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}

/** Gives each distinct item one object and one small number. Items are found by a hash, since a text costs too much. */
export class Interner<Item> {
  readonly items: Item[] = [];
  /** From a hash, and a count of the earlier items with that hash, to an item's number plus one. */
  private readonly numbers = new PairMap();

  intern(hash: number, isSame: (item: Item) => boolean, make: (id: number) => Item): Item {
    const { items, numbers } = this;
    for (let nth = 0; ; nth++) {
      const number = numbers.get(hash, nth);
      if (number === 0) {
        numbers.add(hash, nth, items.push(make(items.length)));
        return items[items.length - 1];
      }
      if (isSame(items[number - 1])) return items[number - 1];
    }
  }
}

export function hashOf(items: readonly { readonly id: number }[], seed = 0): number {
  let hash = seed;
  for (let at = 0; at < items.length; at++) hash = mixed(hash, items[at].id);
  return hash;
}

export function sameItems<Item>(a: ArrayLike<Item>, b: ArrayLike<Item>): boolean {
  if (a.length !== b.length) return false;
  for (let at = 0; at < a.length; at++) if (a[at] !== b[at]) return false;
  return true;
}

/** An array that has grown keeps room for a dozen more items. Millions are cached, so a copy halves the memory. */
export function trimmed<Item>(items: readonly Item[]): readonly Item[] {
  return items.length === 0 ? NOTHING : items.slice();
}
