import type { Probe, Scope, Setting } from '../../../src/modelling';

/** The settings and probes that observers add to a model. */

export const observerSettings: readonly Setting[] = [
  {
    name: 'workers',
    summary: 'workers that run observers',
    default: 2,
    range: [0, 1_000],
    draw: (random) => random.pick([1, 2, 2, 3, 4]),
  },
  {
    name: 'workerRuns',
    summary: 'transactions after which a worker stops',
    default: 1,
    range: [1, 1_000_000],
    draw: (random) => random.pick([3, 200, 200, 200]),
  },
  {
    name: 'workerPatience',
    summary: 'fruitless passes in a row after which a worker tries once more, then stops',
    default: 0,
    range: [0, 1_000],
    draw: (random) => random.pick([3, 5, 7]),
  },
  {
    name: 'scanSeed',
    summary: 'decides where scans start; with 0, always at the first cell',
    default: 0,
    range: [0, 1_000_000],
    draw: (random) => random.between(1, 1_000),
  },
];

const above = (scope: Scope, setting: string, count: number): boolean =>
  scope.may(setting, (value) => Number(value) > count);
const workersMeet = (scope: Scope): boolean => above(scope, 'workers', 1);
const changesRepeat = (scope: Scope): boolean => above(scope, 'transactions', 1);

export function observerProbes(hasWeakObservers: boolean): Probe[] {
  return [
    { name: 'changes collapsed into one run', applies: changesRepeat },
    {
      name: 'notification kept for a newer change',
      applies: (scope) => changesRepeat(scope) && above(scope, 'workers', 0),
    },
    { name: 'notified cell had nothing new', applies: workersMeet },
    { name: 'observer transaction aborted', applies: workersMeet },
    {
      name: 'worker met another and jumped',
      applies: (scope) => workersMeet(scope) && above(scope, 'workerPatience', 0),
    },
    {
      name: 'advisory lock taken over',
      applies: (scope) => above(scope, 'workers', 0) && scope.can('client-crash', 'stall', 'lease-expiry'),
    },
    { name: 'relief worker found work left' },
    { name: 'weak observer ran', applies: () => hasWeakObservers },
    {
      name: 'worker died before clearing a notification',
      crashDuring: { request: 'clear-notify', handled: false },
      applies: (scope) => above(scope, 'workers', 0) && scope.can('client-crash'),
    },
  ];
}
