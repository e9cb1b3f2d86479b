import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { createReadStream, existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Edn, EdnParser } from './edn';
import { HistoryError } from './error';
import { describeForeignFile } from './foreign';
import { HistoryReader, type OtherOrder, type RecordedHistory } from './pairing';

export type { OtherOrder, RecordedHistory };

export const MAX_BYTES = 2 ** 30;
export const STANDARD_INPUT = '-';

export interface ReadOptions {
  /** What every register starts as. Text is read as the file would spell a value; other text is a string. */
  readonly initialValue?: number | string | null;
}

/** A string, a colon and a JSON value. In EDN a colon can follow too, but as the start of a keyword. */
const JSON_START = /^[\s[]*\{\s*"(?:[^"\\]|\\.)*"\s*:(?:[\s"[{\d]|-\d|(?:true|false|null)\s*(?:,\s*"|\}))/;

export function displayName(path: string): string {
  return path === STANDARD_INPUT ? 'standard input' : path;
}

export interface LoadedHistory extends RecordedHistory {
  /** A hash of what came through standard input or a pipe, since no path tells one such history from the next. */
  readonly digest?: string;
}

export async function loadHistory(path: string, options: ReadOptions = {}): Promise<LoadedHistory> {
  const name = displayName(path);
  const { bytes, digest } = await readBytes(path, name).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') throw new HistoryError(`${name}: no such file`);
    throw error.syscall ? new HistoryError(`${name}: it cannot be read (${error.code})`) : error;
  });
  return { ...parseHistory(bytes, name, options), digest };
}

async function readBytes(path: string, name: string): Promise<{ bytes: Buffer; digest?: string }> {
  const tooLarge = new HistoryError(`${name}: a history may have at most ${MAX_BYTES / 2 ** 30} GiB`);
  if (path !== STANDARD_INPUT) {
    const status = statSync(path);
    if (status.isDirectory()) {
      const meant = [join(path, 'history.edn')].find(existsSync) ?? 'the history files in it';
      throw new HistoryError(`${name}: this is a folder; name ${meant}`);
    }
    if (status.size > MAX_BYTES) throw tooLarge;
    if (status.isFile()) return { bytes: readFileSync(path) };
  }
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of path === STANDARD_INPUT ? process.stdin : createReadStream(path)) {
    size += chunk.length;
    if (size > MAX_BYTES) throw tooLarge;
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks.splice(0));
  return { bytes, digest: createHash('sha256').update(bytes).digest('hex') };
}

/** Reads EDN, JSON or JSON Lines, told apart by content. `name` is for messages. */
export function parseHistory(file: Buffer, name: string, { initialValue = null }: ReadOptions = {}): RecordedHistory {
  const bytes = file.toString('utf8', 0, 3) === '\uFEFF' ? file.subarray(3) : file;
  if (!isUtf8(bytes)) throw new HistoryError(`${name}: ${describeForeignFile(bytes, name)}`);
  const firstMap = Math.max(0, bytes.indexOf('{'));
  const isJson = JSON_START.test(bytes.toString('latin1', 0, firstMap + 4096));
  const parser = new EdnParser(bytes, name, isJson);
  const reader = new HistoryReader(parser);
  try {
    parser.forEachRecord((record, line) => reader.add(record, line));
  } catch (error) {
    const seems = error instanceof HistoryError && reader.recordCount === 0 && describeForeignFile(bytes, name);
    throw seems ? new HistoryError(`${name}: ${seems}`) : error;
  }
  return reader.finish(initialValue === null ? null : parseValue(String(initialValue), isJson));
}

function parseValue(text: string, isJson: boolean): Edn {
  if (/^\s*(?:nil|null)\s*$/.test(text)) return null;
  const values: Edn[] = [];
  try {
    new EdnParser(Buffer.from(`[${text}\n]`), '', isJson).forEachRecord((value) => values.push(value));
  } catch (error) {
    if (!(error instanceof HistoryError)) throw error;
    return text;
  }
  return values.length === 1 ? values[0] : text;
}
