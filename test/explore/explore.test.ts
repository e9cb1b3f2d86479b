import { describe, expect, test } from 'vitest';
import { percolator } from '../../models/percolator';
import { twoPhaseAbstract } from '../../models/two-phase-abstract';
import { explore } from '../../src/explore/explore';
import { exploreMachine } from '../../src/explore/machine';
import { smallWorkloads } from '../../src/explore/small-setups';
import { survey } from '../../src/explore/survey';
import { resolveScenario } from '../../src/load/resolve';
import { again, backOff, call, defineVariant, ready, retry } from '../../src/modelling';
import { replay, stepsOf } from '../../src/replay/replay';
import { showTransaction } from '../../src/workload/operations';
import { setupOf } from './scenes';

const variant = (rules) => defineVariant(percolator, { name: 'variant', summary: '', rules });
const withRules = (txn, rules) => setupOf({ txn }, variant(rules));
const REDUCTIONS = [[{ reduce: false }], [{}], [{ groupAfter: 0 }]];

describe('plain machines', () => {
  test.each([
    [3, 288],
    [5, 8_832],
  ])('two-phase commit with %i participants has %i states', (participants, states) => {
    expect(exploreMachine(twoPhaseAbstract.build({ participants }), { reduce: false })).toMatchObject({
      states,
      complete: true,
    });
  });

  test('a broken invariant gives a shortest run, under symmetry too', () => {
    const rules = twoPhaseAbstract.build({ participants: 3 });
    const hasty = {
      ...rules,
      successors(state, move) {
        rules.successors(state, move);
        if (state[0] === 0) move(state.with(0, 2), 'commits unasked');
      },
    };
    expect(exploreMachine(hasty).failure).toMatchObject({
      property: 'atomicity',
      actions: ['participant 1 aborts', 'commits unasked', 'participant 2 adopts the decision'],
    });
  });

  test('atomicity breaks exactly when one participant has committed and another aborted, wherever they lie', () => {
    const participants = 17;
    const { initial, check } = twoPhaseAbstract.build({ participants });
    const [committed, aborted] = [2, 3];
    const wrong = [];
    // A participant has four bits, of which the lower two are its phase. Eight fill a word, the sign bit included.
    for (let first = 0; first < participants; first++) {
      for (let second = 0; second < participants; second++) {
        for (let bits = 0; bits < 256 && first !== second; bits++) {
          const state = initial.slice();
          state[1 + (first >> 3)] |= (bits & 15) << (4 * (first & 7));
          state[1 + (second >> 3)] |= (bits >> 4) << (4 * (second & 7));
          const phases = [bits & 3, (bits >> 4) & 3];
          const isBroken = phases.includes(committed) && phases.includes(aborted);
          if ((check(state)?.property === 'atomicity') !== isBroken) wrong.push({ first, second, bits });
        }
      }
    }
    expect(wrong.slice(0, 3)).toEqual([]);
  });

  test('a ninth participant, who lies in a second word, takes its steps and can break atomicity', () => {
    const rules = twoPhaseAbstract.build({ participants: 9 });
    expect(exploreMachine(rules)).toMatchObject({ states: 2_232, complete: true });
    const forgetsTheLast = {
      ...rules,
      successors(state, move) {
        rules.successors(state, move);
        if (state[0] === 0) move(state.with(0, 2), 'commits on eight votes');
      },
      representative: undefined,
      // The first eight have prepared, and the coordinator knows it.
      initial: rules.initial.with(1, 0xdddddddd),
    };
    expect(exploreMachine(forgetsTheLast).failure).toMatchObject({
      property: 'atomicity',
      actions: ['participant 9 aborts', 'commits on eight votes', 'participant 1 adopts the decision'],
    });
  });
});

describe('counterexamples', () => {
  test.each([
    [{ bug: 'commit-skips-lock-check', txn: ['w a', 'r a'] }, {}],
    [{ bug: 'secondaries-locked-before-primary', txn: ['w a, w b', 'r b'] }, {}],
    [{ bug: 'oracle-forgets-on-restart', txn: ['w a'] }, { crashes: 1 }],
    [{ bug: 'oracle-forgets-on-restart', txn: ['w a'], set: { batching: 'on' } }, { crashes: 1 }],
    [{ bug: 'deposed-oracle-keeps-serving', txn: ['w a', 'r a'] }, { crashes: 1 }],
    [{ bug: 'dead-primary-never-cleaned', txn: ['w a, w b'] }, { crashes: 1 }],
    [{ bug: 'cleanup-after-unknown-commit', txn: ['w a, w b'] }, { drops: 1 }],
  ])('a real run takes exactly the steps found for %j', (spec, faults) => {
    const setup = setupOf(spec);
    const lengths = REDUCTIONS.map(([reduction]) => {
      const { steps, violation } = explore(setup, { ...faults, ...reduction }).failure;
      const run = replay(setup, steps);
      expect(run.violation.property).toBe(violation.property);
      expect(stepsOf(run)).toEqual(steps);
      return steps.length;
    });
    expect(lengths[0]).toBe(Math.min(...lengths));
  });

  test('an exception of the model is a failure, with the step that raised it', () => {
    const setup = withRules(['w a'], () => ({
      refreshRow() {
        throw new Error('oops');
      },
    }));
    const { steps, violation } = explore(setup, { groupAfter: 0 }).failure;
    expect(violation.message).toContain('oops');
    expect(steps.at(-1)).toMatchObject({ do: 'deliver', request: 'refresh' });
    expect(replay(setup, steps).violation.property).toBe('model-error');
  });
});

describe.each(REDUCTIONS)('stuck states (%j)', (reduction) => {
  /** Only T2 misbehaves, so the audit's fresh clients cannot reveal it. */
  const blockedBy = (wait) =>
    withRules(['w a', 'r a'], (base) => ({
      *cleanUp(client, key, lock) {
        if (client.name === 'client-2') yield* retry(null, () => wait(client, key, lock));
        return yield* base.cleanUp(client, key, lock);
      },
    }));

  test('a client that sleeps for ever is found, and does not starve the others', () => {
    const setup = blockedBy(() => ready(backOff(null, 1)));
    const { steps, violation } = explore(setup, reduction).failure;
    expect(violation).toMatchObject({ property: 'progress', transactions: expect.arrayContaining([2]) });
    expect(replay(setup, steps).violation.property).toBe('progress');
  });

  test('so is one that changes a server for ever', () => {
    const setup = blockedBy(function* ({ cluster }, key) {
      const tablet = cluster.tabletOf(key);
      yield* call(tablet, { type: 'prewrite', key, owner: 'T2', startTs: 99, primary: 'b', version: null });
      yield* call(tablet, { type: 'roll-back', key, startTs: 99 });
      return again(null);
    });
    expect(explore(setup, reduction).failure.violation.property).toBe('progress');
  });
});

describe('impure models', () => {
  test('a handler with a counter outside the world is named', () => {
    let reads = 0;
    const setup = withRules(['r a'], () => ({
      readRow: () => ({ status: 'read', version: { value: reads++, tag: 0 } }),
    }));
    expect(() => explore(setup)).toThrow(/outside the world.*tablet-1, handling .*"get"/);
  });

  test('a client with a counter outside the world is named', () => {
    let reads = 0;
    const setup = withRules(['r a'], (base) => ({
      get: (client, key, startTs) => base.get(client, key, startTs + reads++),
    }));
    expect(() => explore(setup)).toThrow(/outside the world.*client-1, given/);
  });

  test.each(['commit', 'lockRow'])('a task that %s writes inline is named as the cause', (rule) => {
    const setup = withRules(['w a'], (base) => ({
      [rule](node, ...rest) {
        node.spawn('errand', function* () {}, null);
        return base[rule](node, ...rest);
      },
    }));
    expect(() => explore(setup)).toThrow('the task "errand", since each spawn() makes a new function for it');
  });

  test('a retry whose body remembers its attempts is named', () => {
    const setup = withRules(['r a'], () => ({
      get({ cluster }, key, startTs) {
        let attempt = 0;
        return retry(null, function* () {
          const reply = yield* call(cluster.tabletOf(key), { type: 'get', key, startTs, attempt: attempt++ });
          return reply === 'timeout' ? again(null) : reply.version;
        });
      },
    }));
    expect(() => explore(setup, { drops: 1 })).toThrow(/client-1, after a `retry`/);
  });
});

test.each([
  [{ maxStates: 3_000 }, 'states'],
  [{ maxMilliseconds: 1 }, 'time'],
  [{ maxBytes: 1 }, 'memory'],
])('%j ends a search short of a pass', (limits, limit) => {
  const setup = setupOf({ txn: ['r a, w a, w b', 'r b, w b, w a'] });
  expect(explore(setup, { crashes: 1, drops: 1, ...limits })).toMatchObject({
    complete: false,
    limit,
    failure: undefined,
  });
});

test('a probe that applies and that no run reaches is reported', () => {
  const scenario = resolveScenario({ txn: ['w a', 'w a'] });
  const model = { ...scenario.model, probes: [...scenario.model.probes, { name: 'never' }] };
  expect(survey({ ...scenario, model }, { crashes: 1 }).unreachableProbes).toEqual(['never']);
});

test('the classic conflicts come first and then the smallest workloads, and mirror images and reorderings once', () => {
  const all = [...smallWorkloads(3, 2)];
  const classic = all.findIndex((transactions) => transactions.map(showTransaction).join() === 'r a');
  expect(all.slice(0, classic).map((each) => each.map(showTransaction))).toContainEqual(['r a, w a', 'r a, w a']);
  expect(classic).toBeLessThan(20);
  const sizes = all.slice(classic).map((transactions) => transactions.flat().length);
  expect(sizes).toEqual(sizes.toSorted());
  const texts = new Set(all.map((transactions) => transactions.map(showTransaction).sort().join('|')));
  expect(texts.size).toBe(all.length);
  expect(['r a, w b|r b|w a, w a', 'r a|r b, w a|w b, w b'].filter((text) => texts.has(text))).toHaveLength(1);
});
