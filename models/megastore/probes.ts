import type { Probe, Scope } from '../../src/modelling';

const writes = (scope: Scope): boolean => scope.uses('w', 'd');
const contended = (scope: Scope): boolean => scope.contended;
const canLose = (scope: Scope): boolean => scope.can('lost-request', 'partition', 'one-way-partition');
/** These probes need a third transaction to find what two others have left. */
const isBusy = (scope: Scope): boolean => scope.writersMeet && scope.may('transactions', (count) => Number(count) > 3);

export const probes: readonly Probe[] = [
  {
    name: 'leader refused proposal zero',
    applies: (scope) => scope.writersMeet && scope.may('fastWrites', (value) => value === 'on'),
  },
  { name: 'writer lost its position to another', applies: (scope) => scope.writersMeet },
  { name: 'writer lost its position to a no-op', applies: (scope) => contended(scope) && canLose(scope) },
  { name: "proposer took up another's entry", applies: contended },
  { name: 'proposer gave up', applies: (scope) => isBusy(scope) && scope.may('rounds', (rounds) => rounds === 2) },
  { name: 'replica missed an entry and was invalidated', applies: (scope) => writes(scope) && canLose(scope) },
  { name: 'reader asked a majority', applies: canLose },
  { name: 'reader copied an entry from another replica', applies: contended },
  { name: 'reader proposed a no-op', applies: contended },
  { name: 'entry arrived beyond a hole in the log', applies: (scope) => scope.writersMeet && canLose(scope) },
  { name: 'validation lost to a later invalidation', applies: (scope) => isBusy(scope) && canLose(scope) },
  { name: 'validation came from an earlier epoch', applies: (scope) => isBusy(scope) && scope.can('server-crash') },
  {
    name: 'replica restarted with a position undecided',
    applies: (scope) => writes(scope) && scope.can('server-crash'),
  },
  {
    name: 'client died with its entry accepted',
    applies: (scope) => writes(scope) && scope.can('client-crash'),
    crashDuring: { request: 'accept', handled: true },
  },
];
