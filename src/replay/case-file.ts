import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { z } from 'zod';
import { LEVELS } from '../history/levels';
import { InputError } from '../kernel/input-error';
import { MESSAGE_ACTIONS } from '../kernel/steps';
import { BUILT_IN_OPERATIONS, MAX_OPERATIONS } from '../scenario/operations';
import { MAX_KEYS, MAX_TRANSACTIONS } from '../scenario/settings';
import { CASE_FORMAT, CASE_VERSION, formatCase, type SavedCase } from './case';

const MAX_CASE_MEGABYTES = 256;

const name = z.string();
const skip = z.int().min(0).optional();
const value = z.union([z.number(), z.string(), z.array(z.number())]);
const settings = z.record(z.string(), z.union([z.number(), z.string()]));
const count = z.int().min(1).max(MAX_TRANSACTIONS);

const step = z.discriminatedUnion('do', [
  z.strictObject({
    do: z.enum(MESSAGE_ACTIONS),
    by: name,
    request: name,
    key: name.optional(),
    to: name.optional(),
    copy: z.literal(true).optional(),
    skip,
  }),
  z.strictObject({ do: z.enum(['begin', 'wake']), by: name, task: name.optional(), skip }),
  z.strictObject({ do: z.literal('expire'), lease: name, of: name }),
  z.strictObject({ do: z.enum(['crash', 'restart']), node: name }),
  z.strictObject({ do: z.literal('disturb'), node: name, fault: name }),
]);

const operation = z.strictObject({ op: name, key: name.optional(), to: name.optional(), value: value.optional() });

/** Strict, so that a mistyped field is an error and not a case that quietly tests something else. */
const savedCase = z.strictObject({
  format: z.literal(CASE_FORMAT),
  version: z.literal(CASE_VERSION),
  model: name,
  bug: name.optional(),
  workload: name.optional(),
  level: z.enum(LEVELS),
  property: name.optional(),
  message: name.optional(),
  seed: z.int().optional(),
  scenario: z
    .object({ workload: name, faults: name, level: name, set: settings, txn: z.array(name) })
    .partial()
    .optional(),
  settings,
  keys: z.array(name).max(MAX_KEYS),
  initial: z.array(z.tuple([name, value])),
  transactions: z.array(
    z.strictObject({ id: count, client: count, operations: z.array(operation).max(MAX_OPERATIONS) }),
  ),
  steps: z.array(step),
});

export function readCase(file: string): SavedCase {
  const refuse = (cause: string): InputError => new InputError(`${file}: ${cause}`);
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw refuse(stats ? 'this is not a file' : 'there is no such file');
  if (stats.size > MAX_CASE_MEGABYTES * 2 ** 20) throw refuse(`a saved case may take at most ${MAX_CASE_MEGABYTES} MB`);
  const text = new TextDecoder().decode(readFileSync(file));
  let json: { format?: unknown; version?: unknown } | null;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw refuse(`this is not JSON in UTF-8 (${(error as Error).message.replace(/[\s\p{Cc}]+/gu, ' ')})`);
  }
  if (json?.format !== CASE_FORMAT) throw refuse(`this is not a saved case, which has "format": "${CASE_FORMAT}"`);
  if (typeof json.version === 'number' && json.version > CASE_VERSION) {
    throw refuse(`this case has version ${json.version}, and needs a newer percolab`);
  }
  const { data, error } = savedCase.safeParse(json);
  if (error) throw refuse(`${z.core.toDotPath(error.issues[0].path) || 'the case'}: ${error.issues[0].message}`);
  const contradiction = findContradiction(data);
  if (contradiction) throw refuse(contradiction);
  return data;
}

function findContradiction({ keys, initial, transactions }: SavedCase): string | undefined {
  const known = new Set(keys);
  const ids = new Set<number>();
  for (const [key] of initial)
    if (!known.has(key)) return `initial has ${JSON.stringify(key)}, which is not among the keys`;
  for (const { id, operations } of transactions) {
    if (ids.has(id)) return `two transactions have the id ${id}`;
    ids.add(id);
    for (const { op, key, to } of operations) {
      if (!Object.hasOwn(BUILT_IN_OPERATIONS, op)) continue;
      if (key === undefined || (op === 's' && to === undefined)) return `T${id} has a '${op}' that lacks a key`;
      if (op !== 's' && !known.has(key)) return `T${id} uses ${JSON.stringify(key)}, which is not among the keys`;
    }
  }
  return undefined;
}

export function writeCase(file: string, saved: SavedCase): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, formatCase(saved));
}
