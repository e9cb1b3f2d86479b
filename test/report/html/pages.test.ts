import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { catalogue } from '../../../models';
import { Trace } from '../../../src/kernel/trace';
import type { World } from '../../../src/kernel/world';
import { resolveScenario } from '../../../src/load/resolve';
import { withStore } from '../../../src/replay/inspect';
import { hungRun, replay } from '../../../src/replay/replay';
import { StoreRecorder } from '../../../src/replay/store-recorder';
import { casePage } from '../../../src/report/html/case-page';
import { sweepPage } from '../../../src/report/html/sweep-page';
import { simulate } from '../../../src/simulate/seed';
import { inProcess, ROOT } from '../../cli';
import { project } from '../../load/project';
import { tagsIn, textOf, viewOf } from '../failures';

function traced(model, seed) {
  const trace = new Trace();
  const { setup } = simulate(resolveScenario({ model }), seed, { trace });
  return { setup, steps: trace.steps() };
}

test.each(catalogue.map(({ model }) => model.name))('the changes of a run of %s add up to its cells', (model) => {
  for (let seed = 1; seed <= 3; seed++) {
    const { setup, steps } = traced(model, seed);
    const recorder = new StoreRecorder();
    let world: World;
    const run = replay(setup, steps, {
      watch(seen) {
        world = seen;
        recorder.watch(seen);
      },
    });
    expect(run.entries).toEqual(replay(setup, steps).entries);
    const changes = recorder.footprintsOf(run.entries, run.entries).flatMap((footprint) => footprint?.changes ?? []);
    const { initial, rows } = recorder.view();
    expect(changes).not.toHaveLength(0);
    const slots = initial.map((cells) => [...cells]);
    for (const { slot, at, removed, added } of changes) {
      expect(slots[slot].splice(at, removed.length, ...added)).toEqual(removed);
    }
    expect(rows.map(({ key }) => key)).toEqual(expect.arrayContaining(setup.keys));
    for (const { key, server, columns } of rows) {
      const node = world.nodeOf(server);
      const shown = Object.fromEntries(columns.map(({ name, slot }) => [name, slots[slot]]));
      expect(shown).toMatchObject(node.server.describeRow(node.host.peek(key)));
    }
  }
});

test('a run that the watchdog ended gets its page without being run again', () => {
  const { setup } = traced('percolator', 1);
  let deployments = 0;
  const model = { ...setup.model, deploy: (blueprint) => ++deployments && setup.model.deploy(blueprint) };
  const run = hungRun({ ...setup, model }, new Trace());
  const view = viewOf(casePage(withStore(run), { command: 'percolab replay x' }));
  expect(view).toMatchObject({ tone: 'fail', verdict: expect.stringContaining('looped') });
  expect(deployments).toBe(0);
});

test('the table of windows shows those that were missed', () => {
  const totals = { seeds: 1, steps: 1, transactions: 1, committed: 1, digest: '', faults: {}, probes: {} };
  const windows = { 'commit sent': { stall: 2 }, 'get handled': { delay: 1 } };
  const report = { name: 'm', verdict: 'pass' as const, sentence: 'fine.', totals, windows, failures: [] };
  const rows = tagsIn(viewOf(sweepPage(report, 'percolab sweep', 'index.html')).content, 'tr');
  expect(rows.map(({ children }) => children.flat().map(textOf))).toEqual([
    ['phase', 'delay', 'stall'],
    ['commit sent', '–', '2'],
    ['commit handled', '–', '–'],
    ['get sent', '–', '–'],
    ['get handled', '1', '–'],
  ]);
});

test('replay writes the page of a case, failing or passing', async () => {
  const cwd = project({ 'case.json': readFileSync(join(ROOT, 'sims/saved/no-write-conflict-check.json')) });
  const [failure] = (await inProcess(['replay', 'case.json', '--json'], { cwd })).json.failures;
  const pageOf = async (...flags) => {
    const { report } = (await inProcess(['replay', 'case.json', '--json', '--out', 'other', ...flags], { cwd })).json;
    return { report, ...viewOf(readFileSync(join(cwd, report), 'utf8')) };
  };
  const [failing, passing] = [await pageOf(), await pageOf('--without-bug')];
  expect(failing).toMatchObject({ tone: 'fail', verdict: failure.message, runs: [{ lastOwnStep: failure.steps }] });
  expect(failing.runs[0].finding.causes.length).toBeGreaterThan(0);
  expect(passing).toMatchObject({ tone: 'pass', command: 'percolab replay case.json --without-bug' });
  expect(passing.report).not.toBe(failing.report);
});
