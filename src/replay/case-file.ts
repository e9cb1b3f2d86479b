import * as z from 'zod';
import { LEVELS } from '../history/levels';
import { MESSAGE_ACTIONS } from '../kernel/steps';
import { MAX_KEYS, MAX_TRANSACTIONS } from '../model/settings';
import { BUILT_IN_OPERATIONS, MAX_OPERATIONS } from '../workload/operations';
import { CASE_FORMAT, CASE_VERSION, type SavedCase } from './case';
import { parseStored, readStored, type StoredFormat } from './stored-json';
import { upgraded } from './upgrade';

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
  z.strictObject({ do: z.literal('choose'), name, of: name, option: z.union([z.string(), z.number(), z.boolean()]) }),
  z.strictObject({ do: z.literal('tick'), to: z.int() }),
  z.strictObject({ do: z.literal('skew'), node: name, offset: z.int(), beyond: z.literal(true).optional() }),
  z.strictObject({ do: z.enum(['crash', 'restart']), node: name }),
  z.strictObject({ do: z.literal('disturb'), node: name, fault: name }),
]);

export const operationSchema = z.strictObject({
  op: name,
  key: name.optional(),
  to: name.optional(),
  value: value.optional(),
});

/** Strict, so that a mistyped field is an error and not a case that quietly tests something else. */
const savedCase = z.strictObject({
  format: z.literal(CASE_FORMAT),
  version: z.literal([1, 2, CASE_VERSION]),
  model: name,
  bug: name.optional(),
  workload: name.optional(),
  level: z.enum(LEVELS),
  property: name.optional(),
  message: name.optional(),
  passed: z.literal(true).optional(),
  seed: z.int().optional(),
  scenario: z
    .object({ workload: name, faults: name, level: name, set: settings, txn: z.array(name) })
    .partial()
    .optional(),
  settings,
  keys: z.array(name).max(MAX_KEYS),
  initial: z.array(z.tuple([name, value])),
  transactions: z.array(
    z.strictObject({ id: count, client: count, operations: z.array(operationSchema).max(MAX_OPERATIONS) }),
  ),
  steps: z.array(step),
});

const STORED_CASE: StoredFormat<SavedCase> = {
  noun: 'saved case',
  format: CASE_FORMAT,
  version: CASE_VERSION,
  maxMegabytes: MAX_CASE_MEGABYTES,
  schema: savedCase.transform(upgraded),
  findContradiction,
};

export function readCase(file: string): SavedCase {
  return readStored(file, STORED_CASE);
}

export function parseCase(text: string): SavedCase {
  return parseStored(text, STORED_CASE);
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
