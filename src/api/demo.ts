import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, parse } from 'node:path';
import { demos } from '../../sims/demos';
import { isFileName, loadDefault } from '../load/load';
import { playground } from '../playground/page';
import { demoPage, INDEX_TITLE, indexPage } from '../report/html/demo-page';
import { titleOf } from '../report/html/document';
import type { Link, Links } from '../report/html/view';
import { type Demo, type DemoResult, tellDemo } from '../script/demo';
import { InputError, named } from '../support/input-error';
import { shellWord } from '../support/words';
import { Pool } from '../sweep/pool/pool';
import { type Io, prepareFolder, save } from './io';

/** A page of the set that tells no story. `links` is missing if the page is written alone. */
interface PlainPage {
  readonly name: string;
  readonly summary: string;
  html(links: Links | undefined): string;
}

/** In teaching order. */
const PAGES: readonly (Demo | PlainPage)[] = [...demos, playground];
const INDEX: Link = { name: 'All demos', href: 'index.html' };

export const DEMO_NAMES = PAGES.map(({ name }) => name).join(', ');

const fileOf = (name: string): string => `demo-${name}.html`;
const LINKS = PAGES.map((page): Link => ({ name: page.name, href: fileOf(page.name), hasLecture: 'tell' in page }));
const linksAt = (place: number): Links => ({ index: INDEX, previous: LINKS[place - 1], next: LINKS[place + 1] });

function tell(page: Demo | PlainPage, given: string, links?: Links): { telling: DemoResult; html(): string } {
  if ('tell' in page) {
    const telling = tellDemo(page);
    return { telling, html: () => demoPage(telling, `percolab demo ${shellWord(given)}`, links) };
  }
  const { name, summary } = page;
  const telling = { name, summary, parts: [], wentAsTold: true, conclusion: 'Open the page in a browser.' };
  return { telling, html: () => page.html(links) };
}

function outcomeOf({ name, wentAsTold, conclusion }: DemoResult) {
  return { verdict: wentAsTold ? 'pass' : 'fail', demo: name, message: conclusion } as const;
}

/** Whether the folder has the whole set, so that a page which is written again can keep its links. */
function hasSet(out: string): boolean {
  const index = join(out, INDEX.href);
  if (!LINKS.every(({ href }) => existsSync(join(out, href)))) return false;
  return (
    statSync(index, { throwIfNoEntry: false })?.isFile() === true &&
    titleOf(readFileSync(index, 'utf8')) === INDEX_TITLE
  );
}

/** The `demo` command. `given` is a name or a file. */
export function demo(given: string, io: Io) {
  const isFile = isFileName(given);
  const page = isFile ? loadDefault<Demo>('demo', given) : named('demo', given, PAGES);
  const links = !isFile && hasSet(io.out) ? linksAt(PAGES.indexOf(page)) : undefined;
  const { telling, html } = tell(page, isFile ? given : page.name, links);
  const report = save(io, join(io.out, fileOf(isFile ? parse(given).name : page.name)), html);
  return { document: { ...outcomeOf(telling), report }, telling };
}

function makePage(place: number) {
  const { telling, html } = tell(PAGES[place], PAGES[place].name, linksAt(place));
  return { outcome: outcomeOf(telling), html: html() };
}

/** @public A worker of the pool calls this. */
export const performer = () => makePage;

/** `demo` with no name: every page, and an index. */
export async function everyDemo(jobs: number, io: Io) {
  const trouble = io.writesFiles && prepareFolder(io.out);
  if (trouble) throw new InputError(trouble);
  const pool = new Pool<number, ReturnType<typeof makePage>>({
    jobs: Math.min(jobs, PAGES.length),
    module: __filename,
    here: { perform: makePage, milliseconds: 0 },
  });
  const written: (ReturnType<typeof outcomeOf> & { report: string | undefined })[] = [];
  // The later demos take longest, so they start first.
  const places = [...PAGES.keys()];
  const accept = ({ outcome, html }: ReturnType<typeof makePage>, place: number): boolean => {
    written.unshift({ ...outcome, report: save(io, join(io.out, LINKS[place].href), () => html, { required: true }) });
    io.progress(`${written.length} of ${PAGES.length} demos`, written.length / PAGES.length);
    return true;
  };
  await pool.work({ next: () => places.pop(), accept }).finally(() => pool.close());
  const index = (): string => indexPage(LINKS.map((link, place) => ({ ...link, summary: PAGES[place].summary })));
  // A sweep's page has the same name, and is set aside.
  const report = save(io, join(io.out, INDEX.href), index, { required: true, subjectOf: titleOf });
  const verdict = written.some((each) => each.verdict === 'fail') ? 'fail' : 'pass';
  return { verdict, demos: written, report } as const;
}
