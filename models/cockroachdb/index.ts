import {
  type Blueprint,
  type Deployment,
  defineModel,
  type Model,
  type RequestOf,
  ready,
  type Server,
  splitKeys,
} from '../../src/modelling';
import { describe, describeRange, describeRow, notation } from './describe';
import { invariants } from './invariants';
import { probes } from './probes';
import { type CockroachRules, rules } from './rules';
import { CockroachTransaction } from './transaction';
import type { Cluster, Range, RangeProtocol, Row } from './types';

function rangeServer(name: string, rows: Map<string, Row>): Server<Range, RequestOf<RangeProtocol>> {
  return {
    name,
    role: 'range',
    rows,
    durable: { highest: 0 },
    volatile: () => ({ lowWater: 0, reads: {} }),
    handle: (range, request) => range.rules.handleRequest(range, request),
    recover: (range) => range.rules.takeLease(range),
    faults: ['lease-transfer'],
    disturb: (range) => range.rules.takeLease(range),
    describeRow,
    describe: describeRange,
  };
}

function deploy({ settings, keys, initial }: Blueprint<CockroachRules>): Deployment<CockroachRules, Cluster> {
  const homes = new Map<string, string>();
  const servers = splitKeys(keys, Number(settings.tablets)).map((span, index) => {
    const name = `range-${index + 1}`;
    const rows = new Map<string, Row>();
    for (const key of span) {
      const version = initial.get(key);
      homes.set(key, name);
      rows.set(key, { versions: version ? [{ ts: 0, version }] : [], intent: null, records: {} });
    }
    return rangeServer(name, rows);
  });
  const clockBound = Number(settings.clockBound);
  const ordersReads = settings.uncertainty === 'reads-too';
  return {
    cluster: { keys, maxOffset: 2 * clockBound, ordersReads, rangeOf: (key) => homes.get(key)! },
    servers,
    clockBound,
  };
}

export const cockroachdb: Model<CockroachRules, Cluster> = defineModel<CockroachRules, Cluster>({
  name: 'cockroachdb',
  summary: 'CockroachDB: timestamps from loosely synchronised clocks, intents, refreshes and parallel commits',
  promise: 'per-key-strict-serializable',
  assumesAway: ['clock-beyond-bound'],
  assumptions: [
    'A range is replicated without loss, and its leases do not overlap.',
    "With uncertainty=reads-too, a reader also moves above other readers. That rule is ours, and CockroachDB's own misses the promise.",
  ],
  rules,
  settings: [
    {
      name: 'clockBound',
      summary: 'milliseconds by which a clock may be off',
      default: 5,
      range: [0, 10_000],
      draw: (random) => random.pick([2, 10, 40, 150]),
    },
    {
      name: 'uncertainty',
      summary:
        "what a reader moves above: other readers too, or as in CockroachDB only values, which misses the model's promise",
      default: 'reads-too',
      choices: ['reads-too', 'values'],
    },
  ],
  probes,
  invariants,
  deploy,
  begin: (gateway, name) => ready(new CockroachTransaction(gateway, gateway.rules.begin(gateway, name))),
  describe,
  notation,
});
