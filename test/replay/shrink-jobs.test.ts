import { expect, test } from 'vitest';
import { percolator } from '../../models/percolator';
import { indexing } from '../../sims/workloads/indexing';
import { isFault } from '../../src/kernel/steps';
import { resolveScenario } from '../../src/load/resolve';
import { defineVariant } from '../../src/modelling';
import { replay, stepsOf } from '../../src/replay/replay';
import { simulate } from '../../src/simulate/seed';
import { investigate } from '../../src/sweep/investigate';
import { isThorough } from '../effort';

test.runIf(isThorough)(
  'a failure that needs a lost message at the end of a chain of observers shrinks to one write',
  () => {
    const model = defineVariant(percolator, {
      name: 'weak-notification-unconfirmed',
      summary: 'an observer commits although its weak notification may have been lost',
      rules: (base) => ({
        *sendWeakNotifications(worker, keys, timestamp) {
          yield* base.sendWeakNotifications(worker, keys, timestamp);
          return true;
        },
      }),
    });
    const scenario = { ...resolveScenario({ workload: 'indexing' }), model: indexing.equip(model) };
    let seed = 1;
    while (seed < 1000 && simulate(scenario, seed).violation === undefined) seed++;
    expect(simulate(scenario, seed).steps).toBeGreaterThan(300);

    const shrunk = investigate(scenario, seed, 'index-matches-batch');
    const steps = stepsOf(shrunk);
    expect(shrunk.setup.transactions).toHaveLength(1);
    expect(steps.length).toBeLessThanOrEqual(150);
    expect(steps.filter(isFault)).toMatchObject([
      { do: 'drop', request: 'weak-notify' },
      { do: 'timeout', request: 'weak-notify' },
    ]);
    expect(replay(shrunk.setup, steps).violation.property).toBe('index-matches-batch');
  },
);
