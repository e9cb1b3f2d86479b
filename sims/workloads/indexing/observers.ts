import type { Observer } from '../../../models/percolator/observers';
import type { Process, Store } from '../../../src/modelling';
import { HASHES, hashOf, isPage, linksOf, setOf, TOPIC_OF_HASH, TOPICS, wordsOf } from './pages';

function put(store: Store, key: string, value: string | null): Process<void> {
  return value === null ? store.delete(key) : store.write(key, value);
}

/** Writes only what differs, so that no observer is woken for nothing. Gives the words that were there. */
function* replace(store: Store, key: string, value: string | null): Process<string[]> {
  const old = yield* store.read(key);
  if (old !== value) yield* put(store, key, value);
  return wordsOf(old);
}

function* setMembership(store: Store, key: string, member: string, belongs: boolean): Process<void> {
  const others = wordsOf(yield* store.read(key)).filter((word) => word !== member);
  yield* put(store, key, setOf(belongs ? [...others, member] : others));
}

const isParsed = (key: string): boolean => key.endsWith(':parsed');
const pageOf = (key: string): string => key.slice(0, key.indexOf(':'));

/** Reduces a page to the hash of its text, followed by its links. */
const parse: Observer = {
  name: 'parse',
  watches: isPage,
  run: (store, { key: page, value: contents }) =>
    put(store, `${page}:parsed`, contents === null ? null : [hashOf(contents), ...linksOf(contents)].join(' ')),
};

/** Files a page under its hash, in the table of duplicates. */
const file: Observer = {
  name: 'file',
  watches: isParsed,
  *run(store, { key, value }) {
    const page = pageOf(key);
    const [hash = null] = wordsOf(value);
    const [oldHash = null] = yield* replace(store, `${page}:filed`, hash);
    if (oldHash === hash) return;
    if (oldHash !== null) yield* setMembership(store, `dups:${oldHash}`, page, false);
    if (hash !== null) yield* setMembership(store, `dups:${hash}`, page, true);
  },
};

/** Elects the first of the duplicates, so that the result does not depend on the order of the crawl. */
const dedupe: Observer = {
  name: 'dedupe',
  watches: (key) => HASHES.some((hash) => key === `dups:${hash}`),
  *run(store, { key, value: duplicates, notify }) {
    const hash = key.slice('dups:'.length);
    const [canonical = null] = wordsOf(duplicates);
    const [former = null] = yield* replace(store, `canonical:${hash}`, canonical);
    // Many hashes share a cluster. Writing it from here would make their runs conflict.
    if (former !== canonical) notify(`cluster:${TOPIC_OF_HASH[hash]}`);
  },
};

/** Gathers a topic's canonical pages. */
const cluster: Observer = {
  name: 'cluster',
  weak: true,
  watches: (key) => TOPICS.some((topic) => key === `cluster:${topic}`),
  *run(store, { key }) {
    const members: string[] = [];
    for (const hash of HASHES) {
      if (key === `cluster:${TOPIC_OF_HASH[hash]}`) members.push(...wordsOf(yield* store.read(`canonical:${hash}`)));
    }
    // Written even if unchanged: with no ack, only this conflict keeps a slower, older run from landing afterwards.
    yield* put(store, key, setOf(members));
  },
};

/** Tells each page who links to it. */
const invert: Observer = {
  name: 'invert',
  watches: isParsed,
  *run(store, { key, value, has }) {
    const page = pageOf(key);
    const links = linksOf(value);
    const inverted = yield* replace(store, `${page}:inverted`, setOf(links));
    for (const target of new Set([...inverted, ...links])) {
      if (links.includes(target) === inverted.includes(target) || !has(`${target}:inlinks`)) continue;
      yield* setMembership(store, `${target}:inlinks`, page, links.includes(target));
    }
  },
};

export const observers: readonly Observer[] = [parse, file, invert, dedupe, cluster];

export function cells(keys: readonly string[]): string[] {
  return [
    ...keys
      .filter(isPage)
      .flatMap((page) => ['parsed', 'filed', 'inverted', 'inlinks'].map((column) => `${page}:${column}`)),
    ...HASHES.flatMap((hash) => [`dups:${hash}`, `canonical:${hash}`]),
    ...TOPICS.map((topic) => `cluster:${topic}`),
  ];
}
