import { HistoryError } from './error';
import { canonicalCharacter, canonicalNumber, canonicalTagged } from './spellings';

export const MAX_DEPTH = 500;

/** A keyword, a symbol, a character, a boolean, or a number that is not a safe integer. */
export class Token {
  /** A keyword's name, without the colon. */
  readonly name: string | undefined;

  constructor(
    readonly kind: 'keyword' | 'symbol' | 'constant',
    readonly text: string,
  ) {
    // As a property key the name is interned, so comparing it is comparing pointers.
    this.name = kind === 'keyword' ? Object.keys({ [text.slice(1)]: 0 })[0] : undefined;
  }
}

/** A map (keys and values alternate), a set, or a tag and its one value. */
export class Compound {
  /** The text is kept, since checking a map for repeated keys would otherwise print a nested key once for each depth. */
  printed: string | undefined = undefined;

  constructor(
    readonly opener: '{' | '#{' | `#${string} `,
    readonly items: readonly Edn[],
  ) {}
}

/** Vectors and lists are arrays. */
export type Edn = null | number | string | Token | Compound | Edn[];

export function isMap(value: Edn): value is Compound {
  return value instanceof Compound && value.opener === '{';
}

const code = (character: string): number => character.charCodeAt(0);
const END = -1;
const LINE_FEED = code('\n');
const RETURN = code('\r');
const QUOTE = code('"');
const HASH = code('#');
const COLON = code(':');
const SEMICOLON = code(';');
const BACKSLASH = code('\\');
const UNDERSCORE = code('_');
const ZERO = code('0');
const OPEN_MAP = code('{');
const CLOSE_MAP = code('}');
const OPEN_VECTOR = code('[');
const CLOSE_VECTOR = code(']');
const OPEN_LIST = code('(');
const CLOSE_LIST = code(')');

const WORD = 0;
const SPACE = 1;
const DELIMITER = 2;
const CLASS_OF = new Uint8Array(256).fill(DELIMITER, 0, 32);
for (const character of ' ,\t\n\r\f') CLASS_OF[code(character)] = SPACE;
for (const character of '()[]{}";') CLASS_OF[code(character)] = DELIMITER;

const ESCAPES: Readonly<Record<string, string>> = { n: '\n', t: '\t', r: '\r', b: '\b', f: '\f' };
const CACHE_SIZE = 4096;
const EXACT_DIGITS = 15;

/** A word or a string, and where in the file it was decoded. */
type Decoded = { readonly start: number; readonly length: number; readonly value: Edn };

/**
 * Reads EDN, or JSON, which for this purpose is EDN with colons after keys and `null` for `nil`. No library will do:
 * a large history must be read an operation at a time, with line numbers and with integers above 2^53 kept apart.
 */
export class EdnParser {
  /** The line of the next byte, from 1. */
  line = 1;
  private at = 0;
  /** Keys and values of a map whose keys all differ. The next operation nearly always has the very same keys. */
  private checkedMap: readonly Edn[] = [];
  private readonly cache = new Array<Decoded | undefined>(CACHE_SIZE).fill(undefined);

  constructor(
    private readonly bytes: Buffer,
    private readonly fileName: string,
    readonly isJson: boolean,
  ) {}

  /** Calls `visit` with each value at the top of the file or, if that is a vector or a list, with each of its items. */
  forEachRecord(visit: (record: Edn, line: number) => void): void {
    const visitNext = (depth: number): void => {
      const { line } = this;
      visit(this.value(depth), line);
    };
    for (let next = this.peek(0); next !== END; next = this.peek(0)) {
      if (next !== OPEN_VECTOR && next !== OPEN_LIST) {
        visitNext(0);
        continue;
      }
      const { line } = this;
      this.at++;
      while (!this.closes(next === OPEN_VECTOR ? CLOSE_VECTOR : CLOSE_LIST, line, 1)) visitNext(1);
    }
  }

  fail(cause: string, line = this.line): never {
    throw new HistoryError(`${this.fileName}:${line}: ${cause}`);
  }

  /** Skips to the next byte that means something, and returns it. */
  private peek(depth: number): number {
    const { bytes } = this;
    for (let { at } = this; at < bytes.length; at++) {
      const byte = bytes[at];
      if (CLASS_OF[byte] === SPACE) {
        if (byte < 32 && this.endsLine(at)) this.line++;
      } else if (byte === SEMICOLON) {
        while (at + 1 < bytes.length && bytes[at + 1] !== LINE_FEED && bytes[at + 1] !== RETURN) at++;
      } else if (byte === HASH && bytes[at + 1] === UNDERSCORE) {
        this.at = at + 2;
        this.operand(depth + 1);
        at = this.at - 1;
      } else {
        this.at = at;
        return byte;
      }
    }
    this.at = bytes.length;
    return END;
  }

  private endsLine(at: number): boolean {
    return this.bytes[at] === LINE_FEED || (this.bytes[at] === RETURN && this.bytes[at + 1] !== LINE_FEED);
  }

  private closes(closer: number, openedOn: number, depth: number): boolean {
    const next = this.peek(depth);
    if (next === END) {
      const due = String.fromCharCode(closer);
      this.fail(`the file ends before the "${due}" that is due from this line; is it truncated?`, openedOn);
    }
    if (next === closer) this.at++;
    return next === closer;
  }

  /** The value that a tag or a discard applies to. */
  private operand(depth: number): Edn {
    this.checkDepth(depth);
    if (this.peek(depth) === END) this.fail('the file ends after a tag; is it truncated?');
    return this.value(depth);
  }

  private checkDepth(depth: number): void {
    if (depth > MAX_DEPTH) this.fail(`values are nested more than ${MAX_DEPTH} deep`);
  }

  /** Reads the value that starts at the current byte. */
  private value(depth: number): Edn {
    const byte = this.bytes[this.at];
    if (byte >= ZERO && byte <= ZERO + 9) return this.number();
    switch (byte) {
      case OPEN_VECTOR:
        return this.collection(CLOSE_VECTOR, depth + 1);
      case OPEN_LIST:
        return this.collection(CLOSE_LIST, depth + 1);
      case OPEN_MAP:
        return this.map(depth + 1);
      case QUOTE:
        return this.string();
      case HASH:
        return this.dispatch(depth + 1);
    }
    if (CLASS_OF[byte] !== WORD) this.fail(`unexpected ${JSON.stringify(String.fromCharCode(byte))}`);
    return this.word();
  }

  private collection(closer: number, depth: number): Edn[] {
    this.checkDepth(depth);
    const { line } = this;
    const items: Edn[] = [];
    this.at++;
    while (!this.closes(closer, line, depth)) items.push(this.value(depth));
    return items;
  }

  private map(depth: number): Compound {
    this.checkDepth(depth);
    const { line } = this;
    const items: Edn[] = [];
    this.at++;
    while (!this.closes(CLOSE_MAP, line, depth)) {
      const key = this.value(depth);
      if (this.isJson) {
        const next = this.peek(depth);
        if (next === COLON) this.at++;
        else if (next !== END) this.fail(`expected ":" after ${printEdn(key, 40)}`);
      }
      if (this.closes(CLOSE_MAP, line, depth)) this.fail('a map has a key with no value', line);
      items.push(key, this.value(depth));
    }
    let same = 0;
    while (same < items.length && items[same] === this.checkedMap[same]) same += 2;
    if (same < items.length) {
      this.refuseRepeats(items, 2, 'a map has the key', line);
      this.checkedMap = items;
    }
    return new Compound('{', items);
  }

  private refuseRepeats(items: readonly Edn[], stride: number, what: string, line: number): void {
    if (items.length <= stride) return;
    const seen = new Set<string>();
    for (let i = 0; i < items.length; i += stride) {
      if (seen.size === seen.add(print(items[i])).size) this.fail(`${what} ${printEdn(items[i], 40)} twice`, line);
    }
  }

  private dispatch(depth: number): Edn {
    const second = this.bytes[this.at + 1];
    if (second === OPEN_MAP) {
      const { line } = this;
      this.at++;
      const elements = this.collection(CLOSE_MAP, depth);
      this.refuseRepeats(elements, 1, 'a set has the element', line);
      return new Compound('#{', elements);
    }
    const tag = this.word() as Token;
    // ##Inf, and the #'var that Clojure prints, are whole values.
    if (second === HASH || second === code("'")) return tag;
    const operand = this.operand(depth);
    const value = typeof operand === 'string' ? canonicalTagged(tag.text, operand) : operand;
    return new Compound(`${tag.text as `#${string}`} `, [value]);
  }

  private number(): Edn {
    const { bytes } = this;
    let { at } = this;
    let value = 0;
    for (; at < bytes.length && bytes[at] >= ZERO && bytes[at] <= ZERO + 9; at++)
      value = 10 * value + (bytes[at] - ZERO);
    if (at - this.at > EXACT_DIGITS || (at < bytes.length && CLASS_OF[bytes[at]] === WORD)) return this.word();
    this.at = at;
    // Adding up may leave a small integer boxed as a float.
    return value <= 0x3fffffff ? value | 0 : value;
  }

  private word(): Edn {
    const { bytes, at: start } = this;
    // A character such as \] may be a delimiter.
    let at = bytes[start] === BACKSLASH ? Math.min(start + 2, bytes.length) : start;
    let hash = 0;
    for (; at < bytes.length && CLASS_OF[bytes[at]] === WORD; at++) hash = (Math.imul(hash, 31) + bytes[at]) | 0;
    this.at = at;
    return this.cached(start, hash);
  }

  /** The word or string that ends at the current byte. The few that make up most of a history are decoded once. */
  private cached(start: number, hash: number): Edn {
    const { bytes } = this;
    const length = this.at - start;
    const entry = this.cache[hash & (CACHE_SIZE - 1)];
    if (entry !== undefined && entry.length === length) {
      let same = 0;
      while (same < length && bytes[entry.start + same] === bytes[start + same]) same++;
      if (same === length) return entry.value;
    }
    const value = this.decode(bytes.toString('utf8', start, this.at));
    this.cache[hash & (CACHE_SIZE - 1)] = { start, length, value };
    return value;
  }

  private decode(text: string): Edn {
    if (text[0] === '"') return unescaped(text.slice(1, -1));
    if (text === (this.isJson ? 'null' : 'nil')) return null;
    if (text[0] === ':') return new Token('keyword', text);
    if (/^[-+]?\d/.test(text)) {
      const number = canonicalNumber(text, this.isJson);
      return typeof number === 'number' ? number : new Token('constant', number);
    }
    if (text[0] === '\\') return new Token('constant', canonicalCharacter(text));
    return new Token(text === 'true' || text === 'false' ? 'constant' : 'symbol', text);
  }

  private string(): Edn {
    const { bytes, line, at: start } = this;
    let hash = 0;
    for (let at = start + 1; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) {
        this.at = at + 1;
        return this.cached(start, hash);
      }
      if (byte === BACKSLASH) at++;
      else if (byte < 32 && this.endsLine(at)) this.line++;
      hash = (Math.imul(hash, 31) + byte) | 0;
    }
    return this.fail('the file ends inside a string that starts on this line; is it truncated?', line);
  }
}

function unescaped(text: string): string {
  return text.replace(/\\(?:u([0-9a-fA-F]{4})|(.))/gs, (_, hex: string | undefined, character: string) =>
    hex === undefined ? (ESCAPES[character] ?? character) : String.fromCharCode(Number.parseInt(hex, 16)),
  );
}

/** Equal values print alike, whatever the order of their maps and sets. Text beyond `limit` is cut. */
export function printEdn(value: Edn, limit = Infinity): string {
  const text = print(value);
  return text.length > limit ? `${text.slice(0, limit)}…` : text;
}

function print(value: Edn): string {
  if (value === null) return 'nil';
  if (value instanceof Token) return value.text;
  if (Array.isArray(value)) return `[${value.map(print).join(' ')}]`;
  if (!(value instanceof Compound)) return JSON.stringify(value);
  value.printed ??= printCompound(value.opener, value.items.map(print));
  return value.printed;
}

function printCompound(opener: Compound['opener'], items: string[]): string {
  if (opener === '#{') return `#{${items.sort().join(' ')}}`;
  if (opener !== '{') return opener + items[0];
  const entries = items.flatMap((item, i) => (i % 2 === 0 ? [`${item} ${items[i + 1]}`] : []));
  return `{${entries.sort().join(', ')}}`;
}
