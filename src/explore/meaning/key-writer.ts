import { notPlain } from '../../kernel/data';

const [ARRAY, OBJECT, END, REFERENCE, NEGATIVE_ZERO, FIRST_NUMBER] = [0, 1, 2, 3, 4, 5];
/** Whole numbers below this stand for themselves. */
const SMALL = 2 ** 20;
const LONGEST_TOKEN = 5;

/** The number to write in place of an object, or nothing if its contents are to be written. */
type ReferenceOf = (object: object) => number | undefined;

/**
 * Writes the keys by which plain data is interned. Two are equal exactly when the data's `canonical` texts are, but a
 * key has about one byte for each field and value, and is several times as quick to make.
 */
export class KeyWriter {
  private bytes = Buffer.allocUnsafe(1 << 12);
  private length = 0;
  private referenceOf: ReferenceOf | undefined = undefined;
  /** Names of fields, and primitives other than small numbers. */
  private readonly atoms = new Map<unknown, number>();

  keyOf(data: unknown): string {
    return this.begin(undefined).add(data).end();
  }

  begin(referenceOf: ReferenceOf | undefined): this {
    this.length = 0;
    this.referenceOf = referenceOf;
    return this;
  }

  add(data: unknown): this {
    if (typeof data === 'object' && data !== null) this.addObject(data);
    else if (typeof data !== 'number' || data >>> 0 !== data || data >= SMALL) this.addAtom(data);
    else this.put(Object.is(data, -0) ? NEGATIVE_ZERO : FIRST_NUMBER + 2 * data);
    return this;
  }

  end(): string {
    return this.bytes.toString('latin1', 0, this.length);
  }

  private addObject(data: object): void {
    const reference = this.referenceOf?.(data);
    if (reference !== undefined) {
      this.put(REFERENCE);
      this.add(reference);
    } else if (Array.isArray(data)) {
      this.put(ARRAY);
      for (let index = 0; index < data.length; index++) this.add(data[index]);
    } else {
      if (data.constructor !== Object) throw notPlain(data);
      this.put(OBJECT);
      for (const field in data) {
        this.addAtom(field);
        this.add((data as Record<string, unknown>)[field]);
      }
    }
    this.put(END);
  }

  private addAtom(atom: unknown): void {
    let number = this.atoms.get(atom);
    if (number === undefined) {
      if (typeof atom === 'function' || typeof atom === 'symbol') throw notPlain(Object(atom));
      number = this.atoms.size;
      this.atoms.set(atom, number);
    }
    this.put(FIRST_NUMBER + 2 * number + 1);
  }

  /** Seven bits to a byte. The eighth says that more follow. */
  private put(token: number): void {
    if (this.length + LONGEST_TOKEN > this.bytes.length) this.bytes = Buffer.concat([this.bytes, this.bytes]);
    let rest = token;
    for (; rest >= 0x80; rest >>= 7) this.bytes[this.length++] = rest | 0x80;
    this.bytes[this.length++] = rest;
  }
}
