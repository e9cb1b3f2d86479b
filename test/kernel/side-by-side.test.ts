import { expect, test } from 'vitest';
import { faultProfiles } from '../../sims/faults';
import { percolator, script, sweep } from '../../src';
import { explore as search } from '../../src/explore/explore';
import { beginAs } from '../../src/kernel/effects';
import { Trace } from '../../src/kernel/trace';
import { again, all, backOff, call, defineVariant, quorum, ready, retry, sleep, sleepUntil } from '../../src/modelling';
import { replay, stepsOf } from '../../src/replay/replay';
import { simulateSetup } from '../../src/simulate/simulate';
import { isThorough, sized } from '../effort';
import { expectAgreement } from '../explore/agreement';
import { referenceSearch } from '../explore/reference';
import { outcomesOf, setupOf } from '../explore/scenes';
import { BOUND, observerModel } from './observer-model';

const count = (server) => call(server, { type: 'count' });

function* inTurn(...processes) {
  const results = [];
  for (const process of processes) results.push(yield* process);
  return results;
}

/** Notes in `order` when each of its waits ends. */
function* noting(order, name, ...waits) {
  for (const wait of waits) {
    yield* wait;
    order.push(name);
  }
}

function* awaitingMemory(_, client) {
  yield* call('x', { type: 'vote' });
  return client.memory.isSet ? 'seen' : backOff(null, 1);
}

const FORKS = {
  counts: () => all([inTurn(count('x'), count('x')), inTurn(count('x'), count('x'))]),
  *order() {
    const order = [];
    yield* all([noting(order, 'p', sleep(1), count('x')), noting(order, 'q', sleep(9), sleep(1))]);
    return order.join('');
  },
  nested: () => all([all([inTurn(count('x')), sleep(1)]), ready('at once'), count('x')]),
  quorum: () => all([inTurn(quorum(1, [count('x'), count('y')]), count('y')), all([count('x'), count('z')])]),
  clock: (client) => {
    function* reading(wait) {
      yield* wait;
      return client.now();
    }
    return all([reading(sleepUntil(client.now() + 2 * BOUND + 1)), reading(sleep(1))]);
  },
  /** One branch polls until the other has set a flag. */
  polls(client) {
    function* setting() {
      yield* sleep(1);
      client.memory.isSet = true;
    }
    return all([retry(null, awaitingMemory), setting()]);
  },
  /** One branch sees what the other keeps in memory only during an attempt that is then forgotten. */
  glimpse(client) {
    function* flickering(isDone) {
      client.memory.isSet = !isDone;
      yield* sleep(1);
      return isDone ? null : again(true);
    }
    function* looking() {
      yield* sleep(1);
      const { isSet } = client.memory;
      yield* sleep(1);
      return isSet;
    }
    return all([retry(false, flickering), looking()]);
  },
  hangs: () => all([retry(null, awaitingMemory), count('y')]),
};

const setupFor = (...txn) => setupOf({ txn }, observerModel(FORKS));
const observed = ({ transactions }) => transactions[0].accesses[0].value;
const profile = (name) => faultProfiles.find((each) => each.name === name);

test.each([
  ['counts', ['[[1,2],[3,4]]', '[[1,3],[2,4]]', '[[1,4],[2,3]]', '[[2,3],[1,4]]', '[[2,4],[1,3]]', '[[3,4],[1,2]]']],
  ['order', ['"ppqq"', '"pqpq"', '"pqqp"', '"qppq"', '"qpqp"', '"qqpp"']],
  ['nested', ['[[[1],null],"at once",2]', '[[[2],null],"at once",1]']],
  ['glimpse', ['[null,false]', '[null,true]']],
])('a search reaches every interleaving of %s', (name, outcomes) => {
  expect(outcomesOf(setupFor(`r ${name}`), {}, observed).found).toEqual({ outcomes, isStuck: false });
});

const THOROUGH_SEARCHES = [
  [['r counts'], { drops: 1 }],
  [['r nested'], { duplicates: 1 }],
  [['r quorum'], {}],
  [['r clock'], { ticks: 1 }],
];

test.each([
  [['r order'], { crashes: 1 }],
  [['r nested'], {}],
  [['r clock'], { ticks: 0 }],
  [['r polls'], { drops: 1 }],
  [['r glimpse'], { crashes: 1 }],
  ...sized([], THOROUGH_SEARCHES),
])('the explorer agrees with the real World on %j, %j', (txn, faults) => {
  expect(expectAgreement(setupFor(...txn), faults).isStuck).toBe(false);
});

test('states that are merged for their inputs have the same future', () => {
  for (const setup of [setupFor('r order'), setupFor('r glimpse'), setupFor('r nested')])
    expect(referenceSearch(setup, {})).toEqual(referenceSearch(setup, {}, { merges: false }));
});

test('a branch that never ends is a lack of progress', () => {
  const setup = setupFor('r hangs');
  expect(search(setup).failure.violation.property).toBe('progress');
  expect(simulateSetup(setup, profile('none'), 1).violation.property).toBe('progress');
});

test('in a sweep each branch sleeps for its own time, and the run replays', () => {
  const txn = ['order', 'counts', 'nested', 'quorum', 'clock', 'polls'].map((name) => `r ${name}`);
  const unlike = observerModel({
    *a() {
      const order = [];
      yield* all([noting(order, 'slow', sleep(1000)), noting(order, 'quick', sleep(1), sleep(1))]);
      return order.join();
    },
  });
  for (let seed = 0; seed < 12; seed++) {
    expect(observed(simulateSetup(setupOf({ txn: ['r a'] }, unlike), profile('none'), seed).history)).toBe(
      '"quick,quick,slow"',
    );
    const original = simulateSetup(setupFor(...txn), profile('swarm'), seed, { trace: new Trace() });
    const replayed = replay(original.setup, stepsOf(original));
    expect([replayed.skipped, stepsOf(replayed)]).toEqual([[], stepsOf(original)]);
    expect(replayed.history.transactions).toEqual(original.history.transactions);
  }
});

test('a counterexample names which of two sleeping branches wakes', () => {
  const model = observerModel({
    *a() {
      if ((yield* FORKS.order()) === 'qqpp') throw new Error('q came first twice');
    },
  });
  const setup = setupOf({ txn: ['r a'] }, model);
  const { steps, violation } = search(setup).failure;
  expect(steps.filter((step) => step.do === 'wake').map(({ skip }) => skip)).toEqual([1, 1, undefined]);
  expect(replay(setup, steps).violation).toEqual(violation);
});

test('a failure that needs one interleaving shrinks to it', async () => {
  function* a() {
    const [[first, second], other] = yield* all([inTurn(count('x'), count('x')), inTurn(sleep(1), count('x'))]);
    if (first < other[1] && other[1] < second) throw new Error('one branch came between the calls of the other');
  }
  const scenario = { model: observerModel({ ...FORKS, a }), txn: ['r polls', 'r a'], bail: true };
  const [{ message, steps }] = (await sweep(scenario)).failures;
  expect(message).toContain('came between');
  // A beginning, a waking, and three calls with their replies.
  expect(steps).toBe(8);
});

const hasty = defineVariant(percolator, {
  name: 'hasty',
  summary: 'fetches the commit timestamp while it prewrites',
  rules: () => ({
    *prepare(client, transaction) {
      const { rules } = client;
      const [isLocked, commitTs] = yield* all([rules.lockAll(client, transaction), rules.timestamp(client)]);
      return isLocked ? commitTs : undefined;
    },
  }),
});

test('a script takes the steps of two rules in any order, and a crash ends both', () => {
  const started = () =>
    script({ model: hasty, transactions: ['w a, w b'] })
      .begin('T1')
      .call('T1', 'timestamp');
  const late = started().call('T1', 'prewrite', 'a').call('T1', 'prewrite', 'b').call('T1', 'timestamp');
  expect(late.proceed('T1').outcome('T1')).toBe('committed');
  const crashed = started().call('T1', 'timestamp').deliver('T1', 'prewrite', 'a').crash('T1');
  expect(() => crashed.reply('T1', 'prewrite', 'a')).toThrow('is not enabled');
  expect(crashed.finish().final).toEqual({});
});

test.runIf(isThorough)('a race between two rules is found by a search and by a sweep', async () => {
  const txn = ['w a', 'r a', 'r a', 'r a'];
  expect(search(setupOf({ txn: ['w a', 'r a'] }, hasty)).failure.violation.property).toBe('snapshot-read');
  const [{ property, transactions }] = (await sweep({ model: hasty, txn, bail: true })).failures;
  expect([property, transactions]).toEqual(['snapshot-read', 2]);
});

test.runIf(isThorough)('the explorer agrees with the real World on a variant whose reader waits in a branch', () => {
  const model = defineVariant(hasty, {
    name: 'busy',
    summary: 'also fetches a timestamp while it reads',
    rules: (base) => ({
      *get(client, key, startTs) {
        return (yield* all([base.get(client, key, startTs), client.rules.timestamp(client)]))[0];
      },
    }),
  });
  expect(expectAgreement(setupOf({ txn: ['w a', 'r a'] }, model), {}).isStuck).toBe(false);
});

test('a quorum takes no process, and a branch begins no transaction', () => {
  expect(() => quorum(1, [sleep(1)])).toThrow('calls only');
  const setup = setupOf({ txn: ['r a'] }, observerModel({ a: () => all([beginAs('T9')]) }));
  expect(simulateSetup(setup, profile('none'), 1).violation.message).toContain('cannot run transactions side by side');
});
