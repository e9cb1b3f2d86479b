import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { inProcess, ROOT, scratch } from '../cli';
import { sampled } from '../effort';
import { DESKTOP, inBrowsers, PHONE } from '../report/html/browser';
import { click as clickOn, text as textOf, texts } from '../report/html/reader';

const times = (count, text) => Array(count).fill(text);

/** Each entry is a part of the text of the first button that has it. */
const SOLUTIONS = {
  'Cause write skew': ['T1 begins', 'T2 begins', ...times(4, "'s timestamp")],
  'Force a roll-forward': ['T1 begins', ...times(8, "T1's"), "T1's commit of a", "T1's client crashes"],
  'Break a planted bug': [
    ...['T1 begins', ...times(6, "T1's"), 'T2 begins', ...times(4, "T2's")],
    ...["T1's session lease has run out", ...times(5, "T2's")],
  ],
};

let path: string;
beforeAll(async () => {
  const cwd = scratch();
  const { stdout } = await inProcess(['demo', 'playground', '--json'], { cwd });
  path = join(cwd, JSON.parse(stdout).report);
});

const offered = (page) => texts(page, '.offers button');

const click = (page, words) => clickOn(page, 'button', words);

/** Moves the focus with one key until it is on the button, and presses Enter. */
async function reach(page, text, key) {
  const hasFocus = (text) =>
    document.activeElement === [...document.querySelectorAll('button')].find((each) => each.textContent.includes(text));
  for (let presses = 0; !(await page.evaluate(hasFocus, text)); presses++) {
    expect(presses, text).toBeLessThan(40);
    await page.keyboard.press(key);
  }
  await page.keyboard.press('Enter');
}

/** Has the page download its case, and gives what `replay` makes of that file. */
async function replayed(page) {
  const href = await page.evaluate(() => {
    let link: HTMLAnchorElement;
    HTMLAnchorElement.prototype.click = function () {
      link = this;
    };
    [...document.querySelectorAll('button')].find((each) => each.textContent.includes('Download')).click();
    return link.download.endsWith('.json') && link.href;
  });
  const cwd = scratch();
  writeFileSync(join(cwd, 'case.json'), await (await fetch(href)).text());
  return JSON.parse((await inProcess(['replay', 'case.json', '--json'], { cwd })).stdout);
}

async function expectSameVerdict(page) {
  const { verdict, failures, warnings } = await replayed(page);
  expect(await textOf(page, '[role=status] .badge')).toContain(verdict);
  if (verdict === 'fail') expect(await textOf(page, '[role=status]')).toContain(failures[0].message);
  expect(warnings).toEqual([]);
  return verdict;
}

test('the page is under 1 MB', () => expect(statSync(path).size).toBeLessThan(1_000_000));

inBrowsers((open) => {
  test.each(sampled(Object.entries(SOLUTIONS), 3))(
    '%s, by clicks; the download replays to the same verdict',
    async (title, steps) => {
      const page = await open(path, title.includes('roll') ? PHONE : DESKTOP);
      for (const text of [title, ...steps, 'Finish and check']) await click(page, text);
      expect(await textOf(page, '[role=status]')).toMatch(/^Solved/);
      expect(await expectSameVerdict(page)).toBe(title.includes('roll') ? 'pass' : 'fail');
    },
  );

  test.each(sampled(Object.entries(SOLUTIONS).reverse(), 3))('%s, by keys alone', async (title, steps) => {
    const page = await open(path);
    await reach(page, title, 'Tab');
    for (const text of steps) await reach(page, text, 'ArrowDown');
    await page.keyboard.press('f');
    expect(await textOf(page, '[role=status]')).toMatch(/^Solved/);
  });

  test('a run that misses the planted bug is no solution, and its download passes', async () => {
    const page = await open(path, DESKTOP, '#challenge=planted-bug');
    for (const text of ['T1 begins', 'Finish and check']) await click(page, text);
    expect(await textOf(page, '[role=status]')).toMatch(/^Not solved/);
    expect(await expectSameVerdict(page)).toBe('pass');
  });

  test('the address holds the run, and undo takes back the check and then a step', async () => {
    let page = await open(path);
    await click(page, 'T1 begins');
    const before = await offered(page);
    for (const text of ["T1's timestamp is lost", 'Finish and check']) await click(page, text);
    const verdict = await textOf(page, '[role=status]');
    await page.waitForFunction(() => location.hash.includes('finished'));
    page = await open(path, DESKTOP, await page.evaluate(() => location.hash));
    expect(await textOf(page, '[role=status]')).toBe(verdict);
    await click(page, 'Undo');
    expect(await offered(page)).toContain("T1's timestamp times out (sent to oracle)");
    await page.keyboard.press('u');
    expect(await offered(page)).toEqual(before);
  });

  test('a case of the first version opens from an address, with its verdict', async () => {
    const saved = readFileSync(join(ROOT, 'sims/saved/read-ignores-locks.json'), 'utf8');
    const page = await open(path, DESKTOP, `#finished=1&case=${encodeURIComponent(saved)}`);
    expect(JSON.parse(saved).version).toBe(1);
    expect(await textOf(page, '[role=status]')).toContain(JSON.parse(saved).message);
  });

  test('the form picks a model, a bug and transactions, and names what is wrong with them', async () => {
    const page = await open(path, DESKTOP, '#case=nonsense');
    expect(await textOf(page, '[role=alert]')).toMatch(/^This address cannot be opened.*this is not JSON/);
    await click(page, 'Free play');
    await page.select('[name=model]', 'omid');
    await page.select('[name=bug]', 'shadow-cell-not-reread');
    expect(await textOf(page, '.sequence h2')).toContain('shadow-cell-not-reread');
    const type = async (text) => {
      await page.$eval('textarea', (area) => area.select());
      await page.type('textarea', text);
    };
    await type('l a');
    expect(await textOf(page, '[role=alert]')).toContain('no locking reads');
    expect(await page.$eval('.board', (board) => board.inert)).toBe(true);
    await type('W <b>x</b>\n\nr y\nr y');
    expect(await textOf(page, '[role=alert]')).toBe('');
    expect(await textOf(page, '.cells')).toContain('<b>x</b>');
    await page.select('[name=model]', 'spanner');
    await click(page, 'T3 begins');
    expect(await textOf(page, '.timeline')).toContain('T3');
    expect(await textOf(page, '.cells')).toContain('<b>x</b>');
  });

  test('another level judges the same steps, and a run of another setup solves no challenge', async () => {
    let page = await open(path);
    for (const text of ['T1 begins', 'T2 begins', 'Finish and check']) await click(page, text);
    await page.waitForFunction(() => location.hash.includes('finished'));
    const hash = await page.evaluate(() => location.hash);
    page = await open(path, DESKTOP, hash.replace('write-skew', 'planted-bug'));
    expect(await textOf(page, '[role=status]')).toMatch(/^✕ fail/);
    await page.select('[name=level]', 'snapshot-isolation');
    expect(await textOf(page, '[role=status]')).toMatch(/^✓ pass/);
    expect(await textOf(page, '.sequence')).toContain('T2 begins');
  });
});
