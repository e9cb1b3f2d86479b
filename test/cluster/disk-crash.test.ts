import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { atOnce, CALLS } from '../../src/nodes/disk/calls';
import { TEARS } from '../../src/nodes/disk/changes';
import { Disk } from '../../src/nodes/disk/disk';
import { ownFile } from '../../src/nodes/javascript/own-files';
import { sized } from '../effort';
import { linkPackages, project } from '../load/project';

/** A disk, with the synchronous form of each call as a method. */
function newMachine(program?) {
  const told = [];
  const disk = new Disk({
    home: '/home/test',
    original: (path) => program && ownFile(path, program),
    tell: (_kind, _number, words) => told.push(words()),
    author: () => '',
  });
  const calls = Object.entries(CALLS).map(([name, call]) => [name, (...args) => atOnce(call(disk, ...args))]);
  const fs = Object.fromEntries(calls);
  const files = () => fs.readdir('.', { recursive: true }).filter((name) => fs.stat(name).isFile());
  return {
    ...fs,
    disk,
    told,
    sync: (path) => fs.fsync(fs.open(path)),
    save: (path, text) => fs.writeFile(path, text, { flush: true }),
    contents: () => Object.fromEntries(files().map((name) => [name, fs.readFile(name, 'utf8')])),
    /** The changes at risk meet these fates, in their order, and any others are lost. */
    crash(fates = [], end?) {
      const numbers = disk.halt(end).flatMap(({ changes }) => changes.map(({ number }) => number));
      disk.recover(
        Object.fromEntries(numbers.sort((a, b) => a - b).map((number, at) => [number, fates[at] ?? 'lost'])),
      );
      return this.contents();
    },
  };
}

/** It starts with a synced file, `log`. */
function after(work, program?) {
  const machine = newMachine(program);
  machine.save('log', 'old;');
  work(machine);
  return machine;
}

describe('the content of a file', () => {
  test.each([
    [['lost', 'lost'], 'old;'],
    [['kept', 'lost'], 'old;1234'],
    [['kept', 'kept'], 'old;1234ab'],
    [['lost', 'kept'], 'old;\0\0\0\0ab'],
    [[TEARS[0]], 'old;12'],
    [[TEARS[1]], 'old;123'],
    [[TEARS[2]], 'old;\0\u000034'],
  ])('two appends that are %j leave %j', (fates, log) => {
    const machine = after((fs) => ['1234', 'ab'].map((text) => fs.appendFile('log', text)));
    expect(machine.crash(fates)).toEqual({ log });
    expect(machine.crash()).toEqual({ log });
  });

  test.each([
    ['fsync on another descriptor', (fs) => [fs.appendFile('log', 'new'), fs.sync('log')]],
    ['fdatasync', (fs) => [fs.appendFile('log', 'new'), fs.fdatasync(fs.open('log', 'a'))]],
    ['flush', (fs) => fs.appendFile('log', 'new', { flush: true })],
    ['O_SYNC', (fs) => fs.write(fs.open('log', 'as'), 'new')],
  ])('is made durable by %s', (_, work) => {
    const machine = after(work);
    expect([machine.disk.hasUnsyncedData, machine.crash()]).toEqual([false, { log: 'old;new' }]);
  });

  test.each(['.', 'other'])('is not made durable by a sync of %s', (path) => {
    const machine = after((fs) => [fs.save('other', ''), fs.appendFile('log', 'new'), fs.sync(path)]);
    expect(machine.crash().log).toBe('old;');
    expect(machine.told.at(-1)).toMatch(/^log loses the 3 unsynced bytes written at 4: ".{3}"$/);
  });

  test('is not made durable by a sync that was already under way', () => {
    const machine = after((fs) => fs.appendFile('log', 'early;'));
    const syncing = CALLS.fsync(machine.disk, machine.open('log'));
    syncing.next();
    machine.appendFile('log', 'late');
    atOnce(syncing);
    expect(machine.crash()).toEqual({ log: 'old;early;' });
  });

  test('may be gone altogether while it is rewritten in place', () => {
    expect(after((fs) => fs.writeFile('log', 'new')).crash(['kept'])).toEqual({ log: '' });
  });

  test('is cut between two synchronous calls', () => {
    const cutAt = (end, fates) => {
      const machine = after(() => {});
      const start = machine.disk.count;
      for (const text of 'ab') machine.appendFile('log', text, { flush: true });
      return machine.crash(fates, start + end).log;
    };
    expect([0, 1, 2, 3, 4].map((end) => cutAt(end, []))).toEqual(['old;', 'old;', 'old;a', 'old;a', 'old;ab']);
    expect([0, 1, 2, 3].map((end) => cutAt(end, ['kept']))).toEqual(['old;', 'old;a', 'old;a', 'old;ab']);
  });
});

describe('names', () => {
  test('syncing a new file keeps its name, and its new folders', () => {
    const machine = after((fs) => {
      fs.mkdir('a/b', { recursive: true });
      fs.writeFile('a/b/unsynced', '1');
      fs.save('a/b/synced', '2');
    });
    expect(machine.crash()).toEqual({ log: 'old;', 'a/b/synced': '2' });
  });

  test.each([
    ['a rename', (fs) => fs.rename('next', 'log'), { log: 'new' }],
    ['an unlink', (fs) => fs.unlink('next'), { log: 'old;' }],
  ])('%s may be undone until its folder is synced', (_, change, done) => {
    const syncing = (path) => after((fs) => [fs.save('next', 'new'), change(fs), fs.sync(path)]);
    expect(syncing('log').crash()).toEqual({ log: 'old;', next: 'new' });
    expect(syncing('log').crash(['kept'])).toEqual(done);
    expect(syncing('.').crash()).toEqual(done);
  });

  test('a rename may outlast the unsynced content of its file', () => {
    const machine = after((fs) => [fs.writeFile('next', 'new'), fs.rename('next', 'log'), fs.sync('.')]);
    expect(machine.crash()).toEqual({ log: '' });
  });

  test('a crash keeps links, modes, times and the numbers of inodes', () => {
    const machine = after((fs) => {
      fs.link('log', 'hard');
      fs.symlink('log', 'soft');
      fs.chmod('log', 0o600);
      fs.utimes('log', 1, 2);
      fs.sync('.');
    });
    const stats = () => ['log', 'hard', 'soft'].map((name) => machine.lstat(name));
    const before = stats();
    expect(machine.crash()).toEqual({ log: 'old;', hard: 'old;', soft: 'old;' });
    expect(stats()).toEqual(before);
  });

  test('a synced file that has always had a name has one after any crash', () => {
    const path = fc.constantFrom('a', 'b', 'log', 'a/b', 'a/log', 'b/a', 'b/log', '.');
    const call = fc.tuple(fc.constantFrom('rename', 'rename', 'link', 'unlink', 'rmdir', 'mkdir', 'sync'), path, path);
    const property = fc.property(fc.array(call, { minLength: 60, maxLength: 60 }), fc.nat(2), (calls, kept) => {
      const machine = after((fs) => [fs.mkdir('a'), fs.mkdir('b'), fs.sync('.')]);
      for (const [name, first, second] of calls) {
        const removed = { unlink: first, rename: second }[name];
        const contents = machine.contents();
        if (removed in contents && Object.keys(contents).length === 1) continue;
        try {
          machine[name](...(name === 'mkdir' ? [first] : [first, second]));
        } catch (thrown) {
          if (!thrown.syscall) throw thrown;
        }
      }
      expect(Object.values(machine.crash(Array(kept).fill('kept')))).toContain('old;');
    });
    fc.assert(property, { numRuns: sized(40, 300), seed: 1, unbiased: true });
  });

  test.each([
    ['linked elsewhere and unlinked', (fs) => [fs.link('a/file', 'b/file'), fs.unlink('a/file'), fs.sync('a')]],
    [
      'moved out of a folder that is removed',
      (fs) => [fs.rename('a/file', 'b/file'), fs.rm('a', { recursive: true }), fs.sync('.')],
    ],
    [
      'in a folder that changes places with its child',
      (fs) => [fs.rename('a/child', 'b/child'), fs.rename('a', 'b/child/a'), fs.sync('.')],
    ],
  ])('a synced file does not vanish when it is %s', (_, work) => {
    const machine = after((fs) => {
      for (const folder of ['a', 'b', 'a/child']) {
        fs.mkdir(folder);
        fs.sync(folder);
      }
      fs.save('a/file', 'precious');
      work(fs);
    });
    expect(Object.values(machine.crash())).toContain('precious');
  });
});

describe('errors', () => {
  test('what a failed sync did not write can still be read, but no later sync writes it', () => {
    const machine = after((fs) => fs.appendFile('log', '12'));
    machine.disk.nextError = 'EIO';
    expect(() => machine.sync('log')).toThrow('EIO: i/o error, fsync');
    machine.appendFile('log', 'ab', { flush: true });
    expect([machine.contents().log, machine.disk.hasUnsyncedData]).toEqual(['old;12ab', true]);
    expect(machine.crash()).toEqual({ log: 'old;\0\0ab' });
  });

  test.each([
    ['EIO', 'old;ab'],
    ['ENOSPC', 'old;12ab'],
  ])('%s fails one append, and the next then leaves %j', (code, log) => {
    const machine = after((fs) => Object.assign(fs.disk, { nextError: code }));
    expect(() => machine.appendFile('log', '1234')).toThrow(expect.objectContaining({ code, syscall: 'write' }));
    machine.appendFile('log', 'ab');
    expect([machine.contents().log, machine.disk.hasFailed]).toEqual([log, true]);
  });

  test('a write that fills the disk gives a short count', () => {
    const machine = after((fs) => Object.assign(fs.disk, { nextError: 'ENOSPC' }));
    const fd = machine.open('log', 'a');
    expect(machine.write(fd, '1234')).toBe(2);
    expect(() => machine.write(fd, '34')).toThrow('ENOSPC');
  });
});

describe('the real disk', () => {
  const root = project({
    'app/package.json': '{}',
    'app/src/main.js': '',
    'app/data/seed': 'seed',
    'node_modules/library/schema': 'schema',
    'other/secret': 'secret',
    'other/node_modules/library/secret': 'secret',
  });
  const program = join(root, 'app/src/main.js');

  test("shows a program's package and the packages that it can load, and nothing else", () => {
    const machine = newMachine(program);
    const read = (path) => machine.readFile(`${root}/${path}`, 'utf8');
    expect(['app/src/../data/seed', 'node_modules/library/schema'].map(read)).toEqual(['seed', 'schema']);
    for (const path of ['other/secret', 'app/../other/secret', 'other/node_modules/library/secret', 'package.json'])
      expect(() => read(path)).toThrow('ENOENT');
    expect(machine.readdir(root)).toEqual(['app', 'node_modules']);
  });

  test('shows a package that is installed as a link', () => {
    const linking = linkPackages(project());
    const manifest = require.resolve('fast-check/package.json');
    expect(newMachine(join(linking, 'main.js')).readFile(manifest)).toEqual(readFileSync(manifest));
  });

  test('is never written to, and a crash brings back what was changed of it', () => {
    const machine = newMachine(program);
    const app = join(root, 'app');
    const real = () => [readdirSync(root, { recursive: true }), readFileSync(`${app}/data/seed`, 'utf8')];
    const before = real();
    machine.rename(`${app}/data`, `${app}/moved`);
    machine.appendFile(`${app}/moved/seed`, 'ling');
    machine.rm(`${app}/src`, { recursive: true });
    expect(machine.readdir(app)).toEqual(['moved', 'package.json']);
    expect(machine.readFile(`${app}/moved/seed`, 'utf8')).toBe('seedling');
    expect(real()).toEqual(before);
    machine.crash();
    expect(machine.readdir(app)).toEqual(['data', 'package.json', 'src']);
    expect(machine.readFile(`${app}/data/seed`, 'utf8')).toBe('seed');
  });
});

test('a crash frees the bytes of files that have no name left', () => {
  const machine = after((fs) => {
    fs.save('next', 'new');
    fs.rename('next', 'log');
    fs.sync('.');
  });
  expect(machine.crash()).toEqual({ log: 'new' });
  expect(machine.disk.tree.inodes.map(({ bytes }) => bytes.toString()).join('')).toBe('new');
});
