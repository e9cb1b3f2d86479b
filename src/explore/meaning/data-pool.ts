import { canonical, copy } from '../../kernel/data';
import { cached, hashOf, Interner, sameItems } from '../search/interning';
import { KeyWriter } from './key-writer';

/** Interned plain data. Model code only ever gets copies of it. */
export class Datum<Data = unknown> {
  private knownText: string | undefined = undefined;

  constructor(
    readonly id: number,
    readonly data: Data,
    /** Set for the replies of a fan-out. */
    readonly items?: readonly Datum[],
  ) {}

  get text(): string {
    this.knownText ??= canonical(this.data);
    return this.knownText;
  }
}

export class DataPool {
  readonly keys = new KeyWriter();
  /** By id. */
  readonly items: Datum[] = [];
  private readonly byKey = new Map<string, Datum>();
  private readonly lists = new Interner<Datum>();

  of<Data>(data: Data): Datum<Data> {
    return cached(this.byKey, this.keys.keyOf(data), () => this.add(copy(data))) as Datum<Data>;
  }

  list(items: readonly Datum[]): Datum {
    const dataOf = ({ data }: Datum): unknown => data;
    const make = (): Datum => this.add(items.map(dataOf), items.slice());
    return this.lists.intern(hashOf(items), (list) => sameItems(list.items!, items), make);
  }

  private add(data: unknown, items?: readonly Datum[]): Datum {
    const datum = new Datum(this.items.length, data, items);
    this.items.push(datum);
    return datum;
  }
}
