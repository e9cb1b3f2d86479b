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

/** Files a page under the hash of its text, and extracts its links. */
const parse: Observer = {
  name: 'parse',
  watches: isPage,
  *run(store, { key: page, value: contents }) {
    const hash = contents === null ? null : hashOf(contents);
    const [oldHash = null] = yield* replace(store, `${page}:hash`, hash);
    if (oldHash !== hash && oldHash !== null) yield* setMembership(store, `dups:${oldHash}`, page, false);
    if (oldHash !== hash && hash !== null) yield* setMembership(store, `dups:${hash}`, page, true);
    yield* replace(store, `${page}:links`, setOf(linksOf(contents)));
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
  watches: (key) => key.endsWith(':links'),
  *run(store, { key, value, has }) {
    const page = key.slice(0, -':links'.length);
    const links = wordsOf(value);
    const inverted = yield* replace(store, `${page}:inverted`, setOf(links));
    for (const target of new Set([...inverted, ...links])) {
      if (links.includes(target) === inverted.includes(target) || !has(`${target}:inlinks`)) continue;
      yield* setMembership(store, `${target}:inlinks`, page, links.includes(target));
    }
  },
};

export const observers: readonly Observer[] = [parse, dedupe, cluster, invert];

export function cells(keys: readonly string[]): string[] {
  return [
    ...keys
      .filter(isPage)
      .flatMap((page) => ['hash', 'links', 'inverted', 'inlinks'].map((column) => `${page}:${column}`)),
    ...HASHES.flatMap((hash) => [`dups:${hash}`, `canonical:${hash}`]),
    ...TOPICS.map((topic) => `cluster:${topic}`),
  ];
}
