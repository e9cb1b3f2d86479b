import { InputError } from '../../support/input-error';
import { prepared } from './sections';

/** Reads a program that was built for WASI preview 1. */

export const WASI_MODULE = 'wasi_snapshot_preview1';
const HEADER = Buffer.from('0061736d01000000', 'hex');

const BUILD_COMMANDS = {
  Go: '`GOOS=wasip1 GOARCH=wasm go build -o node.wasm`',
  Rust: '`cargo build --release --target wasm32-wasip1` (wasm32-wasi before Rust 1.78)',
  C: '`clang --target=wasm32-wasi -O2 -o node.wasm node.c`',
};
const SOURCES: Readonly<Record<string, keyof typeof BUILD_COMMANDS>> = { go: 'Go', rs: 'Rust', c: 'C' };
/** ELF, Mach-O in three forms, and PE. */
const NATIVE = /^(7f454c46|c[ef]faedfe|cafebabe|4d5a)/;

export interface Binary {
  readonly module: WebAssembly.Module;
  /** Whether the program's runtime turns to other work while standard input is empty, if it is told that reads do not block. */
  readonly pollsInput: boolean;
}

/** The names of its functions stay in a Go program, however it is stripped. */
function isGo(bytes: Buffer): boolean {
  return bytes.includes('runtime.netpoll');
}

function howToBuild(language: keyof typeof BUILD_COMMANDS | undefined): string {
  const each = Object.entries(BUILD_COMMANDS).map(([name, command]) => `${command} for ${name}`);
  return `build it for WASI, with ${language ? BUILD_COMMANDS[language] : each.join(', or ')}`;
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
    module = new WebAssembly.Module(prepared(file, bytes));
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
