/** Adds an item to the group under `key`. */
export function addTo<Key, Item>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  const group = groups.get(key);
  if (group === undefined) groups.set(key, [item]);
  else group.push(item);
}

/** The first index that holds nothing, which may be the one after the last. */
export function firstFree(slots: readonly unknown[]): number {
  const index = slots.indexOf(undefined);
  return index < 0 ? slots.length : index;
}

/** A stable sort in place. Ranks may be infinite. On the few items of a simulated run, insertion is several times faster. */
export function sortBy<Item>(items: Item[], rank: (item: Item) => number): Item[] {
  if (items.length > 64) return items.sort((a, b) => rank(a) - rank(b) || 0);
  for (let i = 1; i < items.length; i++) {
    const item = items[i];
    const itemRank = rank(item);
    let place = i;
    for (; place > 0 && rank(items[place - 1]) > itemRank; place--) items[place] = items[place - 1];
    items[place] = item;
  }
  return items;
}

/** Binary search: the first index below `length` at which `holds` is false, or else `length`. */
export function partitionPoint(length: number, holds: (index: number) => boolean): number {
  let low = 0;
  for (let high = length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (holds(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** As `splice`, which is slow since it also makes a list of what it removes. */
export function removeAt(items: unknown[], at: number): void {
  for (let index = at + 1; index < items.length; index++) items[index - 1] = items[index];
  items.pop();
}
