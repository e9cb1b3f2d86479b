import type { Call, Node } from '../../kernel/node';
import type { Host } from '../../kernel/server';
import type { World } from '../../kernel/world';
import type { Packet } from '../runtime';
import type { PacketRequest } from './messages';

/** What the network does to TCP's segments, which travel as messages on the world's streams. */

/** How many of a segment's bytes are read at once. The rest arrive later. */
const SPLITS: Readonly<Record<string, (length: number) => number>> = {
  'only its first byte': () => 1,
  'only its first half': (length) => length >> 1,
  'all but its last byte': (length) => length - 1,
};
const SPLIT_NAMES = Object.keys(SPLITS);
const JOINED = 'together with the next';

export function transmit(world: World, actor: string, from: Node, request: PacketRequest, fansOut = false): void {
  const { kind, connection, isFromOpener, to: name } = request.packet;
  const to = world.nodeOf(name);
  // The client that did the set-up has gone.
  if (to === undefined) return;
  const leg = kind === 'connect' ? 'opening' : isFromOpener ? 'out' : 'back';
  const stream = { name: isFromOpener ? connection : `${connection}'`, leg } as const;
  world.transmit({ actor, from, to, request }, { stream, hasSiblings: fansOut });
}

/** A connection that has lost a segment is reset, unless one end is down, and so leaves the other half open. */
export function resetAfterLoss(world: World, { actor, from, to, request, stream }: Call): void {
  const { packet, sentAt } = request as PacketRequest;
  const { connection, transaction } = packet;
  const reset = (sender: Node, receiver: Node, isFromOpener: boolean): void => {
    const lost: Packet = { kind: 'reset', connection, isFromOpener, to: receiver.name, transaction };
    transmit(world, actor, sender, { type: 'reset', kind: 'packet', packet: lost, from: sender.name, sentAt });
  };
  const isOpening = stream!.leg === 'opening';
  if (!from.up || !(to.up || isOpening)) return;
  if (!isOpening) reset(from, to, packet.isFromOpener);
  reset(to, from, !packet.isFromOpener);
}

/** One machine's receiving end, where a segment may be split, or joined to the next. */
export class Inbox {
  /** By stream: data that has arrived, and that the process will read together with the next segment. */
  private readonly unread = new Map<string, string>();

  /** What the process reads of the segment that is being delivered. Without `chooser`, that is all of it. */
  read(world: World, chooser: Host | undefined): Packet[] {
    const delivered = world.delivered!;
    const request = delivered.request as PacketRequest;
    const { packet } = request;
    const { bytes: given = '' } = packet;
    const stream = delivered.stream!.name;
    const splits = given.length > 1 ? SPLIT_NAMES : [];
    const ways = given !== '' && delivered.next ? [...splits, JOINED] : splits;
    const way = ways.length > 0 ? chooser?.mayChoose('to read a segment', ways) : undefined;
    if (way === undefined && !this.unread.has(stream)) return [packet];
    const length = SPLITS[way!]?.(given.length) ?? given.length;
    const bytes = (this.unread.get(stream) ?? '') + given.slice(0, length);
    this.unread.delete(stream);
    if (way === JOINED) {
      this.unread.set(stream, bytes);
      return [];
    }
    if (length < given.length) {
      const rest = { ...request, packet: { ...packet, bytes: given.slice(length) }, whole: request.whole ?? given };
      world.putBack(delivered, rest);
    }
    const data: Packet = { ...packet, kind: 'data', bytes };
    return packet.kind === 'data' ? [data] : [data, packet];
  }

  clear(): void {
    this.unread.clear();
  }
}
