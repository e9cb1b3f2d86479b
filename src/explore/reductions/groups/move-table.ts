import type { Activity, Change, Orphan } from '../../meaning/activity';
import type { Handling } from '../../meaning/servers';
import { Arena } from '../../search/arena';
import { PairMap } from '../../search/pair-map';
import type { Encoding } from '../encoding';
import { CannotGroup } from './positions';
import type { Ranks } from './progress';

/**
 * The words of a move:
 * - `TARGET` is the position after it, for a client that had not crashed.
 * - `SHARED` is the number of its log for the shared history.
 * - `SPENT` counts the faults, but not a client's crash: nobody sees that, so it is part of the client's position.
 * - `STRAYS` is a position with the requests that a fault leaves to the network. `TARGET` is then without them.
 */
export const [TARGET, SHARED, SPENT, STRAYS, TRAITS, MOVE] = [0, 1, 2, 3, 4, 5];
/** The bits of `TRAITS`. A late begin counts as part of each move that can follow it. */
export const [IS_FAULT, IS_IRREVERSIBLE, IS_LATE_BEGIN] = [1, 2, 4];
/** The words of a request in flight. */
export const [SERVER, REQUEST, DELIVERY] = [0, 1, 2];
/** The words of a way to handle one. `RESPONSE` is `NONE` unless that is plain. `RISES` is about the server's rank. */
export const [NEXT_DATA, TOLD, RESPONSE, RISES, HANDLING] = [0, 1, 2, 3, 4];
export const NONE = -1;

/** What an activity's moves depend on: twice the faults spent, plus one if no transaction can begin any more. */
export type Mode = number;

function isStray({ kind }: Orphan): boolean {
  return kind === 'late' || kind === 'copy';
}

/** What `Moves` and `Lookups` give, in the form that closures read millions of times. A list is its length, then its items. */
export class MoveTable {
  readonly arena = new Arena();
  private readonly byActivity = new PairMap();
  private readonly byRequest = new PairMap();
  private readonly byResponse = new PairMap();

  constructor(
    private readonly encoding: Encoding,
    private readonly ranks: Ranks,
  ) {
    // A `PairMap` cannot hold 0.
    this.arena.allocate(1);
  }

  /** Two lists: the moves that need no server, and the requests in flight. */
  of(activityId: number, mode: Mode): number {
    return this.byActivity.get(activityId, mode) || this.addActivity(activityId, mode);
  }

  /** The ways in which a server with this data handles a request, which is the activity's delivery at `index`. */
  handlings(data: number, request: number, activityId: number, index: number): number {
    return this.byRequest.get(data, request) || this.addHandlings(data, activityId, index);
  }

  /** The sender's moves once a delivery, which lies at `delivery`, has had a plain handling. */
  after(delivery: number, response: number): number {
    return this.byResponse.get(delivery, response);
  }

  addAfter(delivery: number, response: number, from: Activity, delivered: Activity, mode: Mode): number {
    const changes = this.encoding.moves.settle(delivered, mode >> 1, (mode & 1) === 1);
    const list = this.addMoves(from, changes, mode, false, 0);
    this.byResponse.add(delivery, response, list);
    return list;
  }

  /** The position after a change that began at `from`, with `spent` faults. */
  positionAfter({ activity, error, spent: spentAfter }: Change, from: number, spent: number): number {
    if (error) throw new CannotGroup();
    const { budgets } = this.encoding;
    const crashes = spentAfter !== spent && budgets.left(spent).crashes > budgets.left(spentAfter).crashes;
    return activity.id * 2 + (crashes ? 1 : from & 1);
  }

  private addActivity(activityId: number, mode: Mode): number {
    const { activities, beginsLate, moves, steps } = this.encoding;
    const activity = activities.items[activityId];
    const changes = moves.local(activity, mode >> 1, (mode & 1) === 1);
    const deliveries = steps.deliveries(activity);
    const list = this.addMoves(activity, changes, mode, beginsLate, 1 + deliveries.length * DELIVERY);
    const { words } = this.arena;
    let at = list + 1 + changes.length * MOVE;
    words[at++] = deliveries.length;
    for (const { message } of deliveries) {
      words[at + SERVER] = message.to;
      words[at + REQUEST] = message.request.id;
      at += DELIVERY;
    }
    this.byActivity.add(activityId, mode, list);
    return list;
  }

  private addMoves(from: Activity, changes: readonly Change[], mode: Mode, beginsLate: boolean, more: number): number {
    const { activities, budgets, steps } = this.encoding;
    const spent = mode >> 1;
    const list = this.arena.allocate(1 + changes.length * MOVE + more);
    const { words } = this.arena;
    words[list] = changes.length;
    let move = list + 1;
    for (const change of changes) {
      const { activity, shared } = change;
      const isFault = change.spent !== spent;
      const isIrreversible = activity.record !== from.record || (activity.isIdle && activity.client !== undefined);
      const isLateBegin = beginsLate && shared.onlyInvokes && !isFault && !steps.onlyWaits(activity);
      words[move + TARGET] = this.positionAfter(change, 0, spent);
      words[move + SHARED] = mode & 1 && shared.onlyAcknowledges ? 0 : shared.id;
      words[move + SPENT] = budgets.withCrashesOf(change.spent, spent);
      words[move + STRAYS] = NONE;
      words[move + TRAITS] =
        (isFault ? IS_FAULT : isIrreversible ? IS_IRREVERSIBLE : 0) | (isLateBegin ? IS_LATE_BEGIN : 0);
      if (words[move + SPENT] !== spent && activity.client !== undefined && activity.orphans.some(isStray)) {
        const kept = activity.orphans.filter((orphan) => !isStray(orphan));
        words[move + STRAYS] = 2 * activities.with(activities.idle(undefined), [], activity.orphans.filter(isStray)).id;
        words[move + TARGET] = 2 * activities.with(activity, activity.waiters, kept).id + (words[move + TARGET] & 1);
      }
      move += MOVE;
    }
    return list;
  }

  private addHandlings(data: number, activityId: number, index: number): number {
    const { activities, lookups, servers, steps } = this.encoding;
    const { request } = steps.deliveries(activities.items[activityId])[index].message;
    const before = servers.items[data];
    const handlings: readonly Handling[] = before.isDown ? [] : lookups.handle(before, request);
    const list = this.arena.allocate(1 + handlings.length * HANDLING);
    const { words } = this.arena;
    words[list] = handlings.length;
    let at = list + 1;
    for (const { next, shared, response, isParked, isPlain } of handlings) {
      words[at + NEXT_DATA] = next.id;
      words[at + TOLD] = shared.id;
      words[at + RESPONSE] = isPlain ? response.id * 2 + (isParked ? 1 : 0) : NONE;
      // A step that reads a clock may be impossible here, so it proves no progress.
      words[at + RISES] = Number(
        next !== before && shared.looks.length === 0 && this.ranks.of(data) < this.ranks.of(next.id),
      );
      at += HANDLING;
    }
    this.byRequest.add(data, request.id, list);
    return list;
  }
}
