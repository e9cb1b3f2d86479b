import type { RequestOf } from '../../src/modelling';
import type { Coordinator, CoordinatorProtocol, Mark } from './types';

/** Each replica's coordinator knows for which groups the replica has seen every write that can be read. */

/** Called for each request to a coordinator. Carries it out, and gives the reply. */
export function handleCoordinatorRequest(coordinator: Coordinator, request: RequestOf<CoordinatorProtocol>): unknown {
  const mark = coordinator.volatile[request.group];
  if (request.type === 'query') return { isUpToDate: mark.isUpToDate, epoch: coordinator.durable.epoch };
  if (request.type === 'invalidate') coordinator.rules.markOutOfDate(mark, request.position);
  else if (coordinator.rules.mayValidate(coordinator, request)) mark.isUpToDate = true;
  return 'done';
}

/**
 * Called for an `invalidate` request. Marks the group out of date, and remembers the highest position for which it was.
 */
export function markOutOfDate(mark: Mark, position: number): void {
  mark.isUpToDate = false;
  mark.invalidatedAt = Math.max(mark.invalidatedAt, position);
}

/**
 * Called for a `validate` request. Says whether the group may be marked up to date. A validation must not undo the
 * invalidation of a later position, nor an invalidation that the coordinator forgot in a crash.
 */
export function mayValidate(
  coordinator: Coordinator,
  { group, position, epoch }: RequestOf<CoordinatorProtocol, 'validate'>,
): boolean {
  const isOvertaken = position < coordinator.volatile[group].invalidatedAt;
  const hasRestarted = epoch !== coordinator.durable.epoch;
  if (isOvertaken) coordinator.probe('validation lost to a later invalidation');
  if (hasRestarted) coordinator.probe('validation came from an earlier epoch');
  return !isOvertaken && !hasRestarted;
}

/** Called when a coordinator restarts. Begins a new epoch, with every group out of date. */
export function recoverCoordinator(coordinator: Coordinator): void {
  coordinator.durable.epoch++;
  for (const mark of Object.values(coordinator.volatile)) mark.isUpToDate = false;
}
