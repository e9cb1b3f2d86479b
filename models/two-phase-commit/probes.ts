import type { Probe, Scope } from '../../src/modelling';

const writes = (scope: Scope): boolean => scope.uses('w', 'd');
const canLose = (scope: Scope): boolean => scope.can('lost-request', 'lost-reply', 'partition', 'one-way-partition');
const readersMeetWriters = (scope: Scope): boolean => scope.contended && scope.uses('r', 's');
const serversCrash = (scope: Scope): boolean => writes(scope) && scope.can('server-crash');

export const probes: readonly Probe[] = [
  { name: 'reader waited for a prepared transaction', applies: readersMeetWriters },
  { name: 'reads failed validation', applies: (scope) => readersMeetWriters(scope) && scope.multiKey },
  { name: 'voted no: a key was locked', applies: (scope) => scope.writersMeet },
  { name: 'voted no: a read was out of date', applies: (scope) => scope.writersMeet && scope.uses('r', 's') },
  { name: 'a vote never came', applies: (scope) => writes(scope) && canLose(scope) },
  { name: 'outcome unknown', applies: (scope) => writes(scope) && canLose(scope) },
  { name: 'prepare came after the decision', applies: (scope) => writes(scope) && scope.can('duplicate') },
  { name: 'inquiry aborted an undecided transaction', applies: serversCrash },
  { name: 'restarted coordinator resent a decision', applies: serversCrash },
  { name: 'participant restarted while prepared', applies: serversCrash },
  {
    name: 'participant was blocked: the coordinator did not answer',
    applies: (scope) => serversCrash(scope) && scope.contended,
  },
];
