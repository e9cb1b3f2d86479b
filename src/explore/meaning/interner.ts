import { canonical, copy } from '../../kernel/data';
import { HashedItems, mixed, sameItems } from '../search/pair-map';
import { KeyWriter } from './key-writer';

const NOTHING: readonly never[] = [];

/** Gives each distinct thing one object and one small number. */
export class Interner<Item> {
  readonly items: Item[] = [];
  private readonly byKey = new Map<string, Item>();

  intern(key: string, make: (id: number) => Item): Item {
    let item = this.byKey.get(key);
    if (item === undefined) {
      item = make(this.items.length);
      this.items.push(item);
      this.byKey.set(key, item);
    }
    return item;
  }
}

/** Interned plain data. Model code only ever gets copies of it. */
export interface Datum<Data = unknown> {
  readonly id: number;
  readonly text: string;
  readonly data: Data;
  /** For the replies of a fan-out. */
  readonly items?: readonly Datum[];
}

/** Few lists are ever shown as text. */
class List implements Datum {
  constructor(
    readonly id: number,
    readonly items: readonly Datum[],
  ) {}

  get data(): unknown {
    return this.items.map((item) => item.data);
  }

  get text(): string {
    return canonical(this.data);
  }
}

class Plain implements Datum {
  private knownText: string | undefined = undefined;

  constructor(
    readonly id: number,
    readonly data: unknown,
  ) {}

  get text(): string {
    this.knownText ??= canonical(this.data);
    return this.knownText;
  }
}

export class DataPool {
  readonly keys = new KeyWriter();
  private readonly known = new Map<string, Datum>();
  private readonly lists = new HashedItems<List>();
  /** By id. */
  readonly items: Datum[] = [];

  of<Data>(data: Data): Datum<Data> {
    const key = this.keys.keyOf(data);
    let datum = this.known.get(key);
    if (datum === undefined) {
      datum = this.add(new Plain(this.items.length, copy(data)));
      this.known.set(key, datum);
    }
    return datum as Datum<Data>;
  }

  list(items: readonly Datum[]): Datum {
    const hash = hashOf(items);
    for (let nth = 0; ; nth++) {
      const list =
        this.lists.find(hash, nth) ?? this.lists.add(hash, nth, this.add(new List(this.items.length, items.slice())));
      if (sameItems(list.items, items)) return list;
    }
  }

  private add<Item extends Datum>(item: Item): Item {
    this.items.push(item);
    return item;
  }
}

export function hashOf(items: readonly { readonly id: number }[], seed = 0): number {
  let hash = seed;
  for (let at = 0; at < items.length; at++) hash = mixed(hash, items[at].id);
  return hash;
}

/** An array that has grown keeps room for a dozen more items. Millions are cached, so a copy halves the memory. */
export function trimmed<Item>(items: readonly Item[]): readonly Item[] {
  return items.length === 0 ? NOTHING : items.slice();
}
