import { expect, test } from 'vitest';
import { percolator } from '../../models/percolator';
import { explore } from '../../src/explore/explore';
import { survey } from '../../src/explore/survey';
import { resolveScenario } from '../../src/load/resolve';
import { again, call, defineVariant, ready, retry } from '../../src/modelling';
import { replay } from '../../src/replay/replay';
import { runRange } from '../../src/sweep/range';
import { referenceSearch } from './reference';
import { outcomesOf, setupOf } from './scenes';
import { smallModel } from './small-model';

const variant = (rules) => defineVariant(percolator, { name: 'variant', summary: '', rules });
const withServers = (model, change) => ({
  ...model,
  deploy(blueprint) {
    const deployment = model.deploy(blueprint);
    return { ...deployment, servers: change(deployment.servers, deployment.cluster) };
  },
});

test.each([
  [{ lapse: 'by the order of fields' }, true],
  [{ lapse: 'by the order of names' }, true],
  [{ reply: 'row itself' }, false],
  [{ client: 'changes its request' }, false],
])('a sweep and a search agree on %j', (traits, fails) => {
  const spec = { txn: ['r a, r b, w a', 'r a, r b, w a'], faults: 'none', level: 'serializable' };
  const scenario = { ...resolveScenario(spec), model: smallModel(traits) };
  expect('serializable' in runRange(scenario, { first: 1, last: 100 }).causes).toBe(fails);
  expect(survey(scenario, {}).failure?.violation.property).toBe(fails ? 'serializable' : undefined);
});

const small = (model, set) => survey({ ...resolveScenario({ set }), model }, {});

test.each([
  ['key b', (_tablet, { key }) => key === 'b', ['w b']],
  ['the second transaction, if it is the longer', (_tablet, { version }) => version?.value === 22, ['w a', 'w a,w a']],
])('the small workloads find a model that is wrong only on %s', (_name, isWrong, transactions) => {
  const model = variant((base) => ({
    lockRow: (tablet, row, request) =>
      base.lockRow(tablet, row, isWrong(tablet, request) ? { ...request, version: null } : request),
  }));
  const { failure, last } = small(model, { transactions: 2, keys: transactions.length > 1 ? 1 : 2, initial: 'absent' });
  expect(last.transactions.map(({ operations }) => operations.map(({ op, key }) => `${op} ${key}`).join())).toEqual(
    transactions,
  );
  expect(replay(last, failure.steps).violation.property).toBe(failure.violation.property);
});

test('an invariant that tells symmetric apart is checked for both', () => {
  const check = (_cluster, _hostOf, { transactions }) => {
    const [first, second] = [1, 2].map((wanted) => transactions.find(({ id }) => id === wanted));
    return second.startTs < first.startTs ? 'T2 was first.' : undefined;
  };
  const setup = setupOf({ txn: ['r a', 'r a'] }, { ...percolator, invariants: [{ name: 'in-order', check }] });
  expect(outcomesOf(setup, { symmetry: true }).found.outcomes.join()).toContain('in-order');
});

test('an invariant that looks at the order of two acknowledgements is caught by real runs', () => {
  const check = (_cluster, _hostOf, { transactions: [first, second] }) =>
    first.id === 2 && second.invokedAt < first.completedAt ? 'T2 began first, and they overlapped.' : undefined;
  const setup = setupOf({ txn: ['r a', 'r b'] }, { ...percolator, invariants: [{ name: 'in-order', check }] });
  expect(replay(setup, explore(setup).failure.steps).violation.property).toBe('in-order');
});

test('a change of the cluster is refused, even if it is undone', () => {
  const model = variant((base) => ({
    *commit(client, transaction) {
      client.cluster.tablets[0].isBusy = true;
      const outcome = yield* base.commit(client, transaction);
      delete client.cluster.tablets[0].isBusy;
      return outcome;
    },
  }));
  expect(() => explore(setupOf({ txn: ['w a'] }, model))).toThrow(/client-1 changed cluster\.tablets\.0\.isBusy/);
});

test('so is a change of an object that two servers hold', () => {
  const model = withServers(smallModel({}), ([store]) => [store, { ...store, name: 'spare', rows: undefined }]);
  expect(() => explore(setupOf({ txn: ['w a'] }, model))).toThrow(
    /store, handling .*"commit".* changed the field commits/,
  );
});

test.each([
  ['a flag that matters only later', (attempts) => attempts > 1],
  ['a count that matters only after many attempts', (attempts) => attempts > 20],
])('a retry body that leaves behind %s is refused', (_name, isAffected) => {
  const model = variant((base) => ({
    *commit(client, transaction) {
      let attempts = 0;
      yield* retry(null, function* () {
        attempts++;
        const request = { type: 'get', key: transaction.primary, startTs: 0 };
        return (yield* call(client.cluster.tabletOf(request.key), request)) === 'timeout' ? again(null) : null;
      });
      const outcome = yield* base.commit(client, transaction);
      return isAffected(attempts) ? 'aborted' : outcome;
    },
  }));
  expect(() => explore(setupOf({ txn: ['w a'] }, model), { drops: 1 })).toThrow(/client-1, after a `retry`/);
});

test('so is one that leaves a flag behind while another client runs', () => {
  const model = variant((base) => ({
    *commit(client, transaction) {
      let attempts = 0;
      yield* retry(null, function* () {
        attempts++;
        const reply = yield* call(client.cluster.tabletOf('a'), { type: 'get', key: 'a', startTs: 1000 });
        return reply === 'timeout' ? again(null) : reply;
      });
      return attempts > 1 ? 'committed' : yield* base.commit(client, transaction);
    },
  }));
  expect(() => explore(setupOf({ txn: ['w a', 'w a'] }, model), { drops: 1 })).toThrow(/after a `retry`/);
});

test('a step that shares an object only at times is refused in words that tell the two apart', () => {
  let calls = 0;
  const model = variant((base) => ({
    lockRow(tablet, row, request) {
      const first = {};
      row.extra = [first, calls++ % 2 ? first : {}];
      return base.lockRow(tablet, row, request);
    },
  }));
  expect(() => explore(setupOf({ txn: ['w a'] }, model))).toThrow(/once and the same values, but other objects shared/);
});

test('a variant may list keys in a set', () => {
  const model = variant((base) => ({
    *listKeys(client, from, to) {
      return new Set(yield* base.listKeys(client, from, to));
    },
  }));
  const outcomes = (each) => outcomesOf(setupOf({ txn: ['s a..b', 'w b'] }, each), {}).found;
  expect(outcomes(model)).toEqual(outcomes(percolator));
});

test('a server stays down where the moment of its recovery matters', () => {
  // Only a caller that the crash has freed can issue 1 before the recovery issues 2.
  const model = {
    ...withServers(smallModel({}), ([store]) => [
      store,
      { name: 'gate', role: 'gate', handle: (host) => host.later('closed'), recover: (host) => host.issued(2, 1) },
      { name: 'counter', role: 'counter', handle: (host) => host.issued(1, 1) },
    ]),
    *begin(client, name) {
      if (name === 'T1') yield* call('gate', { type: 'wait' });
      if (name === 'T1') yield* call('counter', { type: 'count' });
      return yield* smallModel({}).begin(client, name);
    },
  };
  const setup = setupOf({ txn: ['r a'] }, model);
  expect(outcomesOf(setup, { crashes: 1 }).found).toEqual(referenceSearch(setup, { crashes: 1 }));
  const { steps } = explore(setup, { crashes: 1 }).failure;
  expect(replay(setup, steps).violation.property).toBe('increasing-timestamps');
});

test("a job's transaction is held to real time", () => {
  const stale = variant((base) => ({
    timestamp: (client) => (client.name === 'job' ? ready(2) : base.timestamp(client)),
  }));
  const job = { name: 'job', run: (_client, transact) => transact(1, ({ store }) => store.read('a')) };
  const withJob = (model) => ({ ...model, deploy: (blueprint) => ({ ...model.deploy(blueprint), jobs: [job] }) });
  const broken = (model) => outcomesOf(setupOf({ txn: ['w a'] }, withJob(model)), {}).found.outcomes.join();
  expect(broken(stale)).toContain('real-time-order');
  expect(broken(percolator)).not.toContain('real-time-order');
});

test("each of a workload's explored transactions gets a client, unless it says otherwise", () => {
  const increment = [{ op: 'append', key: 'a' }];
  const workload = { name: 'race', summary: '', transaction: () => increment, explored: [increment, increment] };
  const scenario = resolveScenario({ bug: 'no-write-conflict-check' });
  expect(survey({ ...scenario, workloads: [workload] }, {}).failure).toBeDefined();
  expect(survey({ ...scenario, workloads: [{ ...workload, exploredClients: 1 }] }, {}).complete).toBe(true);
});
