import { expect, test } from 'vitest';
import { catalogue } from '../../models';
import { resolveScenario } from '../../src/load/resolve';
import { isLead } from '../../src/model/invariants';
import { drawSetup } from '../../src/simulate/draw';
import { simulateSetup } from '../../src/simulate/simulate';

const row = (host) => host.row('a');
const acceptor = (host) => host.durable[1].undecided[host.durable[1].applied + 1];
const set = Object.assign;
const oracleBound = { 'oracle-bound-never-falls': ['oracle', ({ durable }) => set(durable, { reserved: 1 })] };
const strayReader = (host) => set(row(host), { readers: row(host).writer ? ['T9'] : [] });

/** For each invariant that holds after every step: a role, and damage that is done after its servers' second and later steps. */
const DAMAGE = {
  percolator: {
    'writers-take-turns': ['tablet', (host) => set(row(host).lock ?? {}, { startTs: 0 })],
    'locks-have-data': ['tablet', (host) => row(host).data.splice(0)],
    ...oracleBound,
  },
  tikv: {
    'locks-are-undecided': [
      'store',
      (host) =>
        row(host).lock && set(row(host), { writes: [{ ts: 99, startTs: row(host).lock?.startTs, kind: 'put' }] }),
    ],
    'locks-lie-above-safe-point': ['store', (host) => row(host).lock && set(host.durable, { safePoint: 99 })],
    'safe-point-never-falls': ['store', ({ durable }) => durable.safePoint--],
    'max-ts-covers-reads': ['store', ({ volatile }) => set(volatile, { maxTs: volatile.maxTs === 99 ? 1 : 99 })],
    ...oracleBound,
  },
  'two-phase-commit': {
    'prepared-await-decision': ['tablet', ({ durable }) => set(durable, { finished: {} })],
    'locks-exclude': ['tablet', strayReader],
  },
  omid: {
    'low-watermark-never-falls': ['oracle', ({ volatile }) => volatile.lowWatermark--],
    'watermark-covers-forgotten': [
      'oracle',
      ({ volatile }, { type }) => type === 'persisted' && set(volatile, { conflictMap: [] }),
    ],
  },
  spanner: {
    'timestamps-rise': ['group', (host) => row(host).cells.push({ ts: 0, version: null })],
    'max-timestamp-covers-writes': ['group', (host) => row(host).cells.push({ ts: 1e9, version: null })],
    'max-timestamp-never-falls': ['group', ({ durable }) => set(durable, { maxTs: -1 })],
    'locks-exclude': ['group', (host) => row(host).writer && strayReader(host)],
    'records-hold-locks': ['group', (host) => set(row(host), { writer: null })],
  },
  cockroachdb: {
    'writes-rise': ['range', (host) => row(host).versions.push({ ts: -1, version: null })],
    'clock-never-falls': ['range', ({ durable }) => set(durable, { highest: -1 })],
    'lease-starts-above-reads': ['range', ({ volatile }) => set(volatile, { lowWater: 1 })],
  },
  megastore: {
    'one-value-chosen': [
      'replica',
      (host, { type, position }) => type === 'apply' && set(host.durable[1].chosen[position], { owner: host.name }),
    ],
    'promises-are-kept': ['replica', (host, { type }) => type === 'accept' && set(acceptor(host), { promised: -1 })],
    'up-to-date-have-all': ['coordinator', ({ volatile }) => set(volatile[1], { invalidatedAt: 99 })],
  },
};

function leadsWith(name, role, damage) {
  const { model } = catalogue.find((entry) => entry.name === name);
  let steps = 0;
  const damaged = (server) => ({
    ...server,
    handle(host, request) {
      const reply = server.handle(host, request);
      if (server.role === role && steps++ > 0) damage(host, request);
      return reply;
    },
  });
  const deploy = (blueprint) => {
    const deployment = model.deploy(blueprint);
    return { ...deployment, servers: deployment.servers.map(damaged) };
  };
  const settings = { initial: 'present', ...(name === 'tikv' && { mode: 'optimistic', replication: 0 }) };
  const scenario = resolveScenario({
    model: { ...model, deploy },
    txn: ['r a, w a', 'r a'],
    faults: 'none',
    set: { ...settings, progressBound: 5 },
  });
  return simulateSetup(drawSetup(scenario, 1), scenario.faults, 1).basis.leads;
}

test.each(Object.entries(DAMAGE))("each of %s's invariants fires on damage, and none without", (name, damages) => {
  const { invariants } = catalogue.find((entry) => entry.name === name).model;
  expect(Object.keys(damages).sort()).toEqual(invariants.flatMap((each) => (each.always ? each.name : [])).sort());
  for (const [invariant, [role, damage]] of Object.entries(damages))
    expect(leadsWith(name, role, damage), invariant).toContain(invariant);
  expect(leadsWith(name, 'nobody')).toEqual([]);
});

test("no built-in model takes an invariant of its own for its base's, whichever others are loaded", () => {
  const names = catalogue.filter(({ model }) => model.invariants).map(({ name }) => name);
  expect(names.flatMap((model) => resolveScenario({ model }).model.invariants.filter(isLead))).toEqual([]);
});
