import { existsSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Browser, chromium, type Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, describe, expect } from 'vitest';
import { scratch } from '../../cli';

const executablePath = ['chromium', 'chromium-browser', 'google-chrome']
  .flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name)))
  .find((path) => existsSync(path));

export function saved(html) {
  const path = join(scratch(), 'page.html');
  writeFileSync(path, html);
  return path;
}

/** A suite that is given `open(path)`. Each test also fails on a script error, a dialog or a network request. */
export function inBrowser(name, suite) {
  if (!executablePath) {
    if (process.env.REQUIRE_BROWSER === '1') throw new Error('REQUIRE_BROWSER=1, but there is no Chromium on PATH');
    process.stderr.write(`Skipping the browser tests of ${name}: there is no Chromium on PATH.\n`);
  }
  describe.skipIf(!executablePath)(name, () => {
    let browser: Browser;
    let page: Page;
    const troubles = [];
    beforeAll(async () => {
      browser = await chromium.launch({ executablePath });
      // With the page's own policy off, these tests show that escaping is enough.
      page = await browser.newPage({ bypassCSP: true });
      page.setDefaultTimeout(30_000);
      page.on('pageerror', (error) => troubles.push(error.message));
      page.on('dialog', (dialog) => troubles.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
      page.on('request', (request) => request.isNavigationRequest() || troubles.push(request.url()));
    });
    afterEach(() => expect(troubles.splice(0)).toEqual([]));
    afterAll(() => browser?.close());
    suite(
      async (path, { hash = '', width = 1280 } = {}) => {
        await page.setViewportSize({ width, height: 900 });
        await page.goto(pathToFileURL(path) + hash);
        return page;
      },
      () => browser,
    );
  });
}
