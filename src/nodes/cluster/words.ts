import type { Request } from '../../kernel/effects';
import type { CallWords } from '../../model/model';
import { wordsFor as wordsForOperation } from '../describe';
import { type OwnRequest, ownerOf, wordsForOwn } from '../machine/own-requests';
import { showBytes } from '../notation';
import { located, type Packet } from '../runtime';
import type { ClusterRequest, PacketRequest } from './messages';

/** Puts what goes between machines, and on within them, into words. */

export function showSending({ bytes, to, at, isFromOpener }: Packet): string {
  return located(`${isFromOpener ? 'sends' : 'answers'} ${to} ${showBytes(Buffer.from(bytes!, 'latin1'))}`, at);
}

function wordsForPacket({ type, packet, from, whole }: PacketRequest): CallWords {
  const { kind, bytes, to, transaction } = packet;
  const isAnswer = !packet.isFromOpener;
  const part = whole === undefined ? '' : 'the rest of ';
  const owner = ownerOf(transaction) ?? '';
  const text = bytes === undefined ? type : showBytes(Buffer.from(whole ?? bytes, 'latin1'));
  const deliver = {
    connect: `${from} connects to ${to}`,
    accept: `${to}'s connection to ${from} is open`,
    data: `${to} receives ${part}${owner}${isAnswer ? 'answer ' : ''}${text} from ${from}`,
    end: `${to} hears that ${from} has closed their connection`,
    reset: `${to} hears that its connection with ${from} is reset or refused`,
  }[kind];
  const drop =
    kind === 'connect'
      ? `${from} cannot connect to ${to}`
      : `the connection from ${from} to ${to} breaks, and ${part}${owner}${text} is lost`;
  const isMinor = kind === 'connect' || kind === 'accept' || kind === 'end';
  return { text, label: part + text, isInClient: false, isMinor, isAnswer, sentences: { deliver, drop } };
}

export function wordsFor(given: Request, reply: unknown): CallWords {
  const request = given as ClusterRequest | OwnRequest;
  if (request.kind === 'packet') return wordsForPacket(request);
  if (request.kind === 'invoke') return wordsForOperation(request, reply);
  return wordsForOwn(request);
}
