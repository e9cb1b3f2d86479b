import { readFileSync, statSync } from 'node:fs';
import type { ZodType } from 'zod';
import { toDotPath } from 'zod/v4/core';
import { InputError } from '../support/input-error';

/** A kind of JSON file that percolab writes, with `format` and `version` fields, and reads back. */
export interface StoredFormat<Content> {
  /** What messages call such a file. */
  readonly noun: string;
  readonly format: string;
  readonly version: number;
  readonly maxMegabytes: number;
  readonly schema: ZodType<Content>;
  /** What is wrong with content that has the right shape, if anything is. */
  findContradiction(content: Content): string | undefined;
}

export function readStored<Content>(file: string, stored: StoredFormat<Content>): Content {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile()) throw new InputError(stats ? 'this is not a file' : 'there is no such file');
    checkSize(stats.size, stored);
    return parseStored(new TextDecoder().decode(readFileSync(file)), stored);
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${file}: ${error.message}`) : error;
  }
}

function checkSize(bytes: number, { noun, maxMegabytes }: StoredFormat<unknown>): void {
  if (bytes > maxMegabytes * 2 ** 20) throw new InputError(`a ${noun} may take at most ${maxMegabytes} MB`);
}

export function parseStored<Content>(text: string, stored: StoredFormat<Content>): Content {
  const { noun, format, version, schema } = stored;
  checkSize(text.length, stored);
  let json: { format?: unknown; version?: unknown } | null;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw new InputError(`this is not JSON in UTF-8 (${(error as Error).message.replace(/[\s\p{Cc}]+/gu, ' ')})`);
  }
  if (json?.format !== format) throw new InputError(`this is not a ${noun}, which has "format": "${format}"`);
  if (typeof json.version === 'number' && json.version > version) {
    throw new InputError(`this ${noun} has version ${json.version}, and needs a newer percolab`);
  }
  const { data, error } = schema.safeParse(json);
  if (error) throw new InputError(`${toDotPath(error.issues[0].path) || `the ${noun}`}: ${error.issues[0].message}`);
  const contradiction = stored.findContradiction(data);
  if (contradiction) throw new InputError(contradiction);
  return data;
}
