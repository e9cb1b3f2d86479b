import { expect, test } from 'vitest';
import { again, backOff, call, explore, percolator, retry, sleep, sweep } from '../../src';
import { resolveScenario } from '../../src/load/resolve';
import { withStore } from '../../src/replay/inspect';
import { replay, stepsOf } from '../../src/replay/replay';
import { showFailure } from '../../src/report/failure';
import { htmlOf, shrunk } from '../report/failures';

const ask = (type) => call('gate', { type });

/** The model, with a job and a server `gate`, which a read has to pass. */
function gated(model, run, handle = (_host, _request): unknown => 'open') {
  return {
    ...model,
    deploy(blueprint) {
      const deployment = model.deploy(blueprint);
      const gate = { name: 'gate', role: 'gate', durable: { isShut: false, starts: 0 }, handle };
      return { ...deployment, servers: [...deployment.servers, gate], jobs: [{ name: 'background', run }] };
    },
  };
}

const passing = (base) => ({
  ...base,
  *begin(...args) {
    yield* retry(null, function* () {
      const answer = yield* ask('pass');
      return answer === 'open' ? answer : answer === 'timeout' ? again(null) : backOff(null, 5);
    });
    return yield* base.begin(...args);
  },
});

const heartbeat = () =>
  retry(null, function* () {
    yield* ask('beat');
    return backOff(null, 50);
  });

test('the audit meets background work where it is, and does not start it again', async () => {
  function* compact() {
    yield* ask('start');
    yield* retry(null, function* () {
      yield* ask('shut');
      yield* sleep(30);
      yield* ask('reopen');
      return backOff(null, 30);
    });
  }
  const model = gated(passing(percolator), compact, ({ durable }, { type }) => {
    if (type === 'start' && ++durable.starts > 1) throw new Error('started twice');
    if (type === 'shut' || type === 'reopen') durable.isShut = type === 'shut';
    return durable.isShut ? 'shut' : 'open';
  });
  const { failures, caveats } = await sweep({ model, txn: ['r a, w b'], faults: 'none', seeds: 10, shrink: false });
  expect(failures).toEqual([]);
  expect(caveats.join()).toContain('background work was still going on');
  // The search's own audit has no such work, and no verdict may rest on that.
  expect(await explore({ model, txn: ['r a'] })).toMatchObject({ verdict: 'inconclusive', failures: [] });
});

test('a search in which a heartbeat keeps a waiting call from timing out is inconclusive', async () => {
  const handle = (host, { type }) => (type === 'pass' && host.durable.starts++ === 0 ? host.later('never') : 'open');
  const model = gated(passing(percolator), heartbeat, handle);
  expect(await explore({ model, txn: ['r a'] })).toMatchObject({ verdict: 'inconclusive', failures: [] });
});

test.each(['commit-skips-lock-check', 'dead-primary-never-cleaned', 'missing-primary-means-committed'])(
  'beside a heartbeat the audit still finds %s, and its story is told',
  (bug) => {
    const plain = shrunk(bug);
    const model = gated(resolveScenario({ bug }).model, heartbeat);
    const run = replay({ ...plain.setup, model }, stepsOf(plain));
    expect(run.violation.property).toBe(plain.violation.property);
    expect(showFailure(withStore(run))).toContain('The steps that led to it');
    expect(htmlOf(run)).toContain(run.violation.property);
  },
);

test('a keep-alive that is never stopped blocks the audit, and one that stops does not', async () => {
  function* keepAlive(_client, rounds) {
    for (let round = 0; round !== rounds; round++) {
      yield* ask('renew');
      yield* sleep(50);
    }
  }
  function handle(host, { type }) {
    if (type === 'renew') host.durable.lease = host.lease('hold', 'T1', 3_000);
    return host.durable.lease && !host.expired(host.durable.lease) ? 'held' : 'open';
  }
  const renewing = (rounds) => {
    const base = passing(percolator);
    function* begin(client, name, ...rest) {
      const transaction = yield* base.begin(client, name, ...rest);
      if (name === 'T1') client.spawn('keep-alive', keepAlive, rounds);
      return transaction;
    }
    return sweep({
      model: gated({ ...base, begin }, heartbeat, handle),
      txn: ['w a'],
      faults: 'none',
      seeds: 1,
      shrink: false,
    });
  };
  expect((await renewing(-1)).failures).toMatchObject([{ property: 'progress' }]);
  expect((await renewing(400)).verdict).toBe('pass');
});

test('beside a heartbeat it also finds a key that can be read, but never written again', () => {
  const { setup } = shrunk('read-ignores-locks');
  const rules = { ...percolator.rules, prewriteConflict: () => ({ status: 'write-conflict', commitTs: 1 }) };
  const run = replay({ ...setup, transactions: [], model: gated({ ...percolator, rules }, heartbeat) }, []);
  expect(run.violation.message).toContain('a fresh client could not commit a write to');
  expect(showFailure(withStore(run))).toContain('newcomer');
});
