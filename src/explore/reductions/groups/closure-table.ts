import { removeAt } from '../../../support/collections';
import type { Handling } from '../../meaning/servers';
import { Arena } from '../../search/arena';
import { PairMap } from '../../search/pair-map';
import { FIRST_SERVER } from '../encoding';
import { type Mode, NONE } from './move-table';

/** A step that others can notice, and everywhere that the client may be after it. */
export interface Exit {
  /** The server's new data, if that has changed or the step has an effect, and otherwise `NONE`. */
  data: number;
  /** Set if the server's step does more than reply. */
  effect: Handling | undefined;
  /** The number of a log. */
  shared: number;
  spent: number;
  /** The set of requests that a fault may have left to the network. */
  strays: number;
  target: number;
}

const [POSITIONS, ASKED, IDLE, STALLED, EXITS, FIRST_EXIT] = [0, 1, 2, 3, 4, 5];
const [DATA, EFFECT, SHARED, SPENT, STRAYS, TARGET, EXIT] = [0, 1, 2, 3, 4, 5, 6];

/** With over 30 servers some share a bit, which only causes a few needless closures. */
export function bitOf(server: number): number {
  return 1 << (server % 30);
}

/**
 * A closure is some positions, and all that the client can reach from them without anybody noticing. Each is known
 * by a number, and found by the data of just those servers that it has asked.
 */
export class ClosureTable {
  private readonly arena = new Arena();
  private readonly effects: Handling[] = [];
  /**
   * A decision tree for each set and mode. A positive number is a node, which has a branch for each of the data of
   * one server: the node's number, modulo the count of servers. A negative one is the complement of a closure's number.
   */
  private readonly roots = new PairMap();
  private readonly branches = new PairMap();
  private nodes = 0;

  constructor(private readonly servers: number) {}

  get imminentBytes(): number {
    return this.arena.imminentBytes;
  }

  positions(closure: number): number {
    return this.arena.words[closure + POSITIONS];
  }

  /** The servers that it has requests for, by `bitOf`. */
  asked(closure: number): number {
    return this.arena.words[closure + ASKED];
  }

  /** The set of positions at which the client has nothing left to do. */
  idle(closure: number): number {
    return this.arena.words[closure + IDLE];
  }

  /** The set of positions from which the client cannot advance, as `Progress` defines it, without a fault or another client. */
  stalled(closure: number): number {
    return this.arena.words[closure + STALLED];
  }

  exitCount(closure: number): number {
    return this.arena.words[closure + EXITS];
  }

  readExit(closure: number, index: number, into: Exit): Exit {
    const { words } = this.arena;
    const exit = closure + FIRST_EXIT + index * EXIT;
    into.data = words[exit + DATA];
    into.effect = words[exit + EFFECT] === NONE ? undefined : this.effects[words[exit + EFFECT]];
    into.shared = words[exit + SHARED];
    into.spent = words[exit + SPENT];
    into.strays = words[exit + STRAYS];
    into.target = words[exit + TARGET];
    return into;
  }

  add(positions: number, asked: readonly number[], idle: number, stalled: number, exits: readonly Exit[]): number {
    const closure = this.arena.allocate(FIRST_EXIT + exits.length * EXIT);
    const { words } = this.arena;
    words[closure + POSITIONS] = positions;
    for (const server of asked) words[closure + ASKED] |= bitOf(server);
    words[closure + IDLE] = idle;
    words[closure + STALLED] = stalled;
    words[closure + EXITS] = exits.length;
    let exit = closure + FIRST_EXIT;
    for (const { data, effect, shared, spent, strays, target } of exits) {
      words[exit + DATA] = data;
      words[exit + EFFECT] = effect ? this.effects.push(effect) - 1 : NONE;
      words[exit + SHARED] = shared;
      words[exit + SPENT] = spent;
      words[exit + STRAYS] = strays;
      words[exit + TARGET] = target;
      exit += EXIT;
    }
    return closure;
  }

  /** The closure of a set, given a group's servers, or `NONE`. */
  recall(set: number, mode: Mode, group: Int32Array): number {
    let node = this.roots.get(set, mode);
    while (node > 0) node = this.branches.get(node, group[FIRST_SERVER + (node % this.servers)]);
    return ~node;
  }

  remember(set: number, mode: Mode, group: Int32Array, asked: readonly number[], closure: number): void {
    const untested = asked.slice();
    let map = this.roots;
    let first = set;
    let second = mode;
    for (;;) {
      let node = map.get(first, second);
      if (node === 0) {
        node = untested.length === 0 ? ~closure : ++this.nodes * this.servers + untested[0];
        map.add(first, second, node);
      }
      if (node < 0) return;
      const at = untested.indexOf(node % this.servers);
      if (at >= 0) removeAt(untested, at);
      map = this.branches;
      first = node;
      second = group[FIRST_SERVER + (node % this.servers)];
    }
  }
}
