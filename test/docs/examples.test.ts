import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inProcess, percolab, ROOT, scratch } from '../cli';
import { isThorough } from '../effort';
import { linkPackages, node, project } from '../load/project';
import { blocksOf, commandNamed, PAGES } from './manual';

/** docs/architecture.md says what each kind of block means here. */

/** What a newcomer types first. The other pages' commands wait for a thorough run. */
const QUICK_PAGES = ['README.md', 'docs/tutorial.md'];
const VITEST = join(ROOT, 'node_modules/vitest/vitest.mjs');

/** The words of a command, as the shell expands them, up to any comment, pipe or redirection. */
function wordsOf(line, cwd) {
  const [command] = /^(?:'[^']*'|"[^"]*"|[^'"#|&;<>])*/.exec(line.replace(/^npx /, ''));
  return execFileSync('sh', ['-c', `printf '%s\\0' ${command}`], { cwd, encoding: 'utf8' })
    .split('\0')
    .slice(0, -1);
}

const unwrapped = (text) => text.replaceAll(/\\\n\s*/g, '');

function sessionOf(text) {
  return unwrapped(text)
    .split(/^\$ /m)
    .slice(1)
    .map((exchange) => {
      const [line, ...shown] = exchange.split('\n');
      return { line, shown: shown.join('\n'), status: Number(/# exits with (\d)/.exec(line)?.[1] ?? 0) };
    });
}

/** The first of the pieces between `…`s that the output lacks, taking them in order. Spacing does not count. */
function firstMissing(shown, output) {
  const tidy = (text) => text.replaceAll(/\s+/g, ' ').trim();
  let rest = tidy(output);
  return shown
    .split('…')
    .map(tidy)
    .find((piece) => {
      const index = rest.indexOf(piece);
      rest = rest.slice(index + piece.length);
      return index < 0;
    });
}

function execute([program, ...words], cwd) {
  if (program !== 'percolab') return node({ node: words, vitest: [VITEST, ...words] }[program], cwd);
  // The repository's own cases stand for those of a checkout.
  for (const word of words) {
    if (/^sims\/.*\.json$/.test(word) && existsSync(join(ROOT, word))) cpSync(join(ROOT, word), join(cwd, word));
  }
  // Results do not depend on the number of threads, and one is the cheapest.
  const args = commandNamed(words[0]).options.some(({ long }) => long === '--jobs') ? [...words, '--jobs', '1'] : words;
  const loadsCode = readdirSync(cwd).some((name) => /\.(ts|mjs|py)$/.test(name));
  return (loadsCode ? percolab : inProcess)(args, { cwd });
}

async function follow(page) {
  const cwd = linkPackages(project());
  for (const { language, file, text } of blocksOf(page)) {
    if (language === 'diff') {
      const [before, removed] = [readFileSync(join(cwd, file), 'utf8'), text.replaceAll(/^-/gm, '')];
      expect(before).toContain(removed);
      writeFileSync(join(cwd, file), before.replace(removed, ''));
    } else if (file) writeFileSync(join(cwd, file), text);
    for (const { line, shown, status } of language === 'console' ? runnable(text) : []) {
      const ended = await execute(wordsOf(line, cwd), cwd);
      const transcript = `$ ${line}\n${ended.stdout}${ended.stderr}`;
      expect(ended.status, transcript).toBe(status);
      expect(firstMissing(shown, ended.stdout), transcript).toBeUndefined();
    }
  }
}

/** A server that the manual names is the reader's, and not ours to connect to. */
const runnable = (text) => sessionOf(text).filter(({ line }) => !/--(db|queue)\b/.test(line));

const followed = PAGES.filter(
  (page) =>
    (isThorough || QUICK_PAGES.includes(page)) &&
    blocksOf(page).some(({ language, text }) => language === 'console' && runnable(text).length > 0),
);

test.each(followed)('%s works as written', { timeout: 400_000 }, follow);

test('the README and the tutorial have commands to follow', () => {
  expect(followed).toEqual(expect.arrayContaining(QUICK_PAGES));
});

test('every command in the manual parses', () => {
  const cwd = scratch();
  const lines = PAGES.flatMap(blocksOf)
    .filter(({ language }) => ['sh', 'console', 'yaml'].includes(language))
    .flatMap(({ language, text }) =>
      language === 'console' ? sessionOf(text).map(({ line }) => line) : unwrapped(text),
    )
    .flatMap((text) => text.replaceAll(/\$\{\{.*?\}\}/g, '1').match(/(?<=^|npx |\| )percolab .*/gm) ?? []);
  expect(lines.length).toBeGreaterThan(40);
  for (const line of lines) {
    const [, name, ...words] = wordsOf(line, cwd);
    expect(commandNamed(name).parseOptions(words).unknown, line).toEqual([]);
  }
});

test('shown output must appear, and in order', () => {
  expect(firstMissing('1 seed …\n  PASS', '1   seed ran\nPASS: all')).toBeUndefined();
  expect(firstMissing('PASS … 1 seed', '1 seed ran\nPASS: all')).toBe('1 seed');
  expect(firstMissing('1 seed\nPASS', '1 seed ran\nPASS: all')).toBe('1 seed PASS');
});
