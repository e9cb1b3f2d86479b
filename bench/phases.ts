/** Where a failing sweep's CPU time goes, on one job: `node dist/bench/phases.js MODEL [LEVEL]`. A node is `maelstrom:FILE`. */
import { tuneEngine } from '../src/cli/engine';
import { resolveScenario } from '../src/load/resolve';
import { withStore } from '../src/replay/inspect';
import { showFailure } from '../src/report/failure';
import { casePage } from '../src/report/html/case-page';
import { investigate } from '../src/sweep/investigate';
import { runRange } from '../src/sweep/range';

let secondsSoFar = 0;

function timed<Result>(phase: string, work: () => Result): Result {
  const result = work();
  const { user, system } = process.cpuUsage();
  const seconds = (user + system) / 1e6;
  console.log(`${phase.padEnd(20)}${(seconds - secondsSoFar).toFixed(2)} s`);
  secondsSoFar = seconds;
  return result;
}

const [model, level] = process.argv.slice(2);
timed('start-up', tuneEngine);
const scenario = timed('loading', () => resolveScenario({ model, level }));
const { causes } = timed('seeds', () => runRange(scenario, { first: 1, last: 100_000 }, { bail: true, alsoRerun: 1 }));
for (const [property, { seed }] of Object.entries(causes)) {
  const shrunk = timed('shrinking', () => investigate(scenario, seed, property));
  const run = timed('finding the cause', () => withStore(shrunk));
  timed('story and page', () => [showFailure(run), casePage(run, { command: '' })]);
  console.log(`seed ${seed}: ${run.setup.transactions.length} transactions, ${run.entries.length} steps`);
}
