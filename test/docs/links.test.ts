import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Slugger from 'github-slugger';
import { expect, test } from 'vitest';
import { ROOT } from '../cli';
import { MANUAL, PAGES, textOf, tokensIn } from './manual';

const LINKING = [...PAGES, 'CHANGELOG.md'];

const anchors = new Map(
  LINKING.map((page) => {
    const slugger = new Slugger();
    return [page, tokensIn(textOf(page), 'heading').map(({ text }) => slugger.slug(text))];
  }),
);

function linksOf(page) {
  return ['link', 'image']
    .flatMap((type) => tokensIn(textOf(page), type))
    .filter(({ href }) => !/^\w+:/.test(href))
    .map(({ href }) => href.split('#'))
    .map(([path, anchor]) => ({ target: path ? join(dirname(page), path) : page, anchor }));
}

test.each(LINKING)('the links and source files in %s exist', (page) => {
  const files = tokensIn(textOf(page), 'codespan')
    .filter(({ text }) => /^(src|models|sims|test|bench|templates)\/[a-z\d./-]*$/.test(text))
    .map(({ text }) => ({ target: text, anchor: undefined }));
  const broken = [...linksOf(page), ...files].filter(({ target, anchor }) =>
    anchor ? !anchors.get(target)?.includes(anchor) : !existsSync(join(ROOT, target)),
  );
  expect(broken).toEqual([]);
});

test('the README links to every page of the manual', () => {
  expect(['README.md', ...linksOf('README.md').map(({ target }) => target)]).toEqual(expect.arrayContaining(MANUAL));
});

test("the manual links to every model's page", () => {
  const linked = MANUAL.flatMap(linksOf).map(({ target }) => target);
  expect(PAGES.filter((page) => !MANUAL.includes(page) && !linked.includes(page))).toEqual([]);
});
