import type { Activity, Change } from '../../meaning/activity';
import type { Handling } from '../../meaning/servers';
import { type Encoding, FIRST_SERVER, FLAGS, HISTORY, SPENT_MASK } from '../encoding';
import { ClosureTable, type Exit } from './closure-table';
import {
  DELIVERY,
  HANDLING,
  IS_FAULT,
  IS_IRREVERSIBLE,
  IS_LATE_BEGIN,
  MOVE,
  type Mode,
  MoveTable,
  NEXT_DATA,
  NONE,
  REQUEST,
  RESPONSE,
  RISES,
  SERVER,
  SHARED,
  SPENT,
  STRAYS,
  TARGET,
  TOLD,
  TRAITS,
} from './move-table';
import { CannotGroup, EMPTY, hasCrashed, type PositionSets } from './positions';
import type { Ranks } from './progress';

/** An exit of the closure under way. Its `strays` are still one position or `NONE`, and not a set. */
type OpenExit = Exit & { targets: number[] };

const MEMBERS_BETWEEN_POLLS = 256;

/** Works out closures, which `ClosureTable` defines and keeps. */
export class Closures {
  readonly table: ClosureTable;
  readonly moves: MoveTable;

  /** By position: the last closure that met it, and its place there. */
  private marks = new Int32Array(256);
  private stamp = 0;
  /** Of the closure under way. */
  private mode = 0;
  private group!: Int32Array;
  private members: number[] = [];
  private exits: OpenExit[] = [];
  private asked: number[] = [];
  /** By place: whether it is idle or can advance. */
  private isLive: boolean[] = [];
  private idle: number[] = [];
  /** The unnoticed steps without faults, as pairs of places. */
  private edges: number[] = [];

  /** `poll` is told the size of a closure that grows long, and may throw. */
  constructor(
    private readonly encoding: Encoding,
    private readonly sets: PositionSets,
    ranks: Ranks,
    private readonly poll: (size: number) => void,
  ) {
    this.table = new ClosureTable(encoding.firstActivity - FIRST_SERVER);
    this.moves = new MoveTable(encoding, ranks);
  }

  /** Of the group, only the faults spent, the shared history and the servers count. */
  of(set: number, group: Int32Array, mode: Mode): number {
    const known = this.table.recall(set, mode, group);
    return known === NONE ? this.workOut(set, group, mode) : known;
  }

  /** What a closure depends on besides the servers. */
  modeOf(group: Int32Array): Mode {
    return (group[FLAGS] & SPENT_MASK) * 2 + (this.encoding.histories.items[group[HISTORY]].allBegun ? 1 : 0);
  }

  /** Adds the positions of an activity after its private steps or, if others could notice those steps, before them. */
  addSettled(positions: number[], activity: Activity, from: number, spent: number, allBegun: boolean): void {
    const { budgets, moves } = this.encoding;
    const changes = moves.settle(activity, spent, allBegun);
    const isUnnoticed = ({ shared, spent: spentAfter }: Change): boolean =>
      (shared.id === 0 || (allBegun && shared.onlyAcknowledges)) && budgets.withCrashesOf(spentAfter, spent) === spent;
    if (!changes.every(isUnnoticed)) positions.push(activity.id * 2 + (from & 1));
    else for (const change of changes) positions.push(this.moves.positionAfter(change, from, spent));
  }

  private workOut(set: number, group: Int32Array, mode: Mode): number {
    const { table } = this;
    const positions = this.saturate(set, group, mode);
    let closure = positions === set ? NONE : table.recall(positions, mode, group);
    if (closure === NONE) {
      closure = table.add(positions, this.asked, this.sets.of(this.idle), this.findStalled(), this.finishExits());
      if (positions !== set) table.remember(positions, mode, group, this.asked, closure);
    }
    table.remember(set, mode, group, this.asked, closure);
    return closure;
  }

  private saturate(start: number, group: Int32Array, mode: Mode): number {
    const { sets } = this;
    this.stamp++;
    this.mode = mode;
    this.group = group;
    this.members = [];
    this.exits = [];
    this.asked = [];
    this.isLive = [];
    this.idle = [];
    this.edges = [];
    const mayCrash = this.encoding.budgets.left(mode >> 1).crashes > 0;
    const size = sets.size(start);
    for (let at = 0; at < size; at++) {
      const position = sets.member(start, at);
      if (mayCrash || !hasCrashed(position)) this.placeOf(position);
    }
    const { members } = this;
    const isWhole = members.length === size;
    for (let place = 0; place < members.length; place++) {
      if ((place + 1) % MEMBERS_BETWEEN_POLLS === 0) this.poll(place);
      const { isIdle } = sets.activityAt(members[place]);
      this.isLive.push(isIdle);
      if (isIdle) this.idle.push(members[place]);
      else this.followAll(place, members[place] >> 1, 0);
    }
    return isWhole && members.length === size ? start : sets.of(members.slice());
  }

  private placeOf(position: number): number {
    const mark = 2 * position;
    if (mark >= this.marks.length) {
      const old = this.marks;
      this.marks = new Int32Array(2 * mark);
      this.marks.set(old);
    }
    const { marks } = this;
    if (marks[mark] !== this.stamp) {
      marks[mark] = this.stamp;
      marks[mark + 1] = this.members.push(position) - 1;
    }
    return marks[mark + 1];
  }

  /** `begun` is the log of the begin that comes just before these steps, if one does. */
  private followAll(place: number, activity: number, begun: number): void {
    const { arena } = this.moves;
    let at = this.moves.of(activity, this.mode);
    for (let left = arena.words[at++]; left > 0; left--, at += MOVE) {
      if (begun === 0 && arena.words[at + TRAITS] & IS_LATE_BEGIN) {
        this.isLive[place] = true;
        this.followAll(place, arena.words[at + TARGET] >> 1, arena.words[at + SHARED]);
      } else {
        this.follow(place, at, NONE, begun);
      }
    }
    const count = arena.words[at++];
    for (let index = 0; index < count; index++) this.deliver(place, activity, index, at + index * DELIVERY, begun);
  }

  /** `delivery` is where the table has the activity's request of this index. */
  private deliver(place: number, activity: number, index: number, delivery: number, begun: number): void {
    const { moves, group } = this;
    const { arena } = moves;
    const server = arena.words[delivery + SERVER];
    if (!this.asked.includes(server)) this.asked.push(server);
    const before = group[FIRST_SERVER + server];
    const handlings = moves.handlings(before, arena.words[delivery + REQUEST], activity, index);
    for (let way = 0; way < arena.words[handlings]; way++) {
      const at = handlings + 1 + way * HANDLING;
      const data = arena.words[at + NEXT_DATA];
      const response = arena.words[at + RESPONSE];
      const told = this.encoding.context.logs.joinNumbers(begun, arena.words[at + TOLD]);
      if (arena.words[at + RISES]) this.isLive[place] = true;
      let move = response === NONE ? 0 : moves.after(delivery, response);
      if (move === 0) {
        const { activities, lookups, servers, steps } = this.encoding;
        const from = activities.items[activity];
        const sent = steps.deliveries(from)[index];
        const handling = lookups.handle(servers.items[before], sent.message.request)[way];
        if (response === NONE) {
          if (handling.error) throw new CannotGroup();
          const { targets } = this.exit(data, handling, told, this.mode >> 1, NONE);
          this.addSettled(targets, steps.delivered(from, sent, handling), this.members[place], this.mode >> 1, false);
          continue;
        }
        move = moves.addAfter(delivery, response, from, steps.delivered(from, sent, handling), this.mode);
      }
      for (let left = arena.words[move++]; left > 0; left--, move += MOVE)
        this.follow(place, move, data === before ? NONE : data, told);
    }
  }

  private follow(place: number, move: number, data: number, told: number): void {
    const { logs } = this.encoding.context;
    const { words } = this.moves.arena;
    const position = words[move + TARGET] | (this.members[place] & 1);
    const shared = logs.joinNumbers(told, words[move + SHARED]);
    const spent = words[move + SPENT];
    if (data === NONE && shared === 0 && spent === this.mode >> 1) {
      const target = this.placeOf(position);
      if (!(words[move + TRAITS] & IS_FAULT)) this.edges.push(place, target);
      return;
    }
    if (words[move + TRAITS] & IS_IRREVERSIBLE && logs.items[shared].looks.length === 0) this.isLive[place] = true;
    this.exit(data, undefined, shared, spent, words[move + STRAYS]).targets.push(position);
  }

  private exit(data: number, effect: Handling | undefined, shared: number, spent: number, strays: number): OpenExit {
    for (const exit of this.exits) {
      const isSame = exit.data === data && exit.effect === effect && exit.shared === shared;
      if (isSame && exit.spent === spent && exit.strays === strays) return exit;
    }
    const exit = { data, effect, shared, spent, strays, target: EMPTY, targets: [] };
    this.exits.push(exit);
    return exit;
  }

  private finishExits(): readonly Exit[] {
    for (const exit of this.exits) {
      exit.target = this.sets.of(exit.targets);
      exit.strays = exit.strays === NONE ? EMPTY : this.sets.only(exit.strays);
    }
    return this.exits;
  }

  private findStalled(): number {
    const { members, isLive, edges } = this;
    for (let changed = true; changed; ) {
      changed = false;
      for (let edge = edges.length - 2; edge >= 0; edge -= 2) {
        if (isLive[edges[edge]] || !isLive[edges[edge + 1]]) continue;
        isLive[edges[edge]] = true;
        changed = true;
      }
    }
    // A position that leads to a higher-numbered one advances if that one does, so only the latter needs checking.
    for (let edge = 0; edge < edges.length; edge += 2) {
      if (members[edges[edge]] < members[edges[edge + 1]]) isLive[edges[edge]] = true;
    }
    return isLive.includes(false) ? this.sets.of(members.filter((_, place) => !isLive[place])) : EMPTY;
  }
}
