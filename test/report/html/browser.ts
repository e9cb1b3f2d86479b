import { existsSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Browser, type LaunchOptions, launch, type Page } from 'puppeteer-core';
import { afterAll, afterEach, beforeAll, describe, expect } from 'vitest';
import { scratch } from '../../cli';
import { isThorough } from '../../effort';

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 375, height: 700 };

const onPath = (...names) =>
  names
    .flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name)))
    .find((path) => existsSync(path));

/** The pages are local files. Each browser is kept off the network: one resolves no name, the other is offline. */
const BROWSERS: Record<string, LaunchOptions> = {
  Chromium: {
    executablePath: onPath('chromium', 'chromium-browser', 'google-chrome'),
    // Chromium's sandbox does not start as root, or in most containers.
    args: ['--no-sandbox', '--disable-gpu', '--disable-component-update', '--host-resolver-rules=MAP * ~NOTFOUND'],
  },
  Firefox: {
    browser: 'firefox',
    executablePath: onPath('firefox-esr', 'firefox'),
    extraPrefsFirefox: {
      'network.dns.disabled': true,
      'network.captive-portal-service.enabled': false,
      'network.connectivity-service.enabled': false,
      'dom.ipc.processPrelaunch.enabled': false,
    },
  },
};

export function saved(html) {
  const path = join(scratch(), 'page.html');
  writeFileSync(path, html);
  return path;
}

/** A suite for one browser, or each in a thorough run. It is given `open(path)`. A script error or a dialog fails a test. */
export function inBrowsers(suite, { inEach = isThorough } = {}) {
  const all = Object.entries(BROWSERS);
  const first = all.find(([, { executablePath }]) => executablePath) ?? all[0];
  for (const [name, options] of inEach ? all : [first]) {
    if (!options.executablePath) {
      if (process.env.REQUIRE_BROWSER === '1') throw new Error(`REQUIRE_BROWSER=1, but there is no ${name} on PATH`);
      process.stderr.write(`Skipping the tests of pages in ${name}: it is not on PATH.\n`);
    }
    describe.skipIf(!options.executablePath)(name, () => {
      let browser: Browser;
      let page: Page;
      let visits = 0;
      const troubles = [];
      beforeAll(async () => {
        browser = await launch({ ...options, timeout: 100_000 });
        // In the tab that Firefox starts with, the focus is on the address bar.
        page = await browser.newPage();
        page.on('pageerror', (error) => troubles.push(String(error)));
        page.on('dialog', (dialog) => troubles.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
      });
      afterEach(() => expect(troubles.splice(0)).toEqual([]));
      afterAll(() => browser?.close());
      suite(async (path, screen = DESKTOP, hash = '') => {
        await page.setViewport(screen);
        // An address that differs only after the # would not load the page afresh.
        await page.goto(`${pathToFileURL(path)}?${++visits}${hash}`);
        return page;
      });
    });
  }
}
