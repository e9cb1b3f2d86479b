import { describe, expect, test, vi } from 'vitest';
import { explore } from '../../src/explore/explore';
import { Progress } from '../../src/explore/reductions/groups/progress';
import { GroupSearch, LimitReached } from '../../src/explore/reductions/groups/search';
import { backOff, call, defineModel, ready, retry } from '../../src/modelling';
import { setupOf } from './scenes';

/** By request, the server's next state from each of its own. It refuses where there is a star. */
const DIAL = ['0 5* 4 5 5* 4', '0* 5* 3 0 1 5', '2* 5* 3* 3 1 1*'].map((row) => row.split(' '));
const SCRIPTS = {
  a: [[2, 1]],
  b: [[0]],
  c: [
    [2, 0],
    [0, 0],
  ],
};

function* attempt(requests) {
  let isAccepted = false;
  for (const row of requests) isAccepted = yield* call('dial', { type: 'turn', row });
  return isAccepted ? 'done' : backOff(requests, 1);
}

/** The reader of `a` counts its tries, so states never end. After two it reads what nobody wrote. */
function* read(key) {
  let tries = 0;
  for (const requests of SCRIPTS[key]) {
    if (key !== 'a') yield* retry(requests, attempt);
    else while ((yield* attempt(requests)) !== 'done') tries++;
  }
  return tries >= 2 ? { value: 9, tag: 999 } : null;
}

function turn({ durable }, { row }) {
  const entry = DIAL[row][durable.at];
  durable.at = Number(entry[0]);
  return !entry.endsWith('*');
}

const endless = defineModel({
  name: 'endless',
  summary: '',
  promise: 'read-committed',
  rules: {},
  deploy: () => ({ cluster: {}, servers: [{ name: 'dial', role: 'dial', durable: { at: 0 }, handle: turn }] }),
  begin: (_client, name) =>
    ready({
      get: (key) => (/^T\d/.test(name) ? read(key) : ready(null)),
      scan: () => ready(new Map()),
      set: () => ready(),
      commit: () => ready('committed'),
      abort: () => ready(),
    }),
});

test('an endless branch of the search for progress does not hide a bug', () => {
  const { failure } = explore(setupOf({ txn: ['r a', 'r b', 'r c'] }, endless), { groupAfter: 0, maxStates: 5_000 });
  expect(failure.violation.property).toBe('snapshot-read');
});

test('a limit that is reached on the way back to a stuck state ends the search, like any other', () => {
  const waitsForEver = { ...endless, begin: () => retry(null, () => ready(backOff(null, 1))) };
  const searched = () => explore(setupOf({ txn: ['r a'] }, waitsForEver), { groupAfter: 0 });
  expect(searched().failure.violation.property).toBe('progress');
  const { run } = GroupSearch.prototype;
  vi.spyOn(GroupSearch.prototype, 'run').mockImplementation(function () {
    const result = run.call(this);
    vi.spyOn(Progress.prototype, 'canAdvance').mockImplementation(() => {
      throw new LimitReached('time');
    });
    return result;
  });
  try {
    expect(searched().limit).toBe('time');
  } finally {
    vi.restoreAllMocks();
  }
});

describe.each([0, Number.POSITIVE_INFINITY])(
  'background work that never ends, with groups after %d states',
  (groupAfter) => {
    const tick = () => ready(backOff(null, 50));
    const heartbeat = { name: 'heartbeat', run: () => retry(null, tick) };
    const searched = (spec, faults = {}) => {
      const { model } = setupOf(spec);
      const ticking = { ...model, deploy: (blueprint) => ({ ...model.deploy(blueprint), jobs: [heartbeat] }) };
      return explore(setupOf(spec, ticking), { groupAfter, ...faults });
    };

    test('lets a correct model pass, and is stated', () => {
      expect(searched({ txn: ['r a, w a', 'w a'] }, { crashes: 1 })).toMatchObject({
        complete: true,
        basis: { bounds: [expect.stringContaining('background work')] },
      });
    });

    test('hides no anomaly, and no client that waits for ever', () => {
      const lostUpdate = searched({ bug: 'no-write-conflict-check', txn: ['r a, w a', 'r a, w a'] });
      expect(lostUpdate.failure.violation.property).toBe('first-committer-wins');
      const waiting = searched({ bug: 'dead-primary-never-cleaned', txn: ['w a', 'r a'] }, { crashes: 1 });
      expect(waiting.failure.violation.property).toBe('progress');
    });
  },
);
