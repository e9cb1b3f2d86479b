import { type RunHistory, showValue, type Value } from '../../../src/modelling';
import { cells } from './observers';
import { HASHES, hashOf, isPage, linksOf, setOf, TOPIC_OF_HASH } from './pages';

/** The whole index, computed from the pages alone. */
function rebuild(pages: readonly (readonly [page: string, contents: Value])[]): Map<string, string[]> {
  const index = new Map<string, string[]>();
  const emit = (key: string, word: string): void => {
    if (!index.has(key)) index.set(key, []);
    index.get(key)!.push(word);
  };
  for (const [page, contents] of pages) {
    emit(`${page}:filed`, hashOf(contents));
    emit(`dups:${hashOf(contents)}`, page);
    for (const target of linksOf(contents)) {
      emit(`${page}:inverted`, target);
      emit(`${target}:inlinks`, page);
    }
  }
  for (const hash of HASHES) {
    const canonical = index.get(`dups:${hash}`)?.sort()[0];
    if (canonical === undefined) continue;
    emit(`canonical:${hash}`, canonical);
    emit(`cluster:${TOPIC_OF_HASH[hash]}`, canonical);
  }
  return index;
}

export function checkAgainstBatch({ transactions }: RunHistory): string | undefined {
  const audited = new Map(transactions.at(-1)!.accesses.map(({ key, value }) => [key, value]));
  const rebuilt = rebuild(
    [...audited].filter((entry): entry is [string, Value] => isPage(entry[0]) && entry[1] !== null),
  );
  // A parsed page is only a stage on the way to the cells that are compared.
  for (const key of cells([...audited.keys()]).filter((cell) => !cell.endsWith(':parsed'))) {
    const [found, expected] = [audited.get(key) ?? null, setOf(rebuilt.get(key) ?? [])];
    if (found === expected) continue;
    return `The observers left ${key} holding ${showValue(found)}, but a rebuild from the pages gives ${showValue(expected)}.`;
  }
  return undefined;
}
