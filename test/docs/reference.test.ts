import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { catalogue } from '../../models';
import * as api from '../../src/index';
import { inProcess, ROOT } from '../cli';
import { commandNamed, MANUAL, PAGES, sectionOf, textOf, tokensIn } from './manual';

/** The options with which the items of a section's lists begin. */
function flagsListedIn(heading) {
  return tokensIn(sectionOf('docs/cli.md', heading), 'list_item').flatMap(
    ({ text }) => /^(`--[^`]*`(, )?)*/.exec(text)[0].match(/--[a-z][a-z-]*/g) ?? [],
  );
}

test('the manual has at most 28,000 words, counted as `wc -w` does', () => {
  expect(MANUAL.flatMap((page) => textOf(page).match(/\S+/g)).length).toBeLessThanOrEqual(28_000);
});

test('cli.md has every command and option, and no others', async () => {
  const names = [...(await inProcess(['--help'])).stdout.matchAll(/^ {2}(?!help)([a-z]+) /gm)].map(([, name]) => name);
  const headings = textOf('docs/cli.md').match(/(?<=^## )[a-z]+/gm);
  expect(headings.toSorted()).toEqual(names.toSorted());
  const flagsOf = (name) => commandNamed(name).options.map(({ long }) => long);
  const shared = flagsListedIn(/^Shared options$/);
  expect(names.flatMap(flagsOf)).toEqual(expect.arrayContaining(shared));
  for (const name of names) {
    const flags = flagsOf(name);
    const own = flagsListedIn(new RegExp(`^${name}\\b`));
    expect([...shared, ...own], name).toEqual(expect.arrayContaining(flags));
    expect(flags, name).toEqual(expect.arrayContaining(own));
  }
});

test('api.md names every export', () => {
  const manual = textOf('docs/api.md');
  expect(Object.keys(api)).toContain('sweep');
  expect(Object.keys(api).filter((name) => !new RegExp(`\`${name}\\b`).test(manual))).toEqual([]);
});

function rulesListedIn(page) {
  return tokensIn(sectionOf(page, /^Rules$/), 'table').flatMap(({ header, rows }) => {
    const column = header.findIndex(({ text }) => /^Rules?$/.test(text));
    return rows.flatMap((row) => row[column]?.text.match(/\w+/g) ?? []);
  });
}

test.each(catalogue.map(({ model }) => [model.name, model]))(
  'the page of %s lists exactly its rules',
  (name, model) => {
    const pages = PAGES.filter((page) => page === `docs/${name}.md` || page.startsWith(`models/${name}/`));
    expect(pages.flatMap(rulesListedIn).sort()).toEqual(Object.keys(model.rules).sort());
  },
);

test('simulation.md has every kind of fault', () => {
  const section = sectionOf('docs/simulation.md', /^Faults$/);
  expect(api.FAULT_KINDS.filter((kind) => !section.includes(`\`${kind}\``))).toEqual([]);
});

test('architecture.md gives every folder a layer', () => {
  const section = sectionOf('docs/architecture.md', /^Layers$/);
  const folders = readdirSync(join(ROOT, 'src')).filter((name) => !name.includes('.'));
  expect(folders.filter((folder) => !section.includes(`\`src/${folder}/\``))).toEqual([]);
});
