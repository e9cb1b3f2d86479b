import { all, backOff, call, type Process, type RequestOf, retry } from '../../src/modelling';
import {
  COORDINATOR,
  type Coordinator,
  type CoordinatorProtocol,
  type Decision,
  type ParticipantAddress,
  type Share,
  type TwoPhaseClient,
} from './types';

const RESEND_MILLISECONDS = 20;

/** Called for each request to the coordinator. Gives the reply, or leaves a `commit` waiting under its owner's name. */
export function handleCoordinatorRequest(coordinator: Coordinator, request: RequestOf<CoordinatorProtocol>): unknown {
  const { rules, durable: log } = coordinator;
  const { owner } = request;
  switch (request.type) {
    case 'commit':
      if (owner in log.decisions) return log.decisions[owner];
      coordinator.spawn(`coordination of ${owner}`, rules.coordinate, { owner, shares: request.shares });
      return coordinator.later(owner);
    case 'log-decision':
      log.unacknowledged[owner] = [...request.participants];
      return rules.decide(coordinator, owner, request.decision);
    case 'log-end':
      delete log.unacknowledged[owner];
      return 'done';
    case 'inquiry':
      return rules.answerInquiry(coordinator, owner);
  }
}

/**
 * Spawned for a `commit` request that has no decision yet. Runs the two phases: gathers votes, has the decision logged,
 * and announces it. A vote that does not arrive counts as no.
 */
export function* coordinate(
  coordinator: TwoPhaseClient,
  { owner, shares }: { owner: string; shares: readonly Share[] },
): Process<void> {
  const votes = yield* all(
    shares.map(({ participant, reads, writes }) => call(participant, { type: 'prepare', owner, reads, writes })),
  );
  if (votes.includes('timeout')) coordinator.probe('a vote never came');
  const proposed = votes.every((vote) => vote === 'yes') ? 'committed' : 'aborted';
  const participants = shares.filter((_, index) => votes[index] !== 'no').map(({ participant }) => participant);
  const decision = yield* call(COORDINATOR, { type: 'log-decision', owner, decision: proposed, participants });
  if (decision !== 'timeout') yield* coordinator.rules.announce(coordinator, { owner, decision, participants });
}

/**
 * Called by `answerInquiry`, and for a `log-decision` request. Gives the decision that stands, which is the first in
 * the log, and answers the waiting client. For a commit, writing it is the commit point.
 */
export function decide(coordinator: Coordinator, owner: string, proposed: Decision): Decision {
  const { decisions } = coordinator.durable;
  if (owner in decisions) return decisions[owner];
  decisions[owner] = proposed;
  if (proposed === 'committed') coordinator.commitPoint(owner);
  coordinator.answer(owner, proposed);
  return proposed;
}

/**
 * Called for an `inquiry` request. Gives a decision that can no longer change. Whatever is not in the log has not
 * committed. The abort is logged, since votes may still be on their way.
 */
export function answerInquiry(coordinator: Coordinator, owner: string): Decision {
  if (!(owner in coordinator.durable.decisions)) coordinator.probe('inquiry aborted an undecided transaction');
  return coordinator.rules.decide(coordinator, owner, 'aborted');
}

/**
 * Called by `coordinate`, and spawned by `recoverCoordinator`. Repeats the decision until every participant has
 * acknowledged it.
 */
export function* announce(
  _coordinator: TwoPhaseClient,
  { owner, decision, participants }: { owner: string; decision: Decision; participants: readonly ParticipantAddress[] },
): Process<void> {
  yield* retry(participants, function* (unaware) {
    const replies = yield* all(unaware.map((participant) => call(participant, { type: 'decision', owner, decision })));
    const silent = unaware.filter((_, index) => replies[index] === 'timeout');
    return silent.length === 0 ? null : backOff<readonly ParticipantAddress[]>(silent, RESEND_MILLISECONDS);
  });
  yield* call(COORDINATOR, { type: 'log-end', owner });
}

/** Called when the coordinator restarts. Announces each decision that some participant may not have heard. */
export function recoverCoordinator(coordinator: Coordinator): void {
  const { decisions, unacknowledged } = coordinator.durable;
  for (const owner of Object.keys(unacknowledged).sort()) {
    coordinator.probe('restarted coordinator resent a decision');
    const announcement = { owner, decision: decisions[owner], participants: unacknowledged[owner] };
    coordinator.spawn(`announcement of ${owner}`, coordinator.rules.announce, announcement);
  }
}
