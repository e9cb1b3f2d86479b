import { InputError } from '../../support/input-error';

/** Reads a program that was built for WASI preview 1. */

export const WASI_MODULE = 'wasi_snapshot_preview1';
export const MOST_MEBIBYTES = 256;
const MOST_PAGES = MOST_MEBIBYTES * 16;
const MEMORY_SECTION = 5;
const HEADER = Buffer.from('0061736d01000000', 'hex');

const BUILD_COMMANDS = {
  Go: 'GOOS=wasip1 GOARCH=wasm go build -o node.wasm',
  Rust: 'cargo build --release --target wasm32-wasip1',
  C: 'clang --target=wasm32-wasi -O2 -o node.wasm node.c',
};
const SOURCES: Readonly<Record<string, keyof typeof BUILD_COMMANDS>> = { go: 'Go', rs: 'Rust', c: 'C' };
/** ELF, Mach-O in three forms, and PE. */
const NATIVE = /^(7f454c46|c[ef]faedfe|cafebabe|4d5a)/;

export interface Binary {
  readonly module: WebAssembly.Module;
  /** Whether its runtime turns to other work while standard input is empty, if it is told that reads do not block. */
  readonly pollsInput: boolean;
}

/** The names of its functions stay in a Go program, however it is stripped. */
function isGo(bytes: Buffer): boolean {
  return bytes.includes('runtime.netpoll');
}

function howToBuild(language: keyof typeof BUILD_COMMANDS | undefined): string {
  const each = Object.entries(BUILD_COMMANDS).map(([name, command]) => `\`${command}\` (${name})`);
  return `build it for WASI, with ${language ? `\`${BUILD_COMMANDS[language]}\`` : each.join(' or ')}`;
}

/** @public `file` is for messages. */
export function readBinary(file: string, bytes: Buffer): Binary {
  const language = isGo(bytes) ? 'Go' : bytes.includes('/rustc/') ? 'Rust' : undefined;
  const refuse = (flaw: string): InputError => new InputError(`${file} ${flaw}; ${howToBuild(language)}`);
  if (NATIVE.test(bytes.toString('hex', 0, 4))) throw refuse('is a native executable, whose runs cannot be repeated');
  const source = SOURCES[/\.(go|rs|c)$/i.exec(file)?.[1].toLowerCase() ?? ''];
  if (source) throw new InputError(`${file} is source code; ${howToBuild(source)}`);
  if (!bytes.subarray(0, 4).equals(HEADER.subarray(0, 4)))
    throw new InputError(
      `${file} is not a node that percolab can run: give a file of JavaScript (.js), TypeScript (.ts) or WebAssembly`,
    );
  if (!bytes.subarray(0, 8).equals(HEADER)) throw refuse('is a component, and not a module for WASI preview 1');
  let module: WebAssembly.Module;
  try {
    module = new WebAssembly.Module(withCappedMemory(file, bytes));
  } catch (thrown) {
    if (thrown instanceof InputError) throw thrown;
    throw new InputError(`${file} is damaged, or needs a later Node: ${(thrown as Error).message}`);
  }
  const foreign = WebAssembly.Module.imports(module).find((each) => each.module !== WASI_MODULE);
  if (foreign) throw refuse(`imports ${foreign.module}.${foreign.name}, which is no part of WASI preview 1`);
  const exported = WebAssembly.Module.exports(module).map(({ name }) => name);
  const lacking = ['_start', 'memory'].find((name) => !exported.includes(name));
  if (lacking) throw refuse(`exports no ${lacking}, so it is no program`);
  return { module, pollsInput: language === 'Go' };
}

/** In five bytes of LEB128, which need not be the shortest form. */
function padded(number: number): number[] {
  return [0, 7, 14, 21, 28].map((shift) => ((number >>> shift) & 0x7f) | (shift < 28 ? 0x80 : 0));
}

/** A memory that a module defines can be limited only in the module itself. It then fails to grow, as on a full machine. */
function withCappedMemory(file: string, bytes: Buffer): Buffer {
  let at = HEADER.length;
  const number = (): number => {
    let value = 0;
    for (let scale = 1, byte = 0x80; byte >= 0x80; scale *= 0x80) {
      byte = bytes[at++] ?? 0;
      value += (byte & 0x7f) * scale;
    }
    return value;
  };
  while (at < bytes.length) {
    const [start, id, size] = [at, bytes[at++], number()];
    const end = at + size;
    if (id === MEMORY_SECTION) {
      const [count, flags, least] = [number(), number(), number()];
      if (count !== 1 || flags > 1)
        throw new InputError(`${file} has a shared, 64-bit or second memory; build it without threads, for wasm32`);
      if (least > MOST_PAGES)
        throw new InputError(`${file} starts with more memory than the ${MOST_MEBIBYTES} MiB that a node may have`);
      const limits = [1, 1, ...padded(least), ...padded(Math.min(MOST_PAGES, flags === 1 ? number() : MOST_PAGES))];
      return Buffer.concat([
        bytes.subarray(0, start),
        Buffer.from([id, limits.length, ...limits]),
        bytes.subarray(end),
      ]);
    }
    at = end;
  }
  return bytes;
}
