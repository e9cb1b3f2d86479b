import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkFiles } from '../../src/api/check';
import { NO_IO } from '../../src/api/io';
import { check } from '../../src/api/library';
import { renderHistoryReport } from '../../src/report/anomalies';
import { ednOf } from '../check/graph/script';
import { scratch } from '../cli';

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

function fileOf(script, file = join(scratch(), 'h.edn')) {
  write(file, ednOf(script));
  return file;
}

const command = (file, { out = join(dirname(file), 'out'), ...options } = {}) =>
  checkFiles([file], options, { ...NO_IO, writesFiles: true, out });
const SERIAL = '1 [:w :a 1]; 1 [:r :a 1]';
const ALONE = '1 ok [:w :a 1]; 2 ok [:r :a 1]';
const LOST = '1 [:r :a nil] [:w :a 1]; 2 [:r :a nil] [:w :a 2]';

test.each([
  [SERIAL, {}, 'pass', undefined],
  [SERIAL, { level: 'strong-serializable' }, 'pass', undefined],
  ['1 [:r :a 9] [:w :a 1]', { initialValue: 9 }, 'pass', undefined],
  ['1 [:r :a 9] [:w :a 1]', {}, 'fail', '--initial-value'],
  ['1 fail [:w :a 1]; 2 info [:w :a 2]', {}, 'inconclusive', 'No transaction committed'],
  ['1 fail [:w :a 1]; 2 ', {}, 'inconclusive', 'reads or writes anything'],
  ['1 [:w :a 1]', {}, 'pass', 'No committed transaction reads'],
  ['1 [:r :a nil]; 2 fail [:w :a 1]', {}, 'pass', 'No write committed'],
  [ALONE, {}, 'pass', 'real-time order could not be checked'],
  [ALONE, { level: 'serializable' }, 'pass', undefined],
  [ALONE, { level: 'strong-snapshot-isolation' }, 'inconclusive', 'invocation'],
  [ALONE, { level: 'per-key-strict-serializable' }, 'inconclusive', 'invocation'],
  [`${ALONE}; 3 [:r :a 1]`, { level: 'strict-serializable' }, 'pass', '2 of 3'],
  [ALONE, { level: 'strong-session-serializable' }, 'pass', 'No process committed two'],
  ['ok [:w :a 1]; ok [:r :a 1]', { level: 'strong-session-serializable' }, 'inconclusive', ':process'],
  [SERIAL, { level: 'read-uncommitted' }, 'pass', 'Registers'],
])('%s with %o: the function and the command both say %s', async (script, options, verdict, warning) => {
  const file = fileOf(script);
  const expected = { verdict, warnings: warning === undefined ? [] : [expect.stringContaining(warning)] };
  expect(await check(file, options)).toMatchObject(expected);
  expect(readdirSync(dirname(file))).toEqual(['h.edn']);
  const result = await command(file, options);
  expect(result).toMatchObject({ ...expected, files: [expected] });
  for (const text of result.warnings) expect(renderHistoryReport(result.files[0])).toContain(text);
});

test('the released levels keep their places', async () => {
  const { levels } = (await command(fileOf(SERIAL))).files[0];
  expect(levels).toHaveLength(10);
  expect(levels.slice(0, 5).map(({ level }) => level)).toEqual([
    'read-committed',
    'snapshot-isolation',
    'strong-snapshot-isolation',
    'serializable',
    'strict-serializable',
  ]);
});

test('a long list keeps the elements that prove an edge', async () => {
  const later = Array.from({ length: 20 }, (_, i) => 10 + i);
  const file = fileOf(
    [
      '1 [:append :a 1] [:append :b 1]; 2 [:append :a 2] [:r :b []]',
      ...later.map((element) => `3 [:append :a ${element}]`),
      `3 [:r :a [1 2 ${later.join(' ')}]]`,
    ].join('; '),
  );
  const [{ transactions }] = (await command(file)).files[0].anomalies;
  expect(transactions.at(-1).operations).toBe('read :a [1 2 10 … 25 26 27 28 29]');
  const garbage = fileOf(`1 ${later.map((one) => `[:append :a ${one}]`).join(' ')}; 2 [:r :a [99 ${later.join(' ')}]]`);
  expect((await command(garbage)).files[0].anomalies[0].transactions[0].operations).toMatch(/^read :a \[99 10 … /);
});

test('an edge of real time says where its transaction began', async () => {
  const file = fileOf('1 [:w :a 1]; 2 invoke [:r :a]; 3 [:r :b nil]; 2 ok [:r :a nil]');
  const [report] = (await command(file, { level: 'strict-serializable' })).files;
  expect(report.anomalies[0].transactions[1]).toMatchObject({ invocationLine: 3, line: 6 });
  expect(renderHistoryReport(report)).toContain('T1 completes on line 2, and T5 is invoked on line 3.');
});

test("a file that passes takes its old page and witnesses away, and no other file's", async () => {
  const folder = scratch();
  const [file, namesake] = [fileOf(LOST, join(folder, 'a/h.edn')), fileOf(SERIAL, join(folder, 'b/h.edn'))];
  const out = join(folder, 'out');
  const [{ report, anomalies }] = (await command(file, { out })).files;
  const left = () => [report, anomalies[0].witness].map(existsSync);
  await command(namesake, { out });
  expect(left()).toEqual([true, true]);
  await command(fileOf(SERIAL, file), { out });
  expect(left()).toEqual([false, false]);
});

describe('the results of one history outlive the check of another', () => {
  const OTHER = LOST.replaceAll(':a', ':b');
  const filesOf = async (file, out) => {
    const [{ report, anomalies }] = (await command(file, { out })).files;
    return [report, ...anomalies.map(({ witness }) => witness)];
  };
  const textsOf = (paths) => paths.map((path) => readFileSync(path, 'utf8'));

  test.each([
    ['in another folder', 'run1/history.jsonl', 'run2/history.jsonl'],
    ['with another extension', 'h.edn', 'h.txt'],
    ['whose long name differs at the end', `${'h'.repeat(59)}😀1.edn`, `${'h'.repeat(59)}😀2.edn`],
  ])('%s', async (_, ...names) => {
    const folder = scratch();
    const out = join(folder, 'out');
    const [one, other] = [fileOf(LOST, join(folder, names[0])), fileOf(OTHER, join(folder, names[1]))];
    const first = await filesOf(one, out);
    const texts = textsOf(first);
    const second = await filesOf(other, out);
    expect(await filesOf(other, out)).toEqual(second);
    expect(textsOf(first)).toEqual(texts);
    expect(await filesOf(one, out)).toEqual(first);
    await command(fileOf(SERIAL, one), { out });
    expect([first.some(existsSync), second.every(existsSync)]).toEqual([false, true]);
  });

  test('behind the same link', async () => {
    const folder = scratch();
    const [out, latest] = [join(folder, 'out'), join(folder, 'latest')];
    symlinkSync(dirname(fileOf(LOST)), latest);
    const first = await filesOf(join(latest, 'h.edn'), out);
    rmSync(latest);
    symlinkSync(dirname(fileOf(SERIAL)), latest);
    await command(join(latest, 'h.edn'), { out });
    expect(first.every(existsSync)).toBe(true);
  });

  test('that is its own witness', async () => {
    const [file, out] = [fileOf(LOST), scratch()];
    const first = await filesOf(file, out);
    const texts = textsOf(first);
    await filesOf(first[1], out);
    expect(textsOf(first)).toEqual(texts);
    const both = await checkFiles([fileOf(OTHER, file), first[1]], {}, { ...NO_IO, writesFiles: true, out });
    expect([both.errors, textsOf([first[1]])]).toEqual([[], [texts[1]]]);
  });

  test('even if its page or a witness was deleted', async () => {
    const out = scratch();
    const [page, witness] = await filesOf(fileOf(LOST), out);
    const [, kept] = await filesOf(fileOf(OTHER), out);
    rmSync(page);
    rmSync(kept);
    const third = await filesOf(fileOf(OTHER), out);
    expect(third.filter((path) => path === witness || path === kept)).toEqual([]);
  });
});

test('files that could not be written are not named', async () => {
  const file = fileOf(LOST);
  const [report] = (await command(file, { out: join(file, 'below-a-file') })).files;
  expect(report.verdict).toBe('fail');
  expect(renderHistoryReport(report)).not.toMatch(/witness:|page:/);
});
