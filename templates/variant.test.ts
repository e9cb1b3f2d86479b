import { sweep } from 'percolab';
import { expectPass, testSavedCases } from 'percolab/vitest';
import { test } from 'vitest';
import variant from './variant.js';
import workload from './workload.js';

const timeout = 120_000;

test('the variant keeps its promise under faults', { timeout }, async () => {
  expectPass(await sweep({ model: variant, seeds: 100 }));
});

test('swaps lose no value', { timeout }, async () => {
  expectPass(await sweep({ model: variant, workload, seeds: 30 }));
});

// Each case that `percolab keep` has stored becomes a test.
testSavedCases('sims/saved', { passWithNoCases: true });
