import { expect, test } from 'vitest';
import { linePlot } from '../../src/report/plot';
import { elementsOf } from '../xml';

const plot = (series, y = {}) =>
  elementsOf(linePlot({ title: 'Work', x: { label: 'pages' }, y: { label: 'steps', ...y }, series }));
const textsOf = (elements) => elements.filter(({ name }) => name === 'text').map(({ text }) => text);
const linesOf = (elements) => elements.filter(({ attributes }) => attributes.d?.includes('L'));
const heightsOf = (line) => line.attributes.d.split('L').map((place) => Number(place.split(' ')[1]));
const seriesOf = (name, values) => ({ name, points: values.map((value, index) => [index, value]) });

test('equal ratios are equal distances on a log scale, and equal differences on a linear one', () => {
  const [a, b, c] = heightsOf(linesOf(plot([seriesOf('s', [1, 10, 100])], { log: true }))[0]);
  expect(a - b).toBeGreaterThan(0);
  expect(a - b).toBeCloseTo(b - c, 0);
  const [d, e, f] = heightsOf(linesOf(plot([seriesOf('s', [1, 10, 100])]))[0]);
  expect((e - f) / (d - e)).toBeCloseTo(10, 0);
});

test('axes are labelled, and series differ in more than colour', () => {
  const elements = plot([seriesOf('one', [1, 1000]), seriesOf('two', [2, 3]), seriesOf('three', [3, 4])], {
    log: true,
  });
  expect(textsOf(elements)).toEqual(expect.arrayContaining(['pages', 'steps (log scale)', '1,000', 'one', 'three']));
  expect(new Set(linesOf(elements).map(({ attributes }) => attributes['stroke-dasharray'])).size).toBe(3);
});

test('a long name is broken into lines that fit the plot', () => {
  const name = 'observers (projected over a day once they fall behind)';
  const texts = textsOf(plot([seriesOf(name, [1, 2]), seriesOf('next', [1, 2])]));
  expect(texts.slice(-3)).toEqual(['observers (projected over a day once they', 'fall behind)', 'next']);
});

test('names stay text', () => {
  const name = '</text><script>alert("&amp;")</script>';
  const elements = plot([seriesOf(name, [1, 2])], { label: name });
  expect(textsOf(elements).filter((text) => text === name)).toHaveLength(2);
  expect(elements.map((each) => each.name)).not.toContain('script');
});

test.each([[[]], [[5]], [[0, 0]], [[Number.NaN, -1, Number.POSITIVE_INFINITY]]])(
  'the values %j can be drawn',
  (values) => {
    for (const log of [false, true]) {
      expect(JSON.stringify(plot([seriesOf('s', values)], { log }))).not.toMatch(/NaN|Infinity|∞/);
    }
  },
);
