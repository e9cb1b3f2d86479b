import { Arena } from '../../search/arena';
import { IntList } from '../../search/int-list';
import { StateStore } from '../../search/store';
import { type Encoding, FLAGS, HISTORY, SPENT_MASK } from '../encoding';
import { EMPTY, type PositionSets } from './positions';

/** The words of a family's table, whose rows are the groups that no other covers, oldest first. */
const [ROWS, ROOM, FIRST_ROW] = [0, 1, 2];
/**
 * The words of a row. The sets come last, and the network's is the last of them. The sketch joins those of the clients'
 * sets, and rules out most rows without a look at their sets, which lie far apart in memory.
 */
const [NUMBER, SKETCH, SPENT, OWN_HISTORY, FIRST_SET] = [0, 1, 2, 3, 4];
/** The arena begins with a row for the group that is being offered. */
const OFFERED = 0;
const NONE = -1;

/**
 * The groups that have been found, in that order, so that this is also the queue. One covers another if it holds all
 * its states, has spent no more faults, and has a real-time order that is at least as strict.
 */
export class LargestGroups {
  size = 0;
  /** The groups before this one have left the queue. */
  taken = 0;
  /** A family is the groups that agree on the servers, on which symmetric clients have acted, and on the history's kind. */
  private readonly families: StateStore;
  private readonly arena = new Arena();
  /** By family. */
  private readonly tables: number[] = [];
  /** By group. */
  private readonly familyOf = new IntList();
  private readonly parents = new IntList();
  /** Pairs of a group and a further parent. */
  private readonly mergers = new IntList();
  private readonly key: Int32Array;
  /** The word of a row that holds the network's set, and the length of a row. */
  private readonly network: number;
  private readonly stride: number;
  /** Of the group last given to `narrow`. */
  private family = NONE;
  private takenRow = NONE;

  constructor(
    private readonly encoding: Encoding,
    private readonly sets: PositionSets,
  ) {
    this.key = new Int32Array(encoding.firstActivity);
    this.families = new StateStore(this.key.length);
    this.network = FIRST_SET + encoding.width - encoding.firstActivity;
    this.stride = this.network + 1;
    this.arena.allocate(this.stride);
  }

  get imminentBytes(): number {
    return this.families.imminentBytes + this.arena.imminentBytes;
  }

  /** Takes from the network's set of a group whatever known groups cover. Says whether anything is left. */
  narrow(group: Int32Array): boolean {
    const { key, stride } = this;
    for (let word = 0; word < key.length; word++) key[word] = group[word];
    key[FLAGS] &= ~SPENT_MASK;
    key[HISTORY] = this.encoding.histories.items[group[HISTORY]].kind;
    this.family = this.families.add(key);
    if (this.family === this.tables.length) this.tables.push(this.newTable(1));
    const table = this.tables[this.family];
    const words = this.offer(group);
    const last = group.length - 1;
    for (let row = this.endOf(table) - stride; row > table && group[last] !== EMPTY; row -= stride) {
      if (this.coversClients(row, OFFERED)) group[last] = this.sets.difference(group[last], words[row + this.network]);
    }
    return group[last] !== EMPTY;
  }

  /** Adds the group last given to `narrow`. If one in the queue differs from it in a single set, the two unite. */
  add(group: Int32Array, parent: number): void {
    const { sets, network, stride } = this;
    const table = this.tables[this.family];
    const words = this.offer(group);
    const end = this.endOf(table);
    let partner = NONE;
    for (let row = table + FIRST_ROW, kept = row; row < end; row += stride) {
      if (this.coversClients(OFFERED, row) && sets.isWithin(words[row + network], words[OFFERED + network])) {
        words[table + ROWS]--;
        continue;
      }
      if (kept < row) this.copyRow(row, kept);
      if (words[kept + NUMBER] >= this.taken && this.soleDifference(kept) !== NONE) partner = kept;
      kept += stride;
    }
    if (partner === NONE) this.append(parent);
    else this.unite(partner, parent);
  }

  /** Reads the next group in the queue. Says whether it still counts, which it does not once another covers it. */
  take(into: Int32Array): boolean {
    const { key, stride } = this;
    const { words } = this.arena;
    const number = this.taken++;
    const table = this.tables[this.familyOf.at(number)];
    let row = this.endOf(table) - stride;
    while (row > table && words[row + NUMBER] > number) row -= stride;
    if (row <= table || words[row + NUMBER] !== number) return false;
    this.takenRow = row;
    this.readFamily(number, into);
    into[FLAGS] |= words[row + SPENT];
    into[HISTORY] = words[row + OWN_HISTORY];
    for (let word = key.length; word < into.length; word++) into[word] = words[row + FIRST_SET + word - key.length];
    return true;
  }

  /** Replaces the network's set of the group last taken with a larger one. Nothing may have been added since. */
  widen(network: number): void {
    this.arena.words[this.takenRow + this.network] = network;
  }

  /** Reads the words that a group shares with its family, which include the servers. */
  readFamily(number: number, into: Int32Array): Int32Array {
    return this.families.read(this.familyOf.at(number), into);
  }

  /** A group, and all that led to it. */
  ancestry(last: number): Set<number> {
    const ancestors = new Set<number>();
    const addLine = (first: number): void => {
      for (let number = first; number !== NONE && !ancestors.has(number); number = this.parents.at(number))
        ancestors.add(number);
    };
    addLine(last);
    // A group is merged into only while it waits, and so before any of its children is found.
    for (let at = this.mergers.length - 2; at >= 0; at -= 2) {
      if (ancestors.has(this.mergers.at(at))) addLine(this.mergers.at(at + 1));
    }
    return ancestors;
  }

  private newTable(room: number): number {
    const table = this.arena.allocate(FIRST_ROW + room * this.stride);
    this.arena.words[table + ROOM] = room;
    return table;
  }

  private endOf(table: number): number {
    return table + FIRST_ROW + this.arena.words[table + ROWS] * this.stride;
  }

  /** Writes a group into the `OFFERED` row, and gives the arena's words. */
  private offer(group: Int32Array): Int32Array {
    const { words } = this.arena;
    const firstSet = this.key.length;
    words[OFFERED + NUMBER] = this.size;
    words[OFFERED + SPENT] = group[FLAGS] & SPENT_MASK;
    words[OFFERED + OWN_HISTORY] = group[HISTORY];
    for (let word = firstSet; word < group.length; word++) words[OFFERED + FIRST_SET + word - firstSet] = group[word];
    let sketch = 0;
    for (let word = FIRST_SET; word < this.network; word++) sketch |= this.sets.sketch(words[OFFERED + word]);
    words[OFFERED + SKETCH] = sketch;
    return words;
  }

  private copyRow(from: number, to: number): void {
    const { words } = this.arena;
    for (let word = 0; word < this.stride; word++) words[to + word] = words[from + word];
  }

  private unite(row: number, parent: number): void {
    const { words } = this.arena;
    const word = this.soleDifference(row);
    words[row + word] = this.sets.union(words[row + word], words[OFFERED + word]);
    words[row + SKETCH] |= words[OFFERED + SKETCH];
    this.mergers.push(words[row + NUMBER]);
    this.mergers.push(parent);
  }

  /** The one word in which a row differs from the offered one, if that word holds a set. */
  private soleDifference(row: number): number {
    const { words } = this.arena;
    let found = NONE;
    for (let word = SPENT; word < this.stride; word++) {
      if (words[row + word] === words[OFFERED + word]) continue;
      if (word < FIRST_SET || found !== NONE) return NONE;
      found = word;
    }
    return found;
  }

  private append(parent: number): void {
    const { family, arena, tables } = this;
    const old = tables[family];
    const rows = arena.words[old + ROWS];
    if (rows === arena.words[old + ROOM]) {
      tables[family] = this.newTable(2 * rows);
      arena.words.copyWithin(tables[family] + FIRST_ROW, old + FIRST_ROW, this.endOf(old));
    }
    this.copyRow(OFFERED, tables[family] + FIRST_ROW + rows * this.stride);
    arena.words[tables[family] + ROWS] = rows + 1;
    this.size++;
    this.familyOf.push(family);
    this.parents.push(parent);
  }

  /** Whether one row covers another, the network aside. */
  private coversClients(outer: number, inner: number): boolean {
    const { words } = this.arena;
    const { budgets, histories } = this.encoding;
    if (words[inner + SKETCH] & ~words[outer + SKETCH]) return false;
    if (!budgets.isNoMore(words[outer + SPENT], words[inner + SPENT])) return false;
    for (let word = this.network - 1; word >= FIRST_SET; word--) {
      if (!this.sets.isWithin(words[inner + word], words[outer + word])) return false;
    }
    return histories.isAsStrict(words[outer + OWN_HISTORY], words[inner + OWN_HISTORY]);
  }
}
