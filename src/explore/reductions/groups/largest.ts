import { Arena } from '../../search/arena';
import { IntList } from '../../search/int-list';
import { StateStore } from '../../search/store';
import { type Encoding, FLAGS, HISTORY, SPENT_MASK } from '../encoding';
import { EMPTY, type PositionSets } from './positions';

/** The words of a family's table, whose rows are the groups that no other covers, oldest first. */
const [ROWS, ROOM, FIRST_ROW] = [0, 1, 2];
/**
 * The words of a row. The sets come last, and the network's is the last of them. The sketch joins those of the clients' sets,
 * and rules out most rows without a look at their sets, which lie far apart in memory.
 */
const [NUMBER, SPENT, OWN_HISTORY, SKETCH, FIRST_SET] = [0, 1, 2, 3, 4];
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
  private readonly firstSet: number;
  private readonly network: number;
  private readonly stride: number;
  /** Of the group last given to `narrow`. */
  private family = NONE;
  private takenRow = NONE;

  constructor(
    private readonly encoding: Encoding,
    private readonly sets: PositionSets,
  ) {
    this.firstSet = encoding.firstActivity;
    this.network = encoding.width;
    this.families = new StateStore(this.firstSet);
    this.key = new Int32Array(this.firstSet);
    this.stride = FIRST_SET + this.network + 1 - this.firstSet;
  }

  get imminentBytes(): number {
    return this.families.imminentBytes + this.arena.imminentBytes;
  }

  /** Takes from the network's set of a group whatever known groups cover. Says whether anything is left. */
  narrow(group: Int32Array): boolean {
    const { key, sets, network, stride } = this;
    for (let word = 0; word < key.length; word++) key[word] = group[word];
    key[FLAGS] &= ~SPENT_MASK;
    key[HISTORY] = this.encoding.histories.items[group[HISTORY]].kind;
    this.family = this.families.add(key);
    if (this.family === this.tables.length) this.tables.push(this.newTable(1));
    const table = this.tables[this.family];
    const { words } = this.arena;
    const sketch = this.sketchOf(group, this.firstSet);
    for (let row = this.endOf(table) - stride; row > table; row -= stride) {
      if (sketch & ~words[row + SKETCH] || !this.coversClients(row, group)) continue;
      group[network] = sets.difference(group[network], words[row + stride - 1]);
      if (group[network] === EMPTY) return false;
    }
    return true;
  }

  /** Adds the group last given to `narrow`. If one in the queue differs from it in a single set, the two unite. */
  add(group: Int32Array, parent: number): void {
    const { sets, network, stride } = this;
    const table = this.tables[this.family];
    const { words } = this.arena;
    const end = this.endOf(table);
    const sketch = this.sketchOf(group, this.firstSet);
    let partner = NONE;
    let kept = table + FIRST_ROW;
    for (let row = kept; row < end; row += stride) {
      const mayBeCovered = (words[row + SKETCH] & ~sketch) === 0;
      if (
        mayBeCovered &&
        this.isCoveredInClients(row, group) &&
        sets.isWithin(words[row + stride - 1], group[network])
      ) {
        words[table + ROWS]--;
        continue;
      }
      if (kept < row) for (let word = 0; word < stride; word++) words[kept + word] = words[row + word];
      if (words[kept + NUMBER] >= this.taken && this.soleDifference(kept, group) !== NONE) partner = kept;
      kept += stride;
    }
    if (partner === NONE) this.append(group, parent);
    else this.unite(partner, group, parent);
  }

  /** Reads the next group in the queue. Says whether it still counts, which it does not once another covers it. */
  take(into: Int32Array): boolean {
    const { firstSet, stride } = this;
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
    for (let word = firstSet; word <= this.network; word++) into[word] = words[row + FIRST_SET + word - firstSet];
    return true;
  }

  /** Replaces the network's set of the group last taken with a larger one. Nothing may have been added since. */
  widen(network: number): void {
    this.arena.words[this.takenRow + this.stride - 1] = network;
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

  /** Of the sets from `first` on, without the network's. */
  private sketchOf(words: Int32Array, first: number): number {
    let sketch = 0;
    for (let at = 0; at < this.network - this.firstSet; at++) sketch |= this.sets.sketch(words[first + at]);
    return sketch;
  }

  private unite(row: number, group: Int32Array, parent: number): void {
    const { words } = this.arena;
    const word = this.soleDifference(row, group);
    const place = row + FIRST_SET + word - this.firstSet;
    words[place] = this.sets.union(words[place], group[word]);
    words[row + SKETCH] = this.sketchOf(words, row + FIRST_SET);
    this.mergers.push(words[row + NUMBER]);
    this.mergers.push(parent);
  }

  /** The one word in which a row differs from a group, if that holds a set. */
  private soleDifference(row: number, group: Int32Array): number {
    const { words } = this.arena;
    if (words[row + SPENT] !== (group[FLAGS] & SPENT_MASK) || words[row + OWN_HISTORY] !== group[HISTORY]) return NONE;
    let found = NONE;
    for (let word = this.firstSet; word <= this.network; word++) {
      if (words[row + FIRST_SET + word - this.firstSet] === group[word]) continue;
      if (found !== NONE) return NONE;
      found = word;
    }
    return found;
  }

  private append(group: Int32Array, parent: number): void {
    const { firstSet, family, arena, tables } = this;
    const old = tables[family];
    const rows = arena.words[old + ROWS];
    if (rows === arena.words[old + ROOM]) {
      tables[family] = this.newTable(2 * rows);
      arena.words.copyWithin(tables[family] + FIRST_ROW, old + FIRST_ROW, this.endOf(old));
    }
    const { words } = arena;
    const row = tables[family] + FIRST_ROW + rows * this.stride;
    words[tables[family] + ROWS] = rows + 1;
    words[row + NUMBER] = this.size++;
    words[row + SPENT] = group[FLAGS] & SPENT_MASK;
    words[row + OWN_HISTORY] = group[HISTORY];
    for (let word = firstSet; word <= this.network; word++) words[row + FIRST_SET + word - firstSet] = group[word];
    words[row + SKETCH] = this.sketchOf(group, firstSet);
    this.familyOf.push(family);
    this.parents.push(parent);
  }

  /** Whether the row covers the group, the network aside. */
  private coversClients(row: number, group: Int32Array): boolean {
    const { firstSet, sets } = this;
    const { words } = this.arena;
    const { budgets, histories } = this.encoding;
    if (!budgets.isNoMore(words[row + SPENT], group[FLAGS] & SPENT_MASK)) return false;
    for (let word = this.network - 1; word >= firstSet; word--) {
      if (!sets.isWithin(group[word], words[row + FIRST_SET + word - firstSet])) return false;
    }
    return histories.isAsStrict(words[row + OWN_HISTORY], group[HISTORY]);
  }

  private isCoveredInClients(row: number, group: Int32Array): boolean {
    const { firstSet, sets } = this;
    const { words } = this.arena;
    const { budgets, histories } = this.encoding;
    if (!budgets.isNoMore(group[FLAGS] & SPENT_MASK, words[row + SPENT])) return false;
    for (let word = this.network - 1; word >= firstSet; word--) {
      if (!sets.isWithin(words[row + FIRST_SET + word - firstSet], group[word])) return false;
    }
    return histories.isAsStrict(group[HISTORY], words[row + OWN_HISTORY]);
  }
}
