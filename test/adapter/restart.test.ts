import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { isThorough, sized } from '../effort';
import { adapterOf, api } from './stores';

/** Runs one transaction at a time. Each commit is a line of a log or, for `rewrites`, all rows are one file. */
const embeddedStore = adapterOf(({ isAsync, skipsSync, keepsTornTail, rewrites, skipsFolderSync }) => ({
  name: 'embedded',
  promise: 'strict-serializable',
  survivesRestart: true,
  async open() {
    const fs = require('node:fs');
    const call = (name, ...args) =>
      isAsync ? require('node:util').promisify(fs[name])(...args) : fs[`${name}Sync`](...args);
    const sync = async (path) => {
      const fd = await call('open', path, 'r');
      await call('fsync', fd);
      await call('close', fd);
    };
    await call('appendFile', 'rows.log', '');
    const rows = {};
    let length = 0;
    // A line that lacks its end, or has a gap, was never acknowledged.
    for (const line of (await call('readFile', 'rows.log', 'utf8')).match(/\{[^\0\n{]*\}\n/gy) ?? []) {
      Object.assign(rows, JSON.parse(line));
      length += line.length;
    }
    if (!keepsTornTail) await call('truncate', 'rows.log', length);
    await sync('rows.log');

    async function save(writes) {
      const line = `${JSON.stringify(rewrites ? { ...rows, ...writes } : writes)}\n`;
      const file = rewrites === 'by renaming' ? 'rows.next' : 'rows.log';
      await call(rewrites ? 'writeFile' : 'appendFile', file, line, { flush: !skipsSync });
      if (file === 'rows.log') return;
      await call('rename', file, 'rows.log');
      if (!skipsFolderSync) await sync('.');
    }

    let last = Promise.resolve();
    return {
      async begin() {
        const [earlier, writes] = [last, {}];
        let end: () => void;
        last = new Promise((resolve) => {
          end = resolve;
        });
        await earlier;
        return {
          get: (key) => writes[key] ?? rows[key],
          set: (key, value) => Object.assign(writes, { [key]: value }),
          abort: () => end(),
          async commit() {
            if (Object.keys(writes).length > 0) await save(writes);
            Object.assign(rows, writes);
            end();
            return 'committed';
          },
        };
      },
    };
  },
}));

const SCENARIO = { set: { clients: 2, transactions: 12, keys: 2 }, shrink: false };

describe.each([{ isAsync: false }, { isAsync: true }])('an embedded store with %j', (form) => {
  test.each([{}, { rewrites: 'by renaming' }])('passes through crashes with %j', async (design) => {
    const model = embeddedStore({ ...form, ...design });
    const { verdict, failures, faults } = await api.sweep({ model, ...SCENARIO, seeds: sized(13, 120) });
    expect(verdict, failures[0]?.story).toBe('pass');
    expect(faults['node-crash']).toBeGreaterThan(0);
    expect(readdirSync('.')).not.toContain('rows.log');
  });

  test.each([
    [{ skipsSync: true }, /rows\.log loses .*unsynced bytes/],
    [{ keepsTornTail: true }, /a torn write/],
    [{ rewrites: 'in place' }, /empties rows\.log.*crashes/s],
    [{ rewrites: 'by renaming', skipsFolderSync: true }, /renaming of rows\.next.* is undone/],
  ])('fails with %j', async (bug, loss) => {
    // Only a shrunk story is sure to show the loss.
    const shrink = isThorough || ('skipsSync' in bug && !form.isAsync);
    const model = embeddedStore({ ...form, ...bug });
    const { failures } = await api.sweep({ model, ...SCENARIO, shrink, seeds: 500, bail: true });
    expect(failures[0].property).not.toMatch(/model-error|progress/);
    if (shrink) expect(failures[0].story).toMatch(loss);
  });
});
