import { type Host, type ModelInvariant, rowInvariant } from '../../src/modelling';
import type { TwoPhaseRules } from './rules';
import { type Cluster, COORDINATOR, type Coordinator, type Participant, type Row } from './types';

/** The promise of atomic commitment, checked even where no read could tell. */
function checkAgreement({ participants }: Cluster, hostOf: (server: string) => Host): string | undefined {
  const { decisions } = (hostOf(COORDINATOR) as Coordinator).durable;
  for (const name of participants) {
    for (const [owner, decision] of Object.entries((hostOf(name) as Participant).durable.finished)) {
      const logged = decisions[owner] ?? 'aborted';
      if (decision !== logged) return `${name} ${decision} ${owner}, which the coordinator ${logged}.`;
    }
  }
  return undefined;
}

/** Having voted yes, a participant stays prepared until the coordinator has logged a decision, and then follows it. */
const preparedAwaitDecision: ModelInvariant<TwoPhaseRules, Cluster, readonly string[] | undefined> = {
  name: 'prepared-await-decision',
  always: true,
  keep: (server, role) => (role === 'tablet' ? Object.keys((server as Participant).durable.prepared) : undefined),
  check(_cluster, hostOf, _history, { server, before = [] }) {
    for (const owner of before) {
      const { prepared, finished } = (hostOf(server) as Participant).durable;
      if (owner in prepared) continue;
      const logged = (hostOf(COORDINATOR) as Coordinator).durable.decisions[owner];
      if (logged !== undefined && logged === finished[owner]) continue;
      return `${server} ${finished[owner] ?? 'forgot'} ${owner}, which the coordinator had ${logged ?? 'not decided'}.`;
    }
    return undefined;
  },
};

function checkLocksExclude(key: string, { writer, readers }: Row): string | undefined {
  const reader = writer && readers.find((each) => each !== writer.owner);
  return reader ? `${writer.owner} has an exclusive lock on ${key}, while ${reader} has a shared one.` : undefined;
}

export const invariants: readonly ModelInvariant<TwoPhaseRules, Cluster>[] = [
  { name: 'participants-agree', check: checkAgreement },
  preparedAwaitDecision,
  rowInvariant<Participant>('locks-exclude', checkLocksExclude),
];
