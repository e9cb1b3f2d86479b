import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { demos } from '../../../sims/demos';
import { linePlot } from '../../../src/report/plot';
import { inProcess, percolab, scratch } from '../../cli';
import { isThorough, sampled, sized } from '../../effort';
import { elementsOf } from '../../xml';
import { tagsIn, viewOf } from '../failures';
import { DESKTOP, inBrowsers, PHONE } from './browser';
import { addressIs, boxOf, click, isSeen, once, press, savedBy, step, text, texts } from './reader';
import { tourScenes } from './scenes';

/** These take seconds to tell, so only a thorough run has their real stories. */
const SLOW = ['anomaly-table', 'protocols', 'incremental-vs-batch', 'commit-wait'];
/** A thorough run goes through every demo, and any other through the one that has least room to spare. */
const TOURED = sized(
  ['blocked-coordinator'],
  demos.map(({ name }) => name),
);

function shortStory(stage) {
  const series = [{ name: 'one series', points: [[1, 2] as const] }];
  stage.say('A paragraph.');
  stage.figure({ html: linePlot({ title: 'Delay', x: { label: 'x' }, y: { label: 'y' }, series }), text: '' });
  stage.table({ header: ['a', 'table'], rows: [['of one', 'row']] });
  return 'The end.';
}

const theSet = once(async () => {
  if (isThorough) return percolab(['demo', '--json', '--jobs', '2']);
  for (const demo of demos) if (SLOW.includes(demo.name)) vi.spyOn(demo, 'tell').mockImplementation(shortStory);
  return inProcess(['demo', '--json', '--jobs', '1']).finally(() => vi.restoreAllMocks());
});
const fileOf = async (name) => join((await theSet()).cwd, 'reports', name);
const pathOf = (demo) => fileOf(`demo-${demo}.html`);
const viewOfDemo = async (demo) => viewOf(readFileSync(await pathOf(demo), 'utf8'));

test('with no name, every demo is written, and linked to the index and its neighbours in teaching order', async () => {
  const { status, json } = await theSet();
  expect({ status, ...json }).toMatchObject({ status: 0, verdict: 'pass', report: join('reports', 'index.html') });
  expect(json.demos.slice(0, demos.length)).toMatchObject(demos.map(({ name }) => ({ demo: name, verdict: 'pass' })));
  const files = json.demos.map(({ report }) => basename(report));
  const index = viewOf(readFileSync(await fileOf('index.html'), 'utf8'));
  expect(tagsIn(index.content, 'li').map((item) => tagsIn(item, 'a')[0].attributes.href)).toEqual(files);
  for (const file of files) expect(existsSync(await fileOf(file))).toBe(true);
  for (const [place, { name }] of demos.entries()) {
    const { previous, index, next } = (await viewOfDemo(name)).links;
    expect([previous?.href, index.href, next?.href]).toEqual([files[place - 1], 'index.html', files[place + 1]]);
  }
});

test.runIf(isThorough)('the anomaly table is computed, and is on its page', async () => {
  const { before } = await viewOfDemo('anomaly-table');
  const possibleIn = (column) => {
    const { header, rows } = before.find((passage) => passage.header?.includes(column));
    return rows.filter((row) => row[header.indexOf(column)] === 'POSSIBLE').map(([name]) => name);
  };
  expect(possibleIn('pessimistic')).toEqual(['lost update', 'write skew']);
  expect(possibleIn('no transactions')).toHaveLength(9);
  expect(possibleIn('percolator')).toEqual(['write skew']);
  expect(possibleIn('omid')).toEqual(['write skew']);
  for (const model of ['two-phase-commit', 'spanner', 'cockroachdb', 'megastore'])
    expect(possibleIn(model)).toEqual([]);
});

function suite(open) {
  test.each(TOURED)('what each caption of %s names is on the screen, on a desktop and on a phone', async (name) => {
    const { runs } = await viewOfDemo(name);
    const met = runs.flatMap(({ captions }) => captions.map(({ text }) => text));
    expect(met.length).toBeGreaterThanOrEqual(3 * runs.length);
    for (const screen of [DESKTOP, PHONE]) {
      const page = await open(await pathOf(name), screen);
      expect(await page.evaluate(tourScenes, false)).toEqual({ met, missing: [] });
      if (isThorough) expect(await page.evaluate(tourScenes, true)).toEqual({ met, missing: [] });
    }
  });

  describe.each(sized([PHONE], [PHONE, DESKTOP]))('at $width by $height', (screen) => {
    test('a tab, a button, Play and a link to a step each bring their step into view', async () => {
      const page = await open(await pathOf('write-skew'), screen, '#step=0,0,30&run=3');
      const isStepSeen = () => isSeen(page, '.active .row[aria-current=step] .text');
      expect(await isStepSeen()).toBe(true);
      await click(page, '.tabs button', 'Write skew');
      expect(await text(page, '.active .caption')).toMatch(/^Coming up: The rule/);
      await click(page, '.tabs button', 'TiKV');
      expect(await page.$$eval('.run', (runs) => runs.map((run) => run.checkVisibility()))).toEqual([
        false,
        false,
        true,
      ]);
      expect(await isStepSeen()).toBe(true);
      for (const button of ['.active .buttons button', '.active .play']) {
        await page.$eval(button, (element) => {
          scrollTo(0, document.body.scrollHeight);
          element.click();
        });
        expect(await isStepSeen(), button).toBe(true);
      }
    });
  });

  test('on a phone every button can be tapped', async () => {
    const page = await open(await pathOf('write-skew'), PHONE);
    const sizes = await page.$$eval('button, .button, input, summary', (all) =>
      all.filter((each) => each.checkVisibility()).map((each) => Math.min(each.offsetWidth, each.offsetHeight)),
    );
    expect(sizes.length).toBeGreaterThan(15);
    expect(Math.min(...sizes)).toBeGreaterThanOrEqual(44);
  });

  test("a clicker's keys go through a lecture in the order told, to its conclusion and on to the next demo", async () => {
    const { verdict, links, runs } = await viewOfDemo('write-skew');
    const page = await open(await pathOf('write-skew'));
    const onScreen = () => page.evaluate('document.body.innerText');
    await click(page, 'button', 'Lecture');
    expect(await onScreen()).not.toContain(verdict);
    await press(
      page,
      'PageDown',
      ' ',
      'ArrowRight',
      'ArrowDown',
      'ArrowUp',
      'ArrowLeft',
      'PageUp',
      'PageDown',
      'PageDown',
    );
    await addressIs(page, '#lecture=4');
    await page.reload();
    expect(await step(page)).toBe(runs[0].captions[2].last);
    expect((await boxOf(page, '.slide .caption')).height).toBeGreaterThan(30);
    expect((await boxOf(page, '.slide .cycle svg')).left).toBeGreaterThan(
      (await boxOf(page, '.slide .sequence')).right,
    );
    expect(await isSeen(page, '.slide .cycle .node')).toBe(true);
    await press(page, 'PageUp');
    expect(await isSeen(page, '.slide .cycle .node')).toBe(false);
    await press(page, 'PageDown');
    for (const expected of [runs[0].finding.message, 'Write skew is no bug', runs[1].captions[0].text]) {
      await press(page, 'PageDown');
      expect(await onScreen()).toContain(expected);
    }
    await press(page, 'Escape');
    await addressIs(page, `#step=${runs[0].captions[2].last},${runs[1].captions[0].last},0&run=2`);
    await press(page, 'l');
    await addressIs(page, '#lecture=7');
    await press(page, 'End');
    expect(await texts(page, '.slide .conclusion')).toEqual([verdict]);
    await Promise.all([page.waitForNavigation(), press(page, 'PageDown')]);
    await expect.poll(() => text(page, '.slide h1'), { timeout: 20_000 }).toBe(links.next.name);
    await press(page, 'PageUp');
    await expect.poll(() => text(page, '.slide .conclusion'), { timeout: 20_000 }).toBe(verdict);
  });

  test.runIf(isThorough)('the index leads to a demo, and a demo to the next and back', async () => {
    const page = await open(await fileOf('index.html'));
    for (const [selector, title] of [
      ['.contents a', demos[0].name],
      ['[rel=next]', demos[1].name],
      ['[rel=index]', 'Distributed transactions'],
    ]) {
      await click(page, selector);
      await expect.poll(() => text(page, 'h1'), { timeout: 20_000 }).toContain(title);
    }
  });

  test.each(
    sampled(
      [
        ['write-skew', '.sequence', 'write-skew-Write-skew-messages.svg', 'T2 get Bob (at 4)'],
        ['write-skew', '.dependencies', 'write-skew-The-dependency-cycle.svg', '1. rw Bob'],
        [
          'incremental-vs-batch',
          '.exhibit figure',
          expect.stringMatching(/delay.*\.svg$/i),
          expect.stringMatching(/delay/i),
        ],
      ],
      3,
    ),
  )("%s's %s is saved as a drawing that needs no page", async (demo, selector, fileName, words) => {
    const { name, svg } = await savedBy(await open(await pathOf(demo)), selector);
    expect(name).toEqual(fileName);
    expect(svg).not.toMatch(/var\(|href=|foreignObject/);
    expect(elementsOf(svg).map(({ text }) => text)).toContainEqual(words);
    const path = join(scratch(), name);
    writeFileSync(path, svg);
    const unreadable = await (await open(path)).evaluate(() => {
      const background = document.querySelector('rect');
      const frame = background.getBoundingClientRect();
      const isReadable = (text) => {
        const { left, right, bottom } = text.getBoundingClientRect();
        const { fill, fontFamily } = getComputedStyle(text);
        const isInside = left >= frame.left && right <= frame.right && bottom <= frame.bottom;
        return isInside && fill !== getComputedStyle(background).fill && /sans|mono/.test(fontFamily);
      };
      return [...document.querySelectorAll('text')].filter((each) => !isReadable(each)).map((each) => each.textContent);
    });
    expect(unreadable).toEqual([]);
  });
}

// browser.test.ts takes a lecture and a saved drawing through each browser.
inBrowsers(suite, { inEach: false });
