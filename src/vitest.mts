/** `percolab/vitest`. An ES module, because vitest cannot be required. */
import { assert, describe, test } from 'vitest';
import { plainStory } from './api/failures.js';
import { casesIn, findCases, regressCase, SAVED_CASES, substitutes } from './api/regress.js';
import type { Substitute } from './api/scenario.js';
import type { Result } from './api/types.js';

/** Fails the test, with the story of each failure, unless the result is a pass. Inconclusive is not a pass. */
export function expectPass({ verdict, failures, reason }: Result): void {
  const stories = (failures ?? []).map(({ seed, story }) => (seed === undefined ? story : `Seed ${seed}: ${story}`));
  assert(verdict === 'pass', stories.join('\n\n') || `The verdict is ${verdict}. ${reason ?? ''}`.trim());
}

/** Declares a test for each saved case in a folder. Finding none is an error, unless `passWithNoCases` is set. */
export function testSavedCases(
  folder: string = SAVED_CASES,
  { passWithNoCases = false, ...subject }: { readonly passWithNoCases?: boolean } & Substitute = {},
): void {
  const files = passWithNoCases ? casesIn(folder) : findCases(folder);
  const modelFor = substitutes(files, subject);
  describe('saved cases', () => {
    if (files.length === 0) test.todo(`\`percolab keep\` stores one in ${folder}`);
    for (const file of files) {
      // After a fix a case searches other schedules, within a budget of its own that may take a minute.
      test(file, { timeout: 0 }, () => {
        const result = regressCase(file, modelFor(file));
        if (result.status === 'error') assert.fail(`This case cannot be run: ${result.reason}`);
        const { status, run, reason, warning } = result;
        if (warning !== undefined) console.warn(`${file}: ${warning}`);
        if (status === 'fail') assert.fail(plainStory(run));
        assert(status === 'pass', `This case is stale: ${reason}`);
      });
    }
  });
}
