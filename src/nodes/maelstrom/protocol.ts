import type { Value } from '../../history/run';
import type { Request } from '../../kernel/effects';
import type { Receipt, Submission } from '../../model/model';
import { brief, isRecord } from '../notation';
import { parseExactly, stringifyExactly } from './exact-json';

/** Maelstrom's messages, as doc/protocol.md and resources/errors.edn in jepsen-io/maelstrom have them. */

export type Body = Readonly<Record<string, unknown>>;

export interface Message {
  readonly src: string;
  readonly dest: string;
  readonly body: Body;
}

/** A message on its way to a node or a service. `src` may name another than its sender, as when a request is handed on. */
export interface Datagram extends Request {
  readonly kind: 'message';
  readonly message: Message;
  /** As it was written, so that its numbers and its order of fields stay as they are. */
  readonly line: string;
  readonly from: string;
  /** On whose behalf it is sent. */
  readonly actor: string;
  /** For a search, which names it so: its sender, and how many that one had sent before. */
  readonly serial: string;
  readonly sentAt: number;
}

/** A client's call. Its reply is a `TxnReply`. */
export interface TxnRequest extends Request, Submission {
  readonly kind: 'txn';
  readonly node: string;
  readonly client: string;
  readonly id: number;
  /** For each operation, the integer that stands for its key. */
  readonly keys: readonly number[];
  /** For a search, whose clocks go by what they hear. */
  readonly sentAt: number;
}

export interface TxnReply extends Receipt {
  readonly code?: unknown;
  readonly sentAt: number;
}

/** In microseconds. */
export const CLIENT_TIMEOUT = 5_000_000;
export const NOT_SUPPORTED = 10;

const INDEFINITE_ERRORS = new Map<unknown, string>([
  [0, 'timeout'],
  [13, 'crash'],
]);
const DEFINITE_ERRORS = new Map<unknown, string>([
  [1, 'node-not-found'],
  [NOT_SUPPORTED, 'not-supported'],
  [11, 'temporarily-unavailable'],
  [12, 'malformed-request'],
  [14, 'abort'],
  [20, 'key-does-not-exist'],
  [21, 'key-already-exists'],
  [22, 'precondition-failed'],
  [30, 'txn-conflict'],
]);

/** What a node did, and what was due. The sentence lacks its subject. */
export class Breach extends Error {}

export function isClient(name: string): boolean {
  return /^c\d+$/.test(name);
}

export function isResponse({ body }: Message): boolean {
  return (body.in_reply_to ?? null) !== null;
}

/** As a step names it. */
export function typeOf({ body: { type } }: Message): string {
  return typeof type === 'string' && /^[\w.:/-]{1,40}$/.test(type) ? type : 'message';
}

/** What a call waits under. */
export function labelOf({ client, id }: TxnRequest): string {
  return `${client} ${id}`;
}

export function quoted(data: unknown): string {
  return data === undefined ? 'nothing' : brief(stringifyExactly(data));
}

export function parseMessage(line: string): Message {
  let message: unknown;
  try {
    message = parseExactly(line);
  } catch {
    throw new Breach(
      `printed ${quoted(line)} on its standard output, where one message in JSON was due on each line; log to standard error`,
    );
  }
  const { src, dest, body } = Object(message);
  const lack = typeof src !== 'string' ? 'src' : typeof dest !== 'string' ? 'dest' : !isRecord(body) && 'body';
  if (lack)
    throw new Breach(
      `printed ${brief(line)}, where a message with ${lack === 'body' ? 'an object' : 'a string'} "${lack}" was due`,
    );
  return message as Message;
}

export function txnOf({ operations, keys }: TxnRequest): unknown[][] {
  return operations.map(({ op, value = null }, at) => [op, keys[at], value]);
}

export function errorName(code: unknown): string {
  const name = DEFINITE_ERRORS.get(code) ?? INDEFINITE_ERRORS.get(code);
  return `error ${code === undefined ? 'without a code' : quoted(code)}${name ? ` (${name})` : ''}`;
}

/** What an answer to a transaction means. An error that is not known to be definite leaves its outcome unknown. */
export function receiptOf(request: TxnRequest, body: Body): Omit<TxnReply, 'sentAt'> {
  const { type, code, txn } = body;
  if (type === 'error')
    return {
      outcome: DEFINITE_ERRORS.has(code) ? 'aborted' : 'unknown',
      code,
      setback: errorName(code) + (body.text ? `, ${quoted(body.text)}` : ''),
    };
  const asked = txnOf(request);
  const breach = (given: unknown, due: string): Breach =>
    new Breach(`answered the txn ${quoted(asked)} with ${quoted(given)}, where ${due} was due`);
  if (type !== 'txn_ok') throw breach(body, 'the type "txn_ok" or "error"');
  if (!Array.isArray(txn)) throw breach(body, 'a field "txn", with its reads filled in,');
  if (txn.length !== asked.length) throw breach(txn, 'each of its operations, in their order,');
  const values = asked.map(([op, key, written], at) => {
    const done = txn[at];
    const isSame = Array.isArray(done) && done.length === 3 && done[0] === op && done[1] === key;
    if (op !== 'r' && !(isSame && done[2] === written)) throw breach(done, `${quoted(asked[at])} unchanged`);
    const [isList, isNumber] = [request.writesBy !== 'w', request.writesBy !== 'append'];
    const value = isSame ? done[2] : undefined;
    const fits = Array.isArray(value) ? isList && value.every(Number.isInteger) : isNumber && Number.isInteger(value);
    if (op !== 'r' || value === null || fits) return value as Value | null;
    throw breach(done, `["r",${key},V], with V null or ${isList ? 'a list of integers' : 'an integer'},`);
  });
  return { outcome: 'committed', values };
}
