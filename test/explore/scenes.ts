import { expect } from 'vitest';
import { Explorer, tablesFor } from '../../src/explore/explore';
import { outcomeOf } from '../../src/explore/outcome';
import { resolveScenario } from '../../src/load/resolve';
import { plainSetup } from '../../src/run/scenario';

export function setupOf(spec, model = undefined) {
  const scenario = resolveScenario(spec);
  return plainSetup({ ...scenario, model: model ?? scenario.model }, scenario.transactions);
}

/** The searches of one setup share their tables, as those of one command do. No reduction or budget bears on those. */
const tablesBySetup = new WeakMap();

/** Every outcome of a search that passes over violations, and whether it found a stuck state. */
export function outcomesOf(setup, options, name = outcomeOf) {
  const outcomes = new Set();
  const onOutcome = (history, violation) => outcomes.add(name(history, violation));
  const bounds = JSON.stringify([options.ticks, options.expiries]);
  if (tablesBySetup.get(setup)?.bounds !== bounds) tablesBySetup.set(setup, { bounds, tables: tablesFor(options) });
  const { tables } = tablesBySetup.get(setup);
  const explorer = new Explorer({ symmetry: false, ...options, keepGoing: true, onOutcome }, tables);
  explorer.explore(setup, []);
  // The last checks for hidden state cost more than a small search, and an unreduced one has every step to check.
  const { states, limit, failure, probes } = options.reduce === false ? explorer.finish() : explorer.result();
  return { states, limit, probes, found: { outcomes: [...outcomes].sort(), isStuck: failure !== undefined } };
}

/**
 * Holds a search that keeps only the strictest real-time order to one that keeps them all. Each of its outcomes is one
 * of theirs or looser, and for each of theirs it has one that orders as many commits, and fails if that one does.
 */
export function expectStrictest(found, all) {
  const parsed = ({ outcomes }) =>
    outcomes.map((text) => {
      const [seen, property] = JSON.parse(text);
      const hasCommitted = (id) => seen.some((each) => each.id === id && each.outcome === 'committed');
      const order = seen.flatMap(({ id, after }) => after.filter(hasCommitted).map((earlier) => `${earlier}<${id}`));
      return { text, accesses: JSON.stringify(seen.map(({ after: _, ...rest }) => rest)), order, property };
    });
  const standsFor = (strict, loose) =>
    strict.accesses === loose.accesses &&
    loose.order.every((pair) => strict.order.includes(pair)) &&
    (!loose.property || strict.property);
  const [kept, every] = [parsed(found), parsed(all)];
  expect(every.filter((loose) => !kept.some((strict) => standsFor(strict, loose)))).toEqual([]);
  expect(kept.filter((loose) => !every.some((strict) => standsFor(strict, loose)))).toEqual([]);
  expect(found.isStuck).toBe(all.isStuck);
}
