import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { catalogue } from '../../models';
import { version } from '../../package.json';
import { compare } from '../../src/api/compare';
import { explore } from '../../src/api/explore';
import { NO_IO } from '../../src/api/io';
import { merge } from '../../src/api/merge';
import { sweepSeeds } from '../../src/api/sweep';
import { readCase } from '../../src/replay/case-file';
import { inProcess, ROOT, scratch } from '../cli';
import { isThorough } from '../effort';
import { tagsIn, textOf, viewOf } from '../report/failures';

const writing = (out = scratch()) => ({ ...NO_IO, writesFiles: true, out });
const pageOf = ({ report }) => viewOf(readFileSync(report, 'utf8'));
const textsOf = (document, name) => tagsIn(pageOf(document).content, name).map(textOf);
const factsOf = (document) => {
  const values = textsOf(document, 'dd');
  return Object.fromEntries(textsOf(document, 'dt').map((name, index) => [name, values[index]]));
};
const propertiesOf = async (request) =>
  (await sweepSeeds(request, writing())).document.evidence.properties.map(({ name }) => name);
const SMALL = { transactions: 4 };

test('a timed sweep from a random seed says what it judged, and its command gives the same digest', async () => {
  const { document } = await sweepSeeds({ seeds: 'random', time: 1, set: SMALL, faults: 'none' }, writing());
  const { evidence, firstSeed, seeds, rules, probes } = document;
  expect(evidence).toMatchObject({ version, model: 'percolator', settings: { transactions: 4 } });
  expect(evidence.bounds).toMatchObject({ seeds: `${firstSeed}..${firstSeed + seeds - 1}`, faults: 'none' });
  expect(evidence.unreached.rules).toContain('acknowledge');
  for (const rule of evidence.unreached.rules) expect(rules[rule]).toBe(0);
  expect(evidence.unreached.probes).toEqual(Object.keys(probes).filter((probe) => probes[probe] === 0));
  const sha256 = createHash('sha256')
    .update(readFileSync(join(ROOT, 'models/percolator/commit.ts')))
    .digest('hex');
  expect(evidence.files).toContainEqual({ file: 'percolab/models/percolator/commit.ts', sha256 });
  expect(pageOf(document).command).toBe(evidence.command);
  expect(factsOf(document)).toMatchObject({ percolab: version, 'its files': `hash ${evidence.hash}` });
  const again = (await inProcess([...evidence.command.split(' ').slice(1), '--jobs', '1', '--json'])).json;
  expect([again.digest, again.evidence]).toEqual([document.digest, evidence]);
});

test("the hash follows the contents of the user's files and of what they import, but not their line ends", async () => {
  const hashOf = async (helper) => {
    const folder = scratch();
    writeFileSync(join(folder, 'helper.cjs'), helper);
    writeFileSync(join(folder, 'faults.cjs'), "module.exports = require('./helper.cjs');");
    const { document } = await sweepSeeds({ seeds: 1, set: SMALL, faults: join(folder, 'faults.cjs') }, writing());
    return document.evidence.hash;
  };
  const helper = "exports.default = { name: 'calm', summary: '' };\n";
  const hash = await hashOf(helper);
  expect(await hashOf(helper.replace('\n', '\r\n'))).toBe(hash);
  expect(await hashOf(`${helper}// edited\n`)).not.toBe(hash);
});

test('a merge names the seeds that ran, and so shows a gap', async () => {
  const io = writing();
  const shard = (index) => sweepSeeds({ seeds: 6, set: SMALL, shard: { index, count: 3 } }, io);
  await shard(1);
  await shard(3);
  expect(merge([io.out], {}, io).document.evidence.bounds.seeds).toBe('1..2, 5..6');
  await shard(2);
  expect(merge([io.out], {}, io).document.evidence.command).toMatch(/^percolab sweep [^;]* --seeds 1\.\.6$/);
});

test('a passing search gets a page, with its bounds and what it never reached', async () => {
  const { document } = await explore({ model: 'percolator', txn: ['r a', 'w a'], drops: 1 }, writing());
  expect(document.evidence.command).toBe("percolab explore --model percolator --txn 'r a' --txn 'w a' --drops 1");
  expect(pageOf(document).tone).toBe('pass');
  expect(textsOf(document, 'span')).toEqual([`${document.states.toLocaleString('en-US')} states`, expect.any(String)]);
  const facts = factsOf(document);
  expect(facts).toMatchObject({ drops: '1', crashes: '0', progress: expect.any(String) });
  expect(facts['rules never called']).toContain('commitSecondaries');
  expect(facts).not.toHaveProperty('bank-total');
});

test('a search that ran out of time is repeated by its count of states, and claims nothing of what it did not reach', async () => {
  const request = { model: 'percolator', txn: ['r a, w a, w b', 'r b, w a, w b', 'w b'], crashes: 1 };
  const { document } = await explore({ ...request, time: 30 }, writing());
  expect(document.evidence.command).toContain(`--crashes 1 --max-states ${document.states}`);
  expect(document.evidence.unreached).toBeUndefined();
  expect((await explore({ ...request, maxStates: document.states }, writing())).document.states).toBe(document.states);
});

test("a failing search's page leads to the failure, whose JSON has its divergence", async () => {
  const { document } = await explore(
    { model: 'percolator', bug: 'read-ignores-locks', txn: ['w a', 'r a'] },
    writing(),
  );
  const [{ report, divergence }] = document.failures;
  expect(divergence).toEqual({ step: expect.any(Number), rule: 'readRow', message: expect.stringContaining('base') });
  expect(pageOf(document).tone).toBe('fail');
  expect(report).toContain(tagsIn(pageOf(document).content, 'a')[0].attributes.href);
});

test.runIf(isThorough)(
  'what each catalogued bug breaks is among the properties that are said to be checked',
  async () => {
    const checked = new Map();
    for (const { name: bug } of catalogue.flatMap(({ bugs }) => bugs)) {
      const { model, level, workload, property } = readCase(join(ROOT, 'sims/saved', `${bug}.json`));
      const spec = { model, level, workload, seeds: workload === 'indexing' ? 3 : 25 };
      const key = JSON.stringify(spec);
      if (!checked.has(key)) checked.set(key, await propertiesOf(spec));
      expect(checked.get(key), bug).toContain(property);
    }
  },
);

test('only the properties that were checked are listed', async () => {
  const atReadCommitted = await propertiesOf({ level: 'read-committed', workload: 'bank', seeds: 3 });
  expect(atReadCommitted).toContain('read-committed');
  expect(atReadCommitted).not.toContain('first-committer-wins');
  expect(atReadCommitted).not.toContain('bank-total');
  const untimed = await propertiesOf({ model: 'two-phase-commit', txn: ['w a'], seeds: 3 });
  expect(untimed).toEqual([
    'strict-serializable',
    'truthful-outcome',
    'snapshot-read',
    'progress',
    'model-error',
    'participants-agree',
    'prepared-await-decision',
    'locks-exclude',
  ]);
});

test('a page shows no option that was ignored, and every setting that was varied', async () => {
  const txn = ['w a'];
  const set = { clients: 5, tablets: 3 };
  const swept = (await sweepSeeds({ model: 'megastore', txn, set, seeds: 5 }, writing())).document;
  expect(swept.caveats).toContain('Ignored: --set clients, which has no effect here.');
  expect(JSON.stringify([swept.evidence.settings, swept.evidence.command, pageOf(swept).title])).not.toMatch(
    /clients|tablets/,
  );
  const request = { model: 'percolator', txn, faults: 'crashes', ticks: 4, vary: true };
  const searched = (await explore(request, writing())).document;
  expect(searched.evidence.settings.oracleRange).toMatch(/^100,\d/);
  expect(JSON.stringify([searched.bounds, searched.evidence.command, pageOf(searched).title])).not.toMatch(
    /ticks|faults/,
  );
  const compared = (
    await compare(['percolator', 'tikv:mode=optimistic'], { txn, seeds: { first: 1, last: 3 } }, writing())
  ).document;
  expect(compared.contenders[1].settings).toMatchObject({ mode: 'optimistic', lockTtl: 'drawn by each seed' });
  expect(pageOf(compared).before.at(-1).rows).toContainEqual(['mode', '-', 'optimistic']);
});

test('a timed comparison claims only the seeds that every contender ran', async () => {
  const options = { time: 1, txn: ['w a'], seeds: { first: 1, last: 40 } };
  const { document } = await compare(['percolator', 'two-phase-commit'], options, writing());
  expect(document.seeds).toBe(Math.min(...document.contenders.map(({ seeds }) => seeds)));
  expect(document.seeds).toBeLessThan(40);
  expect(pageOf(document).command).toBe("percolab compare percolator two-phase-commit --txn 'w a' --seeds 1..40");
});
