import assert from 'node:assert/strict';
import { describe, expect, test } from 'vitest';
import { catalogue } from '../../../models';
import { blockedCoordinator } from '../../../sims/demos/blocked-coordinator';
import { showValue } from '../../../src/history/run';
import { demoPage } from '../../../src/report/html/demo-page';
import { transactionName } from '../../../src/run/client';
import { tellDemo } from '../../../src/script/demo';
import { sampled } from '../../effort';
import { htmlOf, shrunk, unshrunk, viewOf } from '../failures';

// The page may not go by the names of messages. These tests do, and so are a second opinion.
const READS = ['get', 'read', 'snapshot-read', 'scan', 'batch_get', 'acquire_pessimistic_lock'];

const noticesOf = (entry, type) => entry.notices.filter((notice) => notice.type === type);

// A long run has thousands of links, and `assert` is many times quicker than `expect`.
function checkRead(entries, name, access, step, noticed) {
  // A request that was left waiting is answered in somebody else's step.
  const isHeld = ({ step: { by, do: action, copy }, message }) =>
    by === name && !copy && action === 'deliver' && message.reply === undefined && message.request.key === access.key;
  const own = entries[step - 1];
  const { step: taken, message } = own.step.by === name ? own : (entries.slice(0, step).findLast(isHeld) ?? own);
  const { request } = message;
  const claim = `${name}'s read of ${access.key} at step ${step}`;
  assert(step < noticed, claim);
  if (own.message?.request.type === 'replicate') return;
  assert(taken.do === 'deliver' && taken.by === name && READS.includes(request.type), claim);
  const keys = request.keys ?? [request.key];
  assert(request.to ? request.key <= access.key && access.key <= request.to : keys.includes(access.key), claim);
  const answer = entries
    .slice(step, noticed)
    .find((each) => each.step.do === 'reply' && each.message.id === message.id);
  const said = JSON.stringify(answer.message.reply);
  assert(!/locked/i.test(said) && (access.value === null || said.includes(`"tag":${access.tag}`)), claim);
}

function checkTransactions(run, view, entries, at) {
  const noticed = new Map(
    entries.flatMap((entry, index) => noticesOf(entry, 'access').map(({ access }) => [access, index + 1])),
  );
  for (const { name, begin, end, outcome, commitPoints, accesses } of view.transactions) {
    const noticeAt = (step, type) => noticesOf(at(step), type).find(({ transaction }) => transaction === name);
    assert.equal(entries.findIndex(({ step }) => step.by === name) + 1, begin);
    if (outcome === 'crashed') assert.deepEqual(at(end).step, { do: 'crash', node: name });
    else if (outcome !== 'unfinished') assert.equal(noticeAt(end, 'outcome').outcome, outcome);
    for (const step of commitPoints) assert(noticeAt(step, 'commit-point'));
    const record = run.history.transactions.find(({ id }) => transactionName(id) === name);
    for (const [index, { text, step }] of accesses.entries()) {
      const access = record.accesses[index];
      assert(text.includes(access.key) && (access.value === null || text.endsWith(showValue(access.value))), text);
      if (step !== noticed.get(access)) {
        assert.equal(access.kind, 'read');
        checkRead(entries, name, access, step, noticed.get(access));
      } else if (access.kind === 'read') {
        // Only what the client has met before can come from its own memory.
        assert(
          record.accesses.slice(0, index).some(({ key }) => key === access.key),
          `${name}: ${text}`,
        );
      }
    }
  }
}

function checkCycle(view, at) {
  for (const { from, to, kind, key, step, endedAt } of view.finding.cycle?.edges ?? []) {
    const of = (name) => view.transactions.find((transaction) => transaction.name === name);
    if (kind === 'wr' || kind === 'rw') {
      const reads = of(kind === 'wr' ? to : from).accesses.filter(({ text }) => text.startsWith(`read ${key} `));
      expect(reads.map((read) => read.step)).toContain(step);
    } else if (kind === 'ww') {
      expect(of(to).commitPoints.includes(step) || at(step).step.by === to).toBe(true);
    } else {
      expect([endedAt, step]).toEqual([of(from).end, of(to).begin]);
      expect(endedAt).toBeLessThan(step);
    }
  }
}

function checkCauses({ finding, steps }) {
  const changed = (step, way) => steps[step - 1].changes?.flatMap((change) => change[way]) ?? [];
  expect(finding.causes.length).toBeGreaterThan(1);
  expect(finding.causes.map(({ step }) => step)).toContain(finding.step);
  for (const { step, effect, note } of finding.causes) {
    expect(steps[step - 1]).toBeDefined();
    for (const [, verb, text] of effect.matchAll(/(gains|loses) \w+ "(.*?)"/g)) {
      expect(changed(step, verb === 'gains' ? 'added' : 'removed')).toContain(text);
    }
    for (const [, earlier] of note.matchAll(/removes .*? at step (\d+)/g)) {
      expect(changed(Number(earlier), 'added').some((text) => changed(step, 'removed').includes(text))).toBe(true);
    }
    for (const [, later] of note.matchAll(/request of step (\d+)/g)) {
      // A node's message to itself is drawn without a flight.
      const { sentAt, from, to } = steps[later - 1];
      expect(from === to ? Number(later) : sentAt).toBeGreaterThanOrEqual(step);
    }
  }
}

const BUGS = catalogue.flatMap(({ bugs }) => bugs.map(({ name }) => name));
/** A run with more steps may be too long to be searched for a cause. */
const LONG = 1_000;

describe.each(BUGS)('%s', (bug) => {
  const kinds = Object.entries(sampled(BUGS, 4).includes(bug) ? { shrunk, unshrunk } : { shrunk });
  test.each(kinds)('%s: the page opens at the blamed, and each link leads to what it says', (_, make) => {
    const run = make(bug);
    const [view] = viewOf(htmlOf(run)).runs;
    const entries = [...run.entries, ...run.auditEntries];
    const at = (step) => entries[step - 1];
    const { violation } = run;
    expect(view.lastOwnStep).toBeLessThanOrEqual(run.entries.length);
    if (!view.loop) expect(view.lastOwnStep).toBe(run.entries.length);

    // What a server does for a transaction is traced back to the transaction's request.
    const serves = (step) => {
      const { step: taken, message } = at(step);
      if (!message || view.transactions.some(({ name }) => name === taken.by)) return taken.by;
      const sender = entries.findLastIndex(({ sent }, index) => index < step && sent.includes(message.id));
      return sender < 0 ? taken.by : serves(sender + 1);
    };
    const opening = view.finding.step;
    const blamed = violation.transactions.map(transactionName);
    const { lead, waits } = view.finding;
    const markedAs = (text) => view.steps.findIndex(({ marks }) => marks?.some((mark) => mark.text === text)) + 1;
    const isTooLong = entries.length > LONG && !markedAs('the cause');
    expect(lead.sentence).toContain(isTooLong ? 'Shrink it first' : `At step ${markedAs('the cause')}, `);
    if (violation.property === 'progress') {
      expect(opening === lead.step || opening >= view.loop.first).toBe(true);
      expect(waits[0]).toMatch(/waits for|never gets past/);
    } else if (blamed.length > 0) {
      expect(blamed).toContain(serves(opening));
    } else {
      expect(opening).toBe(lead.step);
    }
    const { regression } = run.history;
    if (regression) expect(noticesOf(at(markedAs('bad timestamp')), 'issued')[0].first).toBe(regression.issued);
    const inCycle = view.finding.cycle?.edges.map(({ from }) => from);
    if (inCycle) expect(inCycle.some((name) => blamed.includes(name))).toBe(true);

    checkTransactions(run, view, entries, at);
    checkCycle(view, at);
    checkCauses(view);
  });
});

test('a demo links a read to the read and a scene to its end, and a dead client stays dead', () => {
  const told = tellDemo(blockedCoordinator);
  const [, percolator] = viewOf(demoPage(told, 'percolab demo')).runs;
  const sentences = percolator.steps.map(({ sentence }) => sentence);
  const reads = percolator.transactions[1].accesses;
  expect(reads).toHaveLength(9);
  for (const { text, step } of reads)
    expect(sentences[step - 1]).toContain(`T2's get of ${text.split(' ')[1]} (at 5): 100`);
  const ended = sentences.findIndex((sentence) => sentence.includes('session lease'));
  expect(sentences.slice(ended).filter((sentence) => /handles .*session-check/.test(sentence))).toEqual(
    Array(9).fill(expect.stringMatching(/: ended\.$/)),
  );
  // The script's own expectations are of the state at the end of each section.
  const ends = told.parts[1].sections.map(({ start, entries }) => start + entries.length);
  expect(percolator.captions.map(({ last }) => last)).toEqual(ends);
  expect(sentences[ends[4] - 1]).toMatch(/T2's status-check of a.*rolled back/);
});

test('a caption without steps joins the scene before it, and takes no step from that scene', () => {
  const tell = (stage) => {
    const run = stage.script({ model: catalogue[0].model, transactions: ['w a'] });
    run.say('At rest.').say('It starts.').begin('T1').call('T1', 'timestamp').say('So it has.');
    return run.say('It locks.').call('T1', 'prewrite');
  };
  const [{ captions }] = viewOf(demoPage(tellDemo({ name: 'd', summary: '', tell }), 'percolab demo')).runs;
  expect(captions).toEqual([
    { step: 0, last: 0, text: 'At rest.' },
    { step: 1, last: 3, text: 'It starts. So it has.' },
    { step: 4, last: expect.any(Number), text: 'It locks.' },
  ]);
});
