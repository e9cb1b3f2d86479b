import { expect, test } from 'vitest';
import { catalogue } from '../../models';
import { omid } from '../../models/omid';
import { tikv } from '../../models/tikv';
import { demos } from '../../sims/demos';
import { anomalyTests, seenIn } from '../../sims/demos/anomalies/tests';
import { commitWait } from '../../sims/demos/commit-wait';
import { contenders } from '../../sims/demos/protocols/contenders';
import { worstFate } from '../../sims/demos/protocols/deaths';
import { transfer } from '../../sims/demos/transfer';
import { bank } from '../../sims/workloads/bank';
import { replay, stepsOf } from '../../src/replay/replay';
import { tellDemo } from '../../src/script/demo';
import { everyOrder, overSeeds } from '../../src/scripting';
import { sized } from '../effort';

// The anomaly table takes longest, and test/report/html/demos.test.ts runs it. The next two wait for a thorough run.
const leftOut = sized(['anomaly-table', 'incremental-vs-batch', 'protocols'], ['anomaly-table']);
const scripted = demos.filter(({ name }) => !leftOut.includes(name));

test.each(scripted.map((demo) => [demo.name, demo]))(
  '%s goes as told, and its page replays the same steps',
  (_, demo) => {
    const { wentAsTold, conclusion, parts } = tellDemo(demo);
    expect(wentAsTold, conclusion).toBe(true);
    const runs = parts.filter(({ kind }) => kind === 'run');
    expect(runs.length > 0).toBe(!['incremental-vs-batch', 'protocols'].includes(demo.name));
    for (const run of runs) {
      const again = replay(run.setup, stepsOf(run));
      expect(stepsOf(again)).toEqual(stepsOf(run));
      expect(again.violation?.message).toBe(run.violation?.message);
    }
  },
);

test('as the anomaly table says, a locking read loses no update in pessimistic mode', () => {
  const scene = { model: tikv, settings: { mode: 'pessimistic' }, transactions: ['l a, w a = 1', 'l a, w a = 2'] };
  const lostUpdate = anomalyTests.find(({ name }) => name === 'lost update');
  const seen = everyOrder(scene, { expiries: false }).outcomes.map(({ history }) => seenIn(history));
  expect(seen.some(({ reads }) => reads(2)[0] === 1)).toBe(true);
  expect(seen.some(lostUpdate.shows)).toBe(false);
});

test('seeds, which stand in for a search in the anomaly table, do find an anomaly that is possible', () => {
  const { transactions, shows } = anomalyTests.find(({ name }) => name === 'write skew');
  const { histories } = overSeeds({ model: omid, settings: { initial: 'absent' }, transactions }, 20);
  expect(histories.some((history) => shows(seenIn(history)))).toBe(true);
});

test('protocols compares every model, and a seed gives them all the same transactions', () => {
  expect(contenders.map(({ model }) => model.name).sort()).toEqual(catalogue.map(({ model }) => model.name).sort());
  const [first, ...others] = contenders.map(({ model, settings }) =>
    overSeeds({ model, workload: bank, settings: { ...settings, clients: 1, transactions: 8 } }, 2).histories.map(
      ({ transactions }) =>
        transactions.map(({ accesses }) => accesses.map(({ kind, key, value }) => [kind, key, value])),
    ),
  );
  for (const other of others) expect(other).toEqual(first);
});

test.each([
  ['omid', 'T1', 'r b', 'goes on'],
  ['percolator', 'T1', 'r b', 'waits for a timeout'],
  ['spanner', 'T1', 'w b', 'waits for a timeout'],
  ['two-phase-commit', 'T1', 'r b', 'goes on'],
  ['two-phase-commit', 'coordinator', 'r b', 'waits for the restart'],
])('in %s, after the death of %s, "%s" %s', (name, victim, newcomer, fate) => {
  const contender = contenders.find(({ model }) => model.name === name);
  expect(worstFate(contender, victim, newcomer)).toBe(fate);
});

test('commit-wait draws the times that its runs had', () => {
  const figures = tellDemo(commitWait).parts.filter(({ kind }) => kind === 'figure');
  const words = figures.map(({ html }) => /aria-label="(.*?)"/.exec(html)[1]);
  expect(words).toEqual([
    expect.stringMatching(/1000 to 1008: it picks 1009. It does not wait.*992 to 1000: it misses T1/),
    expect.stringMatching(/waits for 10 ms.*1010 to 1018: it tells T1.*1002 to 1010: it sees T1/),
    expect.stringMatching(/waits for 10 ms.*1000 to 1008: it misses T1/),
  ]);
  const holdsTrueTime = ({ html }) =>
    [...html.matchAll(/<rect x="([\d.]+)" y="\d+" width="([\d.]+)"[^>]*><circle cx="([\d.]+)"/g)].map(
      ([, left, width, dot]) => Number(left) <= Number(dot) && Number(dot) <= Number(left) + Number(width),
    );
  expect(figures.map(holdsTrueTime)).toEqual([
    [true, true, true],
    [true, true, true],
    [true, true, false],
  ]);
});

// Peng and Dabek, "Large-scale Incremental Processing Using Distributed Transactions and Notifications", OSDI 2010.
test("the transfer reproduces the paper's Figure 4, cell by cell", () => {
  const [{ sections }] = tellDemo(transfer).parts;
  const [initial, afterReads, ...stages] = sections.map(({ rows }) => Object.fromEntries(rows));
  const [before, after] = [['6: data @ 5'], ['8: data @ 7', '6: data @ 5']];
  const bob = ['7: 3', '5: 10'];
  const joe = ['7: 9', '5: 2'];
  const [primary, secondary] = [['7: T1, primary'], ['7: T1, primary is Bob']];
  expect(afterReads).toEqual(initial);
  expect([initial, ...stages]).toEqual([
    { Bob: { data: ['5: 10'], lock: [], write: before }, Joe: { data: ['5: 2'], lock: [], write: before } },
    { Bob: { data: bob, lock: primary, write: before }, Joe: { data: ['5: 2'], lock: [], write: before } },
    { Bob: { data: bob, lock: primary, write: before }, Joe: { data: joe, lock: secondary, write: before } },
    { Bob: { data: bob, lock: [], write: after }, Joe: { data: joe, lock: secondary, write: before } },
    { Bob: { data: bob, lock: [], write: after }, Joe: { data: joe, lock: [], write: after } },
  ]);
});
