import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { explore } from '../../../src/api/explore';
import { NO_IO } from '../../../src/api/io';
import { resolveScenario } from '../../../src/load/resolve';
import { replayWithStore } from '../../../src/replay/inspect';
import { documentOf } from '../../../src/report/html/document';
import { runPage } from '../../../src/report/html/run-page';
import { linePlot } from '../../../src/report/plot';
import { plainSetup } from '../../../src/run/scenario';
import { percolab, scratch } from '../../cli';
import { htmlOf, shrunk, unshrunk, viewOf } from '../failures';
import { DESKTOP, inBrowsers, PHONE, saved } from './browser';
import { addressIs, boxOf, click, fitsTheScreen, isSeen, once, press, savedBy, step, text, texts } from './reader';

const HOSTILE = '</script><img src=x onerror=alert(1)>';

function setupOf(spec) {
  const scenario = resolveScenario(spec);
  return plainSetup(scenario, scenario.transactions);
}

const shown = ({ setup, steps = [], label = undefined, captions = {} }) => ({
  run: replayWithStore({ setup, entries: steps.map((step) => ({ step })) as never }),
  label,
  captions: new Map(Object.entries<string>(captions).map(([index, text]) => [Number(index), text])),
});
const pageOf = (runs, more = {}) =>
  runPage({ title: 'A test', verdict: '', command: 'percolab', runs: runs.map(shown), ...more });
const begin = (by) => ({ do: 'begin', by });
const exchange = (by, request, key) => ['deliver', 'reply'].map((action) => ({ do: action, by, request, key }));
const start = (by) => [begin(by), ...exchange(by, 'timestamp', undefined)];
const transfer = () => ({ setup: setupOf({ txn: ['w a = 5, w b = 6'] }) });
/** With the page's own policy off, a test shows that escaping is enough. */
const unguarded = (html) => html.replace(/<meta http-equiv.*>/, '');

const pages = {
  transfer: once(() => saved(pageOf([transfer()]))),
  narrated: once(() => {
    const captions = { 0: 'It begins.', 3: 'It locks.', 7: 'It commits.' };
    return saved(
      pageOf(
        ['Left', 'Right'].map((label) => ({ ...transfer(), label, captions })),
        { hasLecture: true },
      ),
    );
  }),
  hostile: once(() => {
    const setup = setupOf({ txn: [`r ${HOSTILE}, w b`, `r b, w ${HOSTILE}`], level: 'serializable' });
    const steps = [...start('T1'), ...start('T2'), ...exchange('T1', 'get', HOSTILE), ...exchange('T2', 'get', 'b')];
    const words = `</title></noscript><!--${HOSTILE}`;
    return [
      saved(
        unguarded(pageOf([{ setup, steps, captions: { 0: words } }], { title: words, verdict: words, command: words })),
      ),
      words,
    ];
  }),
  long: once(() => {
    const operations = Array.from({ length: 400 }, (_, index) => [{ op: 'w', key: `k${index % 100}`, value: index }]);
    const plain = plainSetup(resolveScenario({ txn: ['w a'], set: { tablets: 2 } }), operations);
    return saved(
      pageOf([{ setup: { ...plain, transactions: plain.transactions.map((each) => ({ ...each, client: 1 })) } }]),
    );
  }),
  wordy: once(() => {
    const view = viewOf(pageOf([transfer()]));
    const [{ steps, store }] = view.runs;
    steps[0].marks = [{ kind: 'note', text: `sends n2 ${'a rather long message, '.repeat(9)}` }];
    store.initial[store.rows[0].columns[0].slot] = ['7#10002'];
    const text = `T1's d day aside, W1.3 ran 'l x' after 'read 7 [1 2]'.`;
    const command = "percolab run --txn 'w k, s k..m'";
    return saved(documentOf({ ...view, command, before: [{ kind: 'paragraph', text }] }));
  }),
  large: once(() => saved(htmlOf(unshrunk('commit-skips-lock-check')))),
  crash: once(() => saved(htmlOf(shrunk('max-ts-lost-on-leader-change')))),
  stuck: once(() => saved(htmlOf(shrunk('dead-primary-never-cleaned')))),
  exhibits: once(() => {
    const header = ['', ...Array.from({ length: 9 }, (_, index) => `contender${index}`)];
    const html = linePlot({
      title: 'A plot',
      x: { label: 'x' },
      y: { label: 'y' },
      series: [{ name: 's', points: [[1, 2]] }],
    });
    return saved(
      pageOf([], {
        before: [
          { kind: 'table', header, rows: [['name', ...header.slice(1)]] },
          { kind: 'figure', html },
        ],
      }),
    );
  }),
  sweep: once(() => percolab(['sweep', '--bug', 'read-ignores-locks', '--jobs', '1', '--bail', '--json'])),
  search: once(() => explore({ model: 'percolator', txn: ['w a'] }, { ...NO_IO, writesFiles: true, out: scratch() })),
  history: once(() => {
    const cwd = scratch();
    const keys = [JSON.stringify(HOSTILE), ':y', ':z'];
    const lines = keys.map((key, i) => `{:index ${i}, :type :ok, :value [[:r ${key} nil] [:w ${keys.at(i - 1)} 1]]}`);
    writeFileSync(join(cwd, 'h.edn'), lines.join('\n'));
    const { json } = percolab(['check', 'h.edn', '--level', 'serializable', '--json'], { cwd });
    return saved(unguarded(readFileSync(join(cwd, json.files[0].report), 'utf8')));
  }),
};

const cell = (page, key, column, tag = '*') => texts(page, `[data-key="${key}"] [data-column="${column}"] > ${tag}`);

async function back(page, hash) {
  await page.evaluate('history.back()');
  await addressIs(page, hash);
}

async function tabTo(page, selector) {
  for (let presses = 0; presses < 60; presses++) {
    await press(page, 'Tab');
    if (await page.evaluate(`document.activeElement.matches(${JSON.stringify(selector)})`)) return;
  }
  throw new Error(`Tab never reached ${selector}`);
}

inBrowsers((open) => {
  describe.each([
    ['desktop', DESKTOP],
    ['phone', PHONE],
  ])('on a %s', (_, screen) => {
    test('stepping shows the cells of each step, and Back undoes a jump', async () => {
      const page = await open(pages.transfer(), screen, '#step=2');
      expect(await cell(page, 'a', 'lock')).toEqual([]);
      await click(page, 'button', 'Next');
      await press(page, 'ArrowRight');
      await addressIs(page, '#step=4');
      expect(await cell(page, 'a', 'lock', 'ins')).toEqual(['3: T1, primary']);
      await click(page, '.tick.commit-point');
      expect(await cell(page, 'a', 'lock', 'del')).toEqual(['3: T1, primary']);
      expect(await cell(page, 'a', 'write', 'ins')).toEqual(['4: data @ 3']);
      await click(page, '[data-key="b"] [data-column="lock"] a');
      expect(await text(page, '.sentence')).toContain("T1's prewrite of b");
      await back(page, '#step=10');
      await back(page, '#step=4');
      expect(await step(page)).toBe(4);
      expect(await cell(page, 'a', 'write')).toEqual([]);
      await fitsTheScreen(page);
    });

    test('the keyboard alone follows a large failure, with each step and its cells in view together', async () => {
      const page = await open(pages.large(), screen);
      const [{ finding, steps }] = viewOf(readFileSync(pages.large(), 'utf8')).runs;
      expect(await step(page)).toBe(finding.step);
      expect((await texts(page, '.row')).length).toBeLessThan(4 * finding.causes.length);
      await tabTo(page, '.causes a');
      await press(page, 'Enter');
      for (const cause of finding.causes) {
        expect(await step(page)).toBe(cause.step);
        expect(await isSeen(page, '.row[aria-current=step] .text')).toBe(true);
        if (/gains|loses/.test(cause.effect)) expect(await isSeen(page, '.cells td :is(ins, del)')).toBe(true);
        await press(page, 'n');
      }
      await tabTo(page, '.sequence h2 button');
      await press(page, ' ');
      expect(await texts(page, '.row.fold')).toEqual([]);
      await tabTo(page, '.cells td a');
      const followed = await page.evaluate('document.activeElement.textContent');
      await press(page, 'Enter');
      expect(await texts(page, '.cells td ins')).toContain(followed);
      expect(await page.evaluate("document.activeElement.closest('.cells') !== null")).toBe(true);
      await press(page, 'End');
      expect(await step(page)).toBe(steps.length);
      await fitsTheScreen(page);
    });

    test('the address keeps the run as well as the step, and narration goes scene by scene', async () => {
      const page = await open(pages.narrated(), screen, '#step=2,5&run=2');
      expect(await text(page, '.tabs [aria-pressed=true]')).toBe('Right');
      expect((await boxOf(page, '.run')).width > 0).toBe(screen === DESKTOP);
      await click(page, '.active button', 'Next scene');
      expect(await text(page, '.active .caption')).toBe('It locks.');
      for (const key of ['a', 'b']) expect(await cell(page, key, 'lock', 'ins')).toHaveLength(1);
      await click(page, '.tabs button', 'Left');
      await press(page, 'ArrowRight');
      await addressIs(page, '#step=3,7&run=1');
      await back(page, '#step=2,7&run=2');
      expect(await text(page, '.tabs [aria-pressed=true]')).toBe('Right');
      await fitsTheScreen(page);
    });

    test("check's page draws the cycle at full size, explains it, and marks the transactions of an edge", async () => {
      const page = await open(pages.history(), screen);
      expect((await texts(page, '.node')).sort()).toEqual(['T0', 'T1', 'T2']);
      expect((await boxOf(page, '.node rect')).height).toBeGreaterThanOrEqual(34);
      expect((await boxOf(page, '.cycle svg')).right).toBeLessThan(screen.width);
      await click(page, 'svg .edge text', ':y');
      expect((await texts(page, '.touched th')).sort()).toEqual(['T1', 'T2']);
      expect(await texts(page, '.legend dt')).toEqual(expect.arrayContaining(['rw', 'G2-item']));
      expect(await texts(page, '.anomaly > .glossary dt')).toEqual([
        expect.stringMatching(/^"read \S+ \S+"$/),
        expect.stringMatching(/^"write /),
      ]);
      expect(await text(page, '.cycle ol')).toContain(HOSTILE);
      expect(await texts(page, 'img')).toEqual([]);
      await fitsTheScreen(page);
    });
  });

  test('a lecture opens at its address, moves by scene or by step, and saves its diagram', async () => {
    const page = await open(pages.narrated(), DESKTOP, '#lecture=2');
    await press(page, 'PageDown');
    expect(await texts(page, '.slide .caption')).toEqual(['It locks.']);
    expect(await isSeen(page, '.slide .row[aria-current=step] .text')).toBe(true);
    expect(await isSeen(page, '.slide td ins')).toBe(true);
    await page.keyboard.down('Shift');
    await press(page, 'ArrowLeft');
    await page.keyboard.up('Shift');
    expect(await step(page)).toBe(6);
    const { name, svg } = await savedBy(page, '.slide');
    expect(name).toBe('A-test-Left-messages.svg');
    expect(svg).toContain('T1 prewrite b (6 at 3)');
    expect(svg).not.toMatch(/var\(|currentcolor/i);
    await press(page, 'Escape');
    await addressIs(page, '#step=6,0&run=1');
  });

  test('keys do the same whatever was clicked last', async () => {
    const page = await open(pages.transfer());
    for (const [selector, words] of [
      ['button', 'Previous'],
      ['button', 'Theme'],
      ['[type=range]'],
      ['.cells summary'],
      ['.cells th'],
    ]) {
      await click(page, selector, words);
      await press(page, 'Home', 'ArrowRight', ' ');
      expect(await text(page, '.play'), selector).toBe('Pause');
      await press(page, 'End', 'ArrowLeft');
      expect(await texts(page, '.play, .position')).toEqual(['Play', 'Step 12 of 13']);
    }
    await press(page, ' ');
    await expect.poll(() => texts(page, '.play, .position'), { timeout: 20_000 }).toEqual(['Play', 'Step 13 of 13']);
  });

  test('a leading sentence comes first, a crash has a link, and what it lost is struck out', async () => {
    const page = await open(pages.crash());
    expect(await texts(page, '.lead')).toEqual([expect.stringMatching(/^At step 12, store-2's resyncMaxTs .* would /)]);
    await click(page, '.lead a');
    expect(await text(page, '.row[aria-current=step]')).toMatch(/^12★.*the cause/);
    await click(page, '.causes a', 'crashes');
    expect(await texts(page, '.server-line del')).toEqual(['max_ts 5']);
    expect(await texts(page, '.legend dt')).toEqual(expect.arrayContaining(['✕', 'prewrite', 'lock']));
  });

  test('a stuck run shows the waiting reader, and its loop once', async () => {
    const page = await open(pages.stuck());
    expect(await text(page, '.waits')).toMatch(/waits for a, which T1 has held.*its client crashed/);
    expect(await text(page, '.sentence')).toContain('undecided');
    const rows = await texts(page, '.row');
    expect(rows.length).toBeLessThan(40);
    expect(rows.at(-1)).toContain('and so on until the bound on progress');
  });

  test('on a phone a wide table says that it scrolls and keeps its row names, and a plot fits and is legible', async () => {
    const page = await open(pages.exhibits(), PHONE);
    await expect.poll(() => texts(page, '.scroll-hint:not([hidden])'), { timeout: 20_000 }).toHaveLength(1);
    await tabTo(page, '.wide');
    await page.evaluate('document.activeElement.scrollLeft = 300');
    expect((await boxOf(page, 'tbody td')).left).toBeLessThan(0);
    expect(await isSeen(page, 'tbody th')).toBe(true);
    expect((await boxOf(page, '.plot')).right).toBeLessThan(PHONE.width);
    expect((await boxOf(page, '.plot text:nth-of-type(2)')).height).toBeGreaterThanOrEqual(12);
    await fitsTheScreen(page);
  });

  test('the sweep index leads to a failure, which opens at its bad read', async () => {
    const { cwd, json } = pages.sweep();
    const page = await open(join(cwd, json.report), PHONE);
    expect(await text(page, '.cause')).toContain(json.failures[0].message);
    expect(await text(page, '.cause .lead')).toBe(json.failures[0].divergence.message.replaceAll('`', ''));
    expect(await text(page, '.evidence')).toContain(json.evidence.hash);
    expect((await texts(page, '.probes tbody th')).sort()).toEqual(Object.keys(json.probes).sort());
    await fitsTheScreen(page);
    await Promise.all([page.waitForNavigation(), click(page, 'a', 'Step through it')]);
    expect(await text(page, '.command code')).toContain(json.failures[0].case);
    expect(await text(page, '.sentence')).toMatch(/handles .*bad read/);
  });

  test("a passing search's page says what was judged, and the keyboard opens its list of files", async () => {
    const { evidence, report } = (await pages.search()).document;
    const page = await open(report, PHONE);
    expect(await text(page, '.command code')).toBe(evidence.command);
    expect(await texts(page, '.evidence dt')).toEqual(expect.arrayContaining(['crashes', 'atomicity', 'lockTtl']));
    await tabTo(page, '.evidence summary');
    await press(page, 'Enter');
    expect(await texts(page, '.evidence [open] dd')).toEqual(evidence.files.map(({ sha256 }) => sha256));
    await fitsTheScreen(page);
  });

  test('what a user typed stays text, and an edge leads to the read behind it', async () => {
    const [path, words] = pages.hostile();
    const page = await open(path);
    await click(page, 'svg .edge text', 'rw b');
    expect(await text(page, '.sentence')).toContain("handles T2's get of b");
    await press(page, 'End');
    expect(await texts(page, '.cells tbody b')).toEqual([HOSTILE, 'b']);
    expect(await texts(page, 'h1, .verdict, .command code, .caption')).toEqual([words, words, words, words]);
    expect(await text(page, '.cycle ol')).toContain(HOSTILE);
    expect(await texts(page, 'img')).toEqual([]);
  });

  test('a long run draws only a window, and has the right cells at its end', async () => {
    const page = await open(pages.long());
    await press(page, 'End');
    expect(await text(page, '.position')).toBe('Step 3,600 of 3,600');
    expect(await text(page, '.row[aria-current="step"]')).toContain('T400 committed');
    expect(await page.evaluate("document.querySelectorAll('*').length")).toBeLessThan(2500);
    await press(page, 'ArrowLeft');
    expect(await isSeen(page, '.cells td ins')).toBe(true);
    await page.type('[type=search]', 'K42');
    expect((await cell(page, 'k42', 'data')).map((each) => each.split(': ')[1])).toEqual(['342', '242', '142', '42']);
    await press(page, 'Escape');
    expect(await page.$eval('[type=search]', (field) => field.value)).toBe('');
    expect(await texts(page, '.cells tbody th')).toHaveLength(12);
  });

  test('long labels and marks keep to their own rows of the diagram', async () => {
    const page = await open(pages.wordy(), PHONE);
    const { height } = await boxOf(page, '.row');
    expect(await text(page, '.row .text')).toContain('sends n2');
    expect((await boxOf(page, '.row .text')).height).toBeLessThan(height * 0.7);
  });

  test('a page explains the notation that it shows, and no other', async () => {
    const page = await open(pages.wordy());
    const signs = (part) => texts(page, `${part} .glossary dt`);
    expect(await signs('header')).toEqual(['w', 's k..m']);
    expect(await signs('.passage')).toEqual(['l', '"read 7 [1 2]"', 'W1.3']);
    expect(await signs('.cells')).toContain('7#10002');
    expect(await signs('.sequence')).not.toContain('W1.3');
  });
});
