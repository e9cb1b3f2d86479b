import { constants } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { abortError, coded } from '../errors';

/** What the arguments of `node:fs` mean, and which are refused. */

// biome-ignore lint/suspicious/noExplicitAny: Node's functions take arguments of many shapes
export type Given = any;

const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_SYNC } = constants;
const OPENINGS: Readonly<Record<string, number>> = { r: O_RDONLY, w: O_CREAT | O_TRUNC, a: O_CREAT | O_APPEND };

export function invalid(what: string, code = 'ERR_INVALID_ARG_TYPE'): Error {
  return coded(code, `The argument ${what}`, TypeError);
}

export function integerOf(name: string, value: unknown, least: number, most = Number.MAX_SAFE_INTEGER): number {
  if (typeof value !== 'number') throw invalid(`"${name}" must be of type number`);
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw coded('ERR_OUT_OF_RANGE', `The value of "${name}" is out of range. Received ${value}`, RangeError);
}

export function pathOf(path: unknown): string {
  if (path instanceof URL) return fileURLToPath(path);
  if (path instanceof Uint8Array) return pathOf(Buffer.from(path).toString());
  if (typeof path !== 'string') throw invalid('"path" must be of type string or an instance of Buffer or URL');
  if (path.includes('\0')) throw invalid('"path" must be without null bytes', 'ERR_INVALID_ARG_VALUE');
  return path;
}

export function flagsOf(flags: string | number): number {
  if (typeof flags === 'number') return flags;
  const [, kind, plus] = /^(r|rs|sr|w|wx|xw|a|ax|xa|as|sa)(\+?)$/.exec(flags) ?? [];
  if (!kind) throw invalid(`'flags' is invalid. Received '${flags}'`, 'ERR_INVALID_ARG_VALUE');
  const letter = kind.replace(/[sx]/, '');
  const extra = kind.includes('s') ? O_SYNC : kind.includes('x') ? O_EXCL : 0;
  return OPENINGS[letter] | extra | (plus ? O_RDWR : letter === 'r' ? 0 : O_WRONLY);
}

export function modeOf(mode: unknown): number {
  return integerOf('mode', typeof mode === 'string' ? Number.parseInt(mode, 8) : mode, 0);
}

export function millisecondsOf(time: unknown): number {
  if (time instanceof Date) return time.getTime();
  if (!['number', 'string'].includes(typeof time) || !Number.isFinite(Number(time)))
    throw invalid('"time" must be an instance of Date or a time in seconds');
  return Number(time) * 1000;
}

export function optionsOf(options: Given): Given {
  const given = typeof options === 'string' ? { encoding: options } : (options ?? {});
  const { signal, encoding } = given;
  if (encoding && encoding !== 'buffer' && !Buffer.isEncoding(encoding))
    throw invalid(`'encoding' is invalid encoding. Received '${encoding}'`, 'ERR_INVALID_ARG_VALUE');
  if (signal?.aborted) throw abortError(signal);
  return given;
}

/** A name or path, in the encoding that was asked for. */
export function encoded(text: string, options: Given): string | Buffer {
  const { encoding } = optionsOf(options);
  return encoding === 'buffer' ? Buffer.from(text) : Buffer.from(text).toString(encoding ?? undefined);
}

export function bytesOf(data: unknown, encoding?: BufferEncoding | null): Uint8Array {
  if (typeof data === 'string') return Buffer.from(data, encoding ?? undefined);
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  throw invalid('"data" must be of type string or an instance of Buffer, TypedArray, or DataView');
}

export function positionOf(position: unknown): number | undefined {
  return ['number', 'bigint'].includes(typeof position) && Number(position) >= 0 ? Number(position) : undefined;
}

/** The part of a buffer, and the position, that the arguments of `read` or `write` mean. */
export function spanOf(buffer: unknown, ...rest: Given[]): [Uint8Array, number | undefined] {
  const [offset, length, position] =
    rest[0] && typeof rest[0] === 'object' ? [rest[0].offset, rest[0].length, rest[0].position] : rest;
  const whole = bytesOf(buffer);
  const bytes = whole.subarray(integerOf('offset', offset ?? 0, 0, whole.length));
  return [bytes.subarray(0, integerOf('length', length ?? bytes.length, 0, bytes.length)), positionOf(position)];
}
