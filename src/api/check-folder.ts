import { mkdirSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, parse, resolve } from 'node:path';
import { STANDARD_INPUT } from '../history/jepsen/read';
import { hash } from '../load/hash';
import { type Io, save } from './io';

const WITNESS_LINK = /"witnesses\/([^"/\\]+\.edn)"/g;

/**
 * Where `check` puts its pages and witnesses. Different histories often share a name, so no file is ever replaced: the
 * results of the same history are removed first, and any name that is still in use gets a number.
 */
export class CheckFolder {
  /** Not to be removed or reused: the inputs, what this check has written, and what others' pages link to. */
  private readonly taken: Set<string>;

  constructor(
    private readonly io: Io,
    inputs: readonly string[],
  ) {
    this.taken = new Set(inputs.map(realPath));
  }

  /** A page that says FAIL must not outlive the failure. */
  removeEarlierResults(file: string, digest: string | undefined): void {
    const { out } = this.io;
    const stem = stemOf(file);
    const isPage = (name: string): boolean =>
      name.startsWith(stem) && /^\.check(\.\d+)?\.html$/.test(name.slice(stem.length));
    const witnesses = new Map(namesIn(join(out, 'witnesses')).map((name) => [encodeURIComponent(name), name]));
    const stale: string[] = [];
    for (const page of namesIn(out).filter(isPage)) {
      const html = attempt(() => readFileSync(join(out, page), 'utf8')) ?? '';
      const links = [...html.matchAll(WITNESS_LINK)].map(([, link]) => witnesses.get(link) ?? link);
      const paths = [join(out, page), ...links.map((name) => join(out, 'witnesses', name))];
      if (html.endsWith(markOf(file, digest))) stale.push(...paths);
      else for (const path of paths) this.taken.add(realPath(path));
    }
    for (const path of stale) if (!this.taken.has(realPath(path))) attempt(() => rmSync(path));
  }

  saveWitness(file: string, type: string, makeText: () => string): string | undefined {
    return this.saveNew(join(this.io.out, 'witnesses', `${stemOf(file)}.${type}`), 'edn', makeText);
  }

  savePage(file: string, digest: string | undefined, makePage: (path: string) => string): string | undefined {
    const stem = join(this.io.out, `${stemOf(file)}.check`);
    return this.saveNew(stem, 'html', (path) => makePage(path) + markOf(file, digest));
  }

  private saveNew(stem: string, extension: string, makeText: (path: string) => string): string | undefined {
    if (!this.io.writesFiles) return undefined;
    attempt(() => mkdirSync(dirname(stem), { recursive: true }));
    let path = `${stem}.${extension}`;
    for (let copy = 2; this.taken.has(realPath(path)) || !reserve(path); copy++) path = `${stem}.${copy}.${extension}`;
    this.taken.add(realPath(path));
    const saved = save(this.io, path, () => makeText(path));
    if (saved === undefined) attempt(() => rmSync(path));
    return saved;
  }
}

/** Creates the file, which keeps a check that runs at the same time off its name. False if it is there already. */
function reserve(path: string): boolean {
  try {
    writeFileSync(path, '', { flag: 'wx' });
    return true;
  } catch (error) {
    // Saving will meet any other trouble again, and report it.
    return (error as NodeJS.ErrnoException).code !== 'EEXIST';
  }
}

/** Ends a page, to say which history it is of without giving away where that lies. */
function markOf(file: string, digest: string | undefined): string {
  return `<!-- history ${(digest ?? hash(realPath(file))).slice(0, 16)} -->\n`;
}

/** Follows links, since one such as Jepsen's `store/latest` leads to another history after each run. */
function realPath(path: string): string {
  return attempt(() => realpathSync(path)) ?? resolve(path);
}

function namesIn(folder: string): string[] {
  return attempt(() => readdirSync(folder || '.')) ?? [];
}

/** A verdict does not depend on tidying up, so a file that is missing or out of reach is no error here. */
function attempt<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === undefined) throw error;
    return undefined;
  }
}

function stemOf(file: string): string {
  const name = file === STANDARD_INPUT ? 'stdin' : parse(file).name;
  // The cut must not split a character.
  return name.slice(0, 60).replace(/\p{Cs}$/u, '');
}
