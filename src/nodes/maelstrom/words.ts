import type { Request } from '../../kernel/effects';
import type { CallWords } from '../../model/model';
import { type OwnRequest, ownerOf, wordsForOwn } from '../machine/own-requests';
import { brief, showJson } from '../notation';
import { stringifyExactly } from './exact-json';
import { type Datagram, isClient, isResponse, type Message, type TxnReply, type TxnRequest, typeOf } from './protocol';
import { isService } from './stores';

/** Puts Maelstrom's messages into words. What a message says is told once: where it arrives, or where a service sends it. */

const MOST_FIELDS = 12;

/** Without the numbers that only match an answer to its request. */
function showBody(message: Message): string {
  const { type, msg_id: _id, in_reply_to: _to, ...fields } = message.body;
  const named = typeOf(message);
  const { create_if_not_exists: _creates, ...ofService } = fields;
  const all = Object.entries({ ...(type !== named && { type }), ...(isService(message.dest) ? ofService : fields) });
  const shown = all.flatMap(([name, value]) =>
    value === undefined ? [] : `${brief(name)}: ${showJson(stringifyExactly(value))}`,
  );
  if (shown.length > MOST_FIELDS) shown.splice(MOST_FIELDS, shown.length, '...');
  return shown.length > 0 ? `${named} {${shown.join(', ')}}` : named;
}

export function showSending(message: Message): string | undefined {
  const { src, dest } = message;
  if (isService(dest)) return undefined;
  if (isService(src)) return `answers ${showBody(message)}`;
  return `${isResponse(message) ? 'answers' : 'sends'} ${dest} ${isClient(dest) ? showBody(message) : typeOf(message)}`;
}

function wordsForMessage({ message, from, actor }: Datagram): CallWords {
  const text = showBody(message);
  const name = `${ownerOf(actor) ?? ''}${isService(from) ? typeOf(message) : text} from ${from}`;
  const sentences = {
    deliver: `${message.dest} receives ${name}`,
    drop: `${name} to ${message.dest} is lost`,
    duplicate: `the network duplicates ${name} to ${message.dest}`,
  };
  return { text, label: text, isInClient: false, isMinor: isService(from), isAnswer: isResponse(message), sentences };
}

function wordsForTxn({ name, node, operations, keys }: TxnRequest, reply: TxnReply | undefined): CallWords {
  const shown = operations.map(({ op, key, value }) => [op, key, value ?? []].flat().join(' '));
  const renamed = operations.flatMap(({ key }, at) => (key === String(keys[at]) ? [] : `${key} as key ${keys[at]}`));
  const text = `txn '${brief(shown.join(', '))}'`;
  const sentences = {
    deliver: `${node} receives ${name}'s ${text}${renamed.length > 0 ? `, with ${brief([...new Set(renamed)].join(', '))}` : ''}`,
    reply: `${name} hears ${reply?.setback ?? 'txn_ok'}`,
    drop: `${reply ? `the answer to ${name}` : `${name}'s txn`} is lost`,
    timeout: `${name} gives up waiting for ${node}`,
  };
  const result = reply && (reply.setback ?? 'txn_ok');
  return { text, label: text, result, isInClient: false, isMinor: false, sentences };
}

export function wordsFor(given: Request, reply: unknown): CallWords {
  const request = given as Datagram | TxnRequest | OwnRequest;
  if (request.kind === 'message') return wordsForMessage(request);
  return request.kind === 'txn' ? wordsForTxn(request, reply as TxnReply | undefined) : wordsForOwn(request);
}
