import { join } from 'node:path';
import { expect, test } from 'vitest';
import { catalogue } from '../../models';
import { challenges } from '../../sims/challenges';
import { isDecision } from '../../src/kernel/steps';
import { newCase, positionOf, undone } from '../../src/playground/position';
import { readCase } from '../../src/replay/case-file';
import { stepsOf } from '../../src/replay/replay';
import { Random } from '../../src/support/random';
import { ROOT } from '../cli';
import { sampled } from '../effort';

const bugs = catalogue.flatMap(({ bugs }) => bugs.map(({ name }) => name));
const after = ({ played }, { steps }) => positionOf({ ...played, steps: [...played.steps, ...steps] }, false);

/** An offer moves time by one millisecond, where a case may move it by any number. */
const withoutTicks = (steps) => steps.filter((step) => step.do !== 'tick');

test.each([...new Set([...sampled(bugs, 6), 'no-uncertainty-interval'])])(
  'each step of the saved case of %s is on offer, and the run fails as saved',
  (bug) => {
    const saved = readCase(join(ROOT, `sims/saved/${bug}.json`));
    const { steps } = positionOf(saved, false).played;
    for (const [index, step] of steps.entries()) {
      if (isDecision(step)) continue;
      const before = undone(steps.slice(0, index + 1));
      const { offers } = positionOf({ ...saved, steps: before }, false);
      const wanted = withoutTicks(steps.slice(before.length, index + 1));
      expect(offers.map((offer) => withoutTicks(offer.steps))).toContainEqual(wanted);
    }
    expect(positionOf(saved, true).run.verdict).toBe('fail');
  },
);

test.each(catalogue.map(({ name }) => name))(
  'any offers of %s can be taken and undone, and the run passes',
  (model) => {
    const random = new Random(model);
    let position = positionOf(newCase({ model }, ['r a, w b, w a', 'w a', 's a..b']), false);
    for (let taken = 0; taken < 40; taken++) {
      expect(new Set(position.offers.map(({ text }) => text)).size).toBe(position.offers.length);
      const fair = position.offers.filter(({ text }) => !text.includes('assumes'));
      const onward = fair.filter(({ kind }) => ['next', 'lease', 'clock'].includes(kind));
      const offer = random.pick(onward.length > 0 && random.chance(0.9) ? onward : fair);
      const next = after(position, offer);
      expect(next.played.steps.at(-1)).toEqual(offer.steps.at(-1));
      expect(undone(next.played.steps)).toEqual(position.played.steps);
      position = next;
    }
    expect(positionOf(position.played, true).run.verdict).toBe('pass');
  },
);

test.each(challenges)('finishing at once does not solve $name', (challenge) => {
  const { run } = positionOf(newCase(challenge, challenge.transactions), true);
  expect(run.verdict).toBe('pass');
  expect(challenge.miss({ broken: undefined, steps: stepsOf(run) })).toMatch(/\.$/);
});

test.each([
  ['commit crash roll-forward secondary-commit', undefined],
  ['commit secondary-commit crash roll-forward', 'T1 had sent its own'],
  ['commit roll-forward crash', 'while T1 was still alive'],
  ['crash roll-back', 'before its commit point'],
])('the challenge of a roll-forward judges: %s', (events, reason) => {
  const steps = events
    .split(' ')
    .map((request) => (request === 'crash' ? { do: 'crash', node: 'T1' } : { do: 'deliver', request }));
  expect(challenges[1].miss({ broken: undefined, steps })).toEqual(reason && expect.stringContaining(reason));
});

test('a step that is not possible is refused, and not skipped', () => {
  const played = { ...newCase({ model: 'percolator' }, ['w a']), steps: [{ do: 'begin', by: 'T2' }] };
  expect(() => positionOf(played, false)).toThrow('step 1 is not possible');
});
