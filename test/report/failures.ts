import { join } from 'node:path';
import { replayCase } from '../../src/load/replay-case';
import { resolveScenario } from '../../src/load/resolve';
import { readCase } from '../../src/replay/case-file';
import { withStore } from '../../src/replay/inspect';
import { replay } from '../../src/replay/replay';
import { casePage } from '../../src/report/html/case-page';
import { traceSeed } from '../../src/sweep/investigate';
import { ROOT } from '../cli';
import { sized } from '../effort';

export const viewOf = (html) => JSON.parse(/id="page">(.*?)<\/script>/.exec(html)[1]);
/** The tags of this name within a page's `content`, in order. */
export const tagsIn = (content, name) =>
  [content ?? []]
    .flat(Number.POSITIVE_INFINITY)
    .flatMap((each) => (each?.name === name ? each : tagsIn(each?.children, name)));
export const textOf = (content) =>
  [content]
    .flat(Number.POSITIVE_INFINITY)
    .map((each) => (each?.children ? textOf(each.children) : each || ''))
    .join('');
export const htmlOf = (run) => casePage(withStore(run), { command: 'percolab replay x' });

const fileOf = (bug) => join(ROOT, 'sims/saved', `${bug}.json`);

export function shrunk(bug) {
  return replayCase(fileOf(bug), readCase(fileOf(bug))).run;
}

/** A whole failing run: that of the seed which the saved case came from, or of a low one. */
export function unshrunk(bug) {
  const saved = readCase(fileOf(bug));
  const scenario = resolveScenario({ ...saved.scenario, model: saved.model, bug });
  for (const seed of [saved.seed ?? 1, ...Array.from({ length: sized(25, 100) }, (_, index) => index + 1)]) {
    const run = traceSeed(scenario, seed);
    if (run.violation) return run;
  }
  // Too rare to look for here, unless bystanders repair the damage.
  let run = amongBystanders(bug, 3);
  for (let seed = 26; !run.violation && seed < 5_000; seed++) run = traceSeed(scenario, seed);
  return run;
}

/** The saved case, followed by so many transactions that read every key. */
export function amongBystanders(bug, count) {
  const { setup, entries } = shrunk(bug);
  const bystanders = Array.from({ length: count }, (_, index) => ({
    id: 90 + index,
    client: 9,
    operations: setup.keys.map((key) => ({ op: 'r', key })),
  }));
  const steps = entries.map(({ step }) => step);
  return replay({ ...setup, transactions: [...setup.transactions, ...bystanders] }, steps);
}
