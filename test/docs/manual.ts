import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Command } from 'commander';
import { marked } from 'marked';
import { BIN, ROOT } from '../cli';

const pagesIn = (folder) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name));

export const MANUAL = ['README.md', ...pagesIn('docs')];

/** The manual, and the pages that lie beside the models' code. */
export const PAGES = [...MANUAL, ...pagesIn('models')];

export const textOf = (page) => readFileSync(join(ROOT, page), 'utf8');

/** The Markdown tokens of one type, at any depth. */
export function tokensIn(text, type) {
  const found = [];
  marked.walkTokens(marked.lexer(text), (token) => void (token.type === type && found.push(token)));
  return found;
}

export function blocksOf(page) {
  return tokensIn(textOf(page), 'code').map(({ lang = '', text }) => {
    const [language, file] = lang.split(' ');
    return { language, file, text: `${text}\n` };
  });
}

/** What follows a second-level heading, up to the next. */
export function sectionOf(page, heading) {
  return (
    textOf(page)
      .split(/^## /m)
      .find((section) => heading.test(section.split('\n', 1)[0])) ?? ''
  );
}

/** One of percolab's commands, with its options declared. */
export function commandNamed(name) {
  const command = new Command(name).exitOverride();
  createRequire(BIN)(`./commands/${name}`).define(command);
  return command;
}
