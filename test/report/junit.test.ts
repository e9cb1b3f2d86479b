import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatJunit } from '../../src/report/junit';
import { elementsOf } from '../xml';

test('a failure and an inconclusive result are both counted against the suite', () => {
  const results = ['pass', 'fail', 'fail', 'inconclusive'].map((verdict) => ({ name: verdict, verdict }));
  const elements = elementsOf(formatJunit('suite', results));
  expect(elements[1].attributes).toMatchObject({ tests: '4', failures: '2', errors: '1', skipped: '0' });
  expect(
    elements
      .slice(2)
      .map(({ name }) => name)
      .join(' '),
  ).toBe('testcase testcase failure testcase failure testcase error');
});

test('any text comes back from a parser as it went in', () => {
  const piece = fc.constantFrom('<', '>', '&', '&amp;', '"', "'", ']]>', '<!--', '\r\n', '\t', 'é', '😀', ' ', 'a');
  const roundTrip = (text) => {
    const [, , testCase, failure] = elementsOf(
      formatJunit('s', [{ name: text, verdict: 'fail', message: text, details: text }]),
    );
    expect([testCase.attributes.name, failure.attributes.message, failure.text]).toEqual([text, text, text]);
  };
  fc.assert(fc.property(fc.string({ unit: piece }), roundTrip), { seed: 1 });
});

test('colours are removed, and characters that XML cannot hold are replaced', () => {
  const details = '\x1b[31mred\x1b[39m \0 \ud800 \uffff';
  const failure = elementsOf(formatJunit('s', [{ name: '\x07', verdict: 'fail', details }])).at(-1);
  expect(failure.text).toBe('red \ufffd \ufffd \ufffd');
});
