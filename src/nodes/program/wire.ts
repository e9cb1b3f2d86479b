import { z } from 'zod';
import { LEVELS } from '../../history/levels';
import { type EnvCall, type Invocation, OPTIONAL_OPERATIONS, type Resumption } from '../runtime';

/** The messages of docs/your-code.md. */

export const PROTOCOL_VERSION = 1;

export const MANIFEST = z.strictObject({
  version: z.literal(PROTOCOL_VERSION),
  name: z.string().min(1),
  summary: z.string().optional(),
  promise: z.enum(LEVELS),
  instances: z.enum(['one', 'per-client']).optional(),
  operations: z.array(z.enum(OPTIONAL_OPERATIONS)).optional(),
});

const text = z
  .string()
  .nullish()
  .transform((given) => given ?? undefined);
const common = { id: z.int(), at: text, transaction: text };
const key = z.string();
const value = z.unknown().optional();

const CALL = z.discriminatedUnion('method', [
  z.strictObject({ ...common, method: z.literal('pause'), label: z.string() }),
  z.strictObject({ ...common, method: z.literal('sleep'), milliseconds: z.number().min(0) }),
  z.strictObject({ ...common, method: z.literal('timestamp') }),
  z.strictObject({ ...common, method: z.literal(['storage.get', 'storage.delete']), key }),
  z.strictObject({ ...common, method: z.literal('storage.put'), key, value }),
  z.strictObject({ ...common, method: z.literal('storage.scan'), from: key, to: key }),
  z.strictObject({ ...common, method: z.literal('storage.compareAndSet'), key, expected: value, value }),
]);

export const TURN = z.strictObject({
  calls: z.array(CALL).nullish(),
  cancelled: z.array(z.int()).nullish(),
  done: z.array(z.strictObject({ transaction: z.string(), result: value, error: text, at: text })).nullish(),
  failure: text,
});

type AnyCall = Pick<z.infer<typeof CALL>, 'id' | 'method' | 'at' | 'transaction'> &
  Partial<
    Record<'label' | 'key' | 'from' | 'to', string> & { milliseconds: number; expected: unknown; value: unknown }
  >;

/** An absent row has no field on the wire, so that `null` can be stored. Most calls have none, and `stringify` is slow to say so. */
function jsonOf(row: unknown): string | undefined {
  return row === undefined ? undefined : JSON.stringify(row);
}

/** `id` is the bench's number for the call. */
export function callOf(call: AnyCall, id: number): EnvCall {
  return {
    id,
    method: call.method.replace('storage.', '') as EnvCall['method'],
    subject: call.key ?? call.label ?? call.from,
    to: call.to,
    expected: jsonOf(call.expected),
    value: jsonOf(call.value),
    milliseconds: call.milliseconds && Math.ceil(call.milliseconds),
    at: call.at,
    transaction: call.transaction,
  };
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|[\d.eE+-]+/g;

/** An integer in this JSON that would not come back as it was sent, since JavaScript has only doubles. */
export function inexactInteger(json: string): string | undefined {
  if (!/\d{16}/.test(json)) return undefined;
  return json.match(STRING_OR_NUMBER)!.find((token) => /^-?\d{16,}$/.test(token) && String(Number(token)) !== token);
}

/** The names of each operation's arguments. */
const ARGUMENTS: Readonly<Partial<Record<Invocation['method'], readonly string[]>>> = {
  get: ['key'],
  set: ['key', 'value'],
  delete: ['key'],
  scan: ['from', 'to'],
};

/** The `params` of an input, as JSON. A result is JSON already, so it is not parsed only to be written again. */
export function paramsOf(instance: number, input: Invocation | Resumption): string {
  if (input.method === 'resume') {
    const { call, result, timedOut } = input;
    const ending = timedOut ? ',"error":"timeout"' : result === undefined ? '' : `,"result":${result}`;
    return `{"instance":${instance},"call":${call}${ending}}`;
  }
  const { method, transaction, args } = input;
  const fields = args.map((arg, at) => `,"${ARGUMENTS[method]![at]}":${JSON.stringify(arg)}`);
  return `{"instance":${instance},"transaction":${JSON.stringify(transaction)}${fields.join('')}}`;
}
