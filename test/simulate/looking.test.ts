import { join } from 'node:path';
import { expect, test } from 'vitest';
import { catalogue } from '../../models';
import { Trace } from '../../src/kernel/trace';
import { PROGRAM, resolveScenario } from '../../src/load/resolve';
import { simulate } from '../../src/simulate/seed';
import { lockedStore, SMALL, serialStore } from '../adapter/stores';
import { ROOT } from '../cli';
import { sized } from '../effort';

const shared = serialStore(
  async ({ storage }, key) => {
    console.log('reading', key, Date.now());
    await new Promise((done) => setTimeout(done, Math.random() * 50));
    await storage.put(`read/${key}`, crypto.randomUUID()).catch(() => {});
  },
  { onOpen: () => void setInterval(() => console.log('tick', performance.now()), 60_000) },
);
const perClient = lockedStore({
  stamp: () => console.log('locking') ?? Date.now() + 100 * (1 + Math.random()),
  mayTake: (stamp) => Date.now() > stamp,
});

const KINDS = [
  ...catalogue.map(({ name }) => ({ name, spec: { model: name }, seeds: sized(6, 200) })),
  { name: 'a shared adapter', spec: { model: shared }, seeds: sized(4, 60), prints: 'reading' },
  { name: 'an adapter for each client', spec: { model: perClient }, seeds: sized(4, 60), prints: 'locking' },
  {
    name: 'a program',
    spec: { model: PROGRAM, program: `python3 ${join(ROOT, 'templates/store.py')}` },
    seeds: sized(3, 30),
  },
];

test.each(KINDS)('looking never changes a run of $name', ({ spec, seeds, prints }) => {
  const scenario = resolveScenario({ ...spec, faults: 'swarm', set: SMALL });
  const summaryOf = ({ digest, steps, verdict, faults }) => ({ digest: String(digest), steps, verdict, faults });
  let struck = 0;
  for (let seed = 1; seed <= seeds || struck === 0; seed++) {
    const plain = simulate(scenario, seed);
    const stopListening = scenario.model.listen?.();
    const traced = simulate(scenario, seed, { trace: new Trace(), auditTrace: new Trace() });
    const printed = stopListening?.().text;
    expect(summaryOf(traced), `seed ${seed}`).toEqual(summaryOf(plain));
    expect([plain.verdict, traced.entries.length]).toEqual(['pass', plain.steps]);
    if (prints) expect(printed).toContain(prints);
    struck += plain.faults.size;
    expect(seed, 'no fault strikes').toBeLessThan(1000);
  }
});
