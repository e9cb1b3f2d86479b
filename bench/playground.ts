// Times each step of a run in the playground, from the click to the finished layout. CHROMIUM names the browser.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launch } from 'puppeteer-core';
import { catalogue } from '../models';
import { playground } from '../src/playground/page';
import { newCase } from '../src/playground/position';

const TRANSACTIONS = ['r a, w b, w c', 'r b, w a, w c', 's a..c', 'w a, w b'];

/** Runs in the page. It goes round the transactions until none has a step left, or for 120 steps. */
const PLAY = `(async () => {
  const times = [];
  for (let offers; times.length < 120 && (offers = document.querySelectorAll('.offers .next')).length > 0; ) {
    await new Promise((resolve) => setTimeout(resolve, 40));
    const start = performance.now();
    offers[(times.length * 7) % offers.length].click();
    document.body.getBoundingClientRect();
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b).map(Math.round);
})()`;

async function main(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'percolab-'));
  const [path, html] = [join(folder, 'playground.html'), playground.html(undefined)];
  writeFileSync(path, html);
  console.log(`The page has ${Buffer.byteLength(html)} bytes.`);
  const browser = await launch({
    executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium',
    defaultViewport: { width: 1280, height: 800 },
    args: [...(process.getuid?.() === 0 ? ['--no-sandbox'] : []), '--host-resolver-rules=MAP * ~NOTFOUND'],
  });
  const page = await browser.newPage();
  for (const { name } of catalogue) {
    const played = JSON.stringify(newCase({ model: name }, TRANSACTIONS));
    await page.goto(`${pathToFileURL(path)}?${name}#case=${encodeURIComponent(played)}`);
    const times = (await page.evaluate(PLAY)) as number[];
    console.log(`${name}: ${times.length} steps, median ${times[times.length >> 1]} ms, longest ${times.at(-1)} ms`);
  }
  await browser.close();
  rmSync(folder, { recursive: true });
}

void main();
