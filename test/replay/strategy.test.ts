import { expect, test } from 'vitest';
import { isFaultMove } from '../../src/kernel/node';
import { Strategy } from '../../src/kernel/strategy';
import { resolveScenario } from '../../src/load/resolve';
import { caseOf, formatCase } from '../../src/replay/case';
import { drive } from '../../src/replay/replay';
import { shrink } from '../../src/replay/shrink/shrink';
import { drawSetup } from '../../src/simulate/draw';
import { Random } from '../../src/support/random';
import { inProcess } from '../cli';
import { project } from '../load/project';

/** Takes any step but a fault, for about as many steps as the transactions need. */
class AnyOrder extends Strategy {
  constructor(
    world,
    private random,
    private stepsLeft,
  ) {
    super(world);
  }

  step() {
    const moves = this.world.enabled().filter((move) => !isFaultMove(move));
    if (moves.length === 0 || this.stepsLeft-- === 0) return false;
    this.world.apply(this.random.pick(moves));
    return true;
  }
}

function* runs(spec) {
  for (let seed = 1; seed <= 30; seed++) {
    const setup = drawSetup(resolveScenario(spec), seed);
    yield drive(setup, (world) => new AnyOrder(world, new Random(seed), 20 * setup.transactions.length));
  }
}

test('a strategy that knows only the world passes a correct model', () => {
  for (const { verdict } of runs({})) expect(verdict).toBe('pass');
});

test('and finds a bug, whose failure shrinks and is saved as a case', async () => {
  const spec = { model: 'percolator', bug: 'read-ignores-locks' };
  const shrunk = shrink([...runs(spec)].find(({ violation }) => violation));
  const cwd = project({ 'found.json': formatCase(caseOf(shrunk, spec)) });
  expect(shrunk.setup.transactions.length).toBeLessThanOrEqual(2);
  expect((await inProcess(['replay', 'found.json'], { cwd })).status).toBe(1);
});
