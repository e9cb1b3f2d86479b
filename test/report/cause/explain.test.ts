import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { megastore } from '../../../models/megastore';
import { percolator } from '../../../models/percolator';
import { defineVariant } from '../../../src/model/model';
import { withStore } from '../../../src/replay/inspect';
import { replay } from '../../../src/replay/replay';
import { describeEffect } from '../../../src/report/cause/effect';
import { changedParts } from '../../../src/report/cause/line-parts';
import { RunIndex } from '../../../src/report/cause/run-index';
import { showFailure, showRun } from '../../../src/report/failure';
import { describeConsequences } from '../../../src/report/story';
import { notationLine } from '../../../src/report/terminal';
import { setupOf } from '../../../src/script/scene';
import { script } from '../../../src/script/script';
import { amongBystanders, htmlOf, shrunk, viewOf } from '../failures';

const storyOf = (run) => stripVTControlCharacters(showFailure(withStore(run)));
/** The part that comes before the rest of the run, on one line. */
const causesOf = (run) => storyOf(run).split('The steps that led to it:')[1].split('\n\n')[0].replaceAll(/\s+/g, ' ');

function runOf(model, transactions, level = undefined, steps = []) {
  return replay(setupOf({ model, transactions, level }), steps);
}

/** What a reader has to see to name each bug. Nothing in src/ knows these. */
test.each([
  ['read-ignores-locks', /get of \w+ [^.]* Row \w+ keeps [^.]*lock[^.]*\. The bad read/],
  ['commit-skips-lock-check', /status-check[^.]* loses [^.]*lock.* commit of \w+ [^.]* Row \w+ gains write/],
  ['cleanup-leaves-primary-lock', /rolled back Row \w+ keeps [^.]*primary".*roll-back/],
  ['cleanup-after-unknown-commit', /commit of \w+ times out.*roll-back of \w+ [^.]* loses/],
  ['secondaries-locked-before-primary', /status-check of (\w+) [^.]* stays empty.*prewrite of \1/],
  ['any-primary-lock-means-undecided', /status-check[^.]*: rolled back.*roll-back of .*This removes what/],
  ['missing-primary-means-committed', /status-check[^.]*: committed at \d+ Row \w+ stays empty/],
  ['commit-ts-before-prewrite', /commit timestamp.*The bad read.*prewrite/],
  ['conflict-check-apart-from-lock', /conflict-check.*conflict-check.*prewrite.*prewrite/],
  ['deposed-oracle-keeps-serving', /failover.*The bad timestamp/],
  ['notification-written-after-commit-point', /commit point.*secondary-commit of \S+ (is lost|times out)|crashes/],
  ['max-ts-lost-on-leader-change', /crashes On \S+ "max_ts 5" is forgotten.*restarts/],
  ['gc-before-resolving-locks', /gc of .*This removes what.*check_txn_status[^.]*rolled back.*resolve_lock/],
  ['gc-drops-tombstone-first', /gc of [^.]* loses write "\d+: delete/],
  ['status-check-on-non-primary', /check_txn_status.*resolve_lock.*From this step on, records-agree is broken/],
  ['shadow-cell-not-reread', /put-shadow.*remove-entry.*look-up.*The cause.*get of a \(up to 0\)[^.]*\. The bad read/],
  [
    'acceptor-forgets-promise',
    /replica-2 handles T1's prepare.*restarts.*replica-2 handles T2's prepare.*handles T1's accept/,
  ],
  ['stale-force-lock-masks-commit', /commit of a .*duplicate acquire_pessimistic_lock of a.*The cause/],
  ['read-above-safe-time', /snapshot-read.*apply .* gains data.*snapshot-read/],
  ['observer-skips-ack', /removes the notify cell that W2.1 put in a:parsed/],
  ['current-read-skips-catch-up', /audit's get of a [^.]* Row a stays empty\. The bad read/],
  ['participant-decides-on-timeout', /decision wait expires.* loses lock.*This removes what/],
  // The step that the cause made go otherwise, and the step that wrote what the cause met.
  ['collapsed-primary-rollback', /The cause.*T2's prewrite of b [^!]*would have answered "write conflict"/],
  ['timestamp-cache-lost-on-lease-change', /`volatile.lowWater = 0`.*T1's write of a [^!]*"intent at 1005\+2"/],
  ['low-watermark-ignored', /T2's commit [^!]*low watermark 3.*The cause[^!]*finds `volatile.lowWatermark = 3`/],
  // A client's memory, and a record that a step passed over as it wrote another.
  ['gc-skips-locks-after-merge', /epoch not match It sets `cache.routes = .*The cause/],
  ['no-write-conflict-check', /T2's prewrite of a [^!]*Row a keeps [^.]*write "5: data @ 3"\. The cause/],
])('the few steps of %s show what went wrong', (bug, wrong) => {
  expect(causesOf(shrunk(bug))).toMatch(wrong);
});

test.each([
  ['refresh-skips-timestamp-cache', "T2 overwrote T1's write of 11 to key b, which it never saw (lost update)."],
  ['acceptor-forgets-promise', "T2 overwrote T1's write of 11 to key a, which it never saw (lost update)."],
  ['read-above-safe-time', 'T1 read key a as absent and then as 121, without writing it (non-repeatable read).'],
  ['deposed-oracle-keeps-serving', 'The oracle issued timestamp 4 twice.'],
  [
    'no-write-conflict-check',
    'T1 (3 to 5) and T2 (4 to 6) overlap and both wrote a, so one should have aborted. Yet both were reported committed.',
  ],
])('%s is headed in plain words', (bug, message) => {
  expect(shrunk(bug).violation.message).toBe(message);
});

test("a lost update's edges take the writes in the order of its headline", () => {
  const { edges } = shrunk('acceptor-forgets-promise').violation.anomaly;
  expect(edges.map(({ sentence }) => sentence).sort()).toEqual([
    expect.stringMatching(/^T1 wrote 11 to key a, and T2 overwrote it with 21 \(the audit began after T1/),
    'T2 read key a as absent, and T1 overwrote that with 11.',
  ]);
});

test("a lock that one transaction's step grants to another is that other's", () => {
  const index = new RunIndex(withStore(shrunk('read-locks-lost-on-leader-change')));
  const granted = index.cells.of('a').find(({ text }) => text === 'T13, to write');
  expect(index.entry(granted.addedAt).message.request).toMatchObject({ type: 'apply', owner: 'T12' });
  expect(index.authorOf(granted)).toBe('T13');
});

test('a timeout after which a proposer counts a majority is not called the commit point', () => {
  const run = script({ model: megastore, transactions: ['w a'] })
    .begin('T1')
    .proceed('T1', { before: 'accept' });
  run.call('T1', 'accept').call('T1', 'accept').timeout('T1', 'accept');
  expect(describeConsequences(run.recording().entries.at(-1))).toEqual(['T1 is past its commit point']);
});

test('a story explains the notation that it uses, and no other', () => {
  const notationOf = (text) => /Notation: (.*)\./.exec(stripVTControlCharacters(text))?.[1];
  expect(notationOf(showRun(runOf(percolator, ['w a', 's a..b'])))).toBe(
    'w writes a key; s a..b reads every key from a to b',
  );
  expect(notationOf(storyOf(shrunk('observer-skips-ack')))).toMatch(
    /W(\d)\.(\d) is transaction \2 of worker \1; a base rule is/,
  );
  expect(notationOf(notationLine('set a = 21#20001')[0])).toMatch(/^21#20001 is the value 21, with a tag/);
  for (const text of [
    "missing T1's write of 12, yet",
    'T1 begins',
    'prepare (T1: d = 110)',
    'reads a = 1, d = 14, and 2 more',
  ])
    expect(notationLine(text)).toEqual([]);
  expect(notationOf(notationLine('T1: w d, s user 1..user 9')[0])).toBe(
    'w writes a key; s user 1..user 9 reads every key from user 1 to user 9',
  );
});

test('a list of keys that is cut short says so, and keeps the key at fault', () => {
  const run = { ...runOf(percolator, ['w a, w b, w c, w d']), violation: { key: 'd' } };
  expect(showRun(run, 1)).toContain('Then the audit reads a = 11, d = 14, and 2 more.');
});

test('of two orders of writes, the one is told that ends with what the audit read', () => {
  const { edges } = shrunk('recovery-does-not-fence-missing-write').violation.anomaly;
  expect(edges.at(-1).sentence).toMatch(/^T2 wrote 22 to key a, and T1 overwrote it with 11 \(the other order/);
});

test('a step is told whose only effect is on a field that the model does not describe', () => {
  const rules = (base) => ({ readRow: (tablet, row, ts) => (row.memo ??= base.readRow(tablet, row, ts)) });
  const turns = [
    ['T1', 'get'],
    ['T2', 'prewrite', 'timestamp', 'commit'],
  ].flatMap(([by, ...requests]) => [
    { do: 'begin', by },
    ...['timestamp', ...requests].flatMap((request) =>
      ['deliver', 'reply'].map((action) => ({
        do: action,
        by,
        request,
        key: request === 'timestamp' ? undefined : 'a',
      })),
    ),
  ]);
  const run = runOf(defineVariant(percolator, { name: 'memo', summary: '', rules }), ['r a', 'w a'], undefined, turns);
  expect(causesOf(run)).toMatch(/T1's get of a [^!]*`row\(a\).memo = \{status: read.*T2's commit of a.*The bad read/);
});

test('a long column keeps the cells of the steps that are told, and says how many it leaves out', () => {
  const index = new RunIndex(withStore(runOf(percolator, ['w a', 'r a'])));
  const read = index.steps(({ step }) => step.by === 'audit' && step.do === 'deliver' && step.key === 'a').at(-1);
  const cells = [1, 2, 3, 4, 5].map((addedAt) => ({ key: 'a', column: 'write', text: `${addedAt}`, addedAt }));
  index.cells.heldAt = () => cells;
  expect(describeEffect(index, read, [2])).toBe('Row a keeps write "5" "4" "2" (and 2 more).');
  expect(describeEffect(index, read, [], true)).toBe('Row a keeps write "5" "4" "3" "2" "1".');
});

test("a list in a server's line is quoted whole", () => {
  expect(changedParts('term 1, map: a at 2, b at 4; size 1,000', 'term 1, map: a at 2, c at 5; size 1,001')).toEqual({
    before: 'map: a at 2, b at 4; size 1,000',
    after: 'map: a at 2, c at 5; size 1,001',
  });
});

test('in a long run they come first and name only the blamed, and the rest is folded', () => {
  const run = amongBystanders('commit-skips-lock-check', 50);
  const story = storyOf(run);
  expect(run.entries.length).toBeGreaterThan(200);
  expect(story.split('\n').length).toBeLessThan(40);
  expect(story).toMatch(/T2's status-check[^.]* loses .*This removes what T1 put/s);
  expect(story).toContain('folded');
  expect(new Set(story.match(/\bT\d+\b/g))).toEqual(new Set(['T1', 'T2']));
});

test('a run that is too long to search for its cause says so', () => {
  expect(storyOf(amongBystanders('commit-skips-lock-check', 6000))).toContain('Shrink it first');
});

test('a stuck run says who waits, who holds the key and why for ever, and shows its loop once', () => {
  const story = storyOf(shrunk('dead-primary-never-cleaned'));
  expect(story).toMatch(/A fresh client \(newcomer\) waits for a, which T1 has held since step \d+\./);
  expect(story).toMatch(/T1 never releases it, because its client crashed at step \d+/);
  expect(story).toMatch(/its get of a gets .*; its session-check gets "ended"; its status-check of a gets "undecided"/);
  expect(story.match(/handles newcomer's status-check/g)).toHaveLength(1);
  expect(story).toContain('and so on until the bound on progress');
});

test("a loop among the run's own steps is shown once, in the terminal and on the page", () => {
  const forgetful = defineVariant(percolator, {
    name: 'forgetful',
    summary: '',
    rules: () => ({ *commitSecondaries() {}, *applyFate() {} }),
  });
  const run = runOf(forgetful, ['w a, w b', 'r a, r a, r a, r b']);
  expect(run.entries.length).toBeGreaterThan(300);
  const story = storyOf(run);
  expect(story).toMatch(/T2 waits for b, which T1 has held.*\n.*because it reported committed/);
  expect(story.split('\n').length).toBeLessThan(70);
  const [{ steps, loop }] = viewOf(htmlOf(run)).runs;
  expect(steps.length - loop.first + 1).toBe(run.violation.loop.last - run.violation.loop.first + 1);
  expect(steps.length).toBeLessThan(70);
});

test('a model that throws is caught at the step that threw', () => {
  const rules = () => ({
    commitRow() {
      throw new Error('no');
    },
  });
  const run = runOf(defineVariant(percolator, { name: 'thrower', summary: '', rules }), ['w a']);
  expect(causesOf(run)).toMatch(/prewrite of a.*commit of a[^.]*The model fails in this step/);
});

test('a cycle that is itself the violation is told by its reads and commits', () => {
  const steps = ['T1', 'T2'].map((by) => ({ do: 'begin', by }));
  const run = runOf(percolator, ['r a, w b', 'r b, w a'], 'serializable', steps);
  expect(causesOf(run)).toMatch(/T1's get of a.*T2's get of b.*T1's commit point.*T2's commit point/);
});
