import type { Node } from '../../kernel/node';
import type { Remark } from '../../kernel/notices';
import type { World } from '../../kernel/world';
import type { Site } from '../machine/machine';
import {
  Breach,
  type Datagram,
  isClient,
  isResponse,
  labelOf,
  type Message,
  quoted,
  receiptOf,
  type TxnReply,
  type TxnRequest,
  typeOf,
} from './protocol';
import { isService, STORES } from './stores';
import { showSending } from './words';

/** The client that sends `init`. */
export const INITIATOR = 'c0';

/** On whose behalf, and when, a message is sent. */
export interface Sending {
  readonly from: Node;
  readonly actor: string;
  readonly sentAt: number;
  readonly fansOut?: boolean;
}

/** The integer for each key: a is 1, b is 2 and so on, whichever others the run has, and an integer stands for itself. */
function numbersOf(keys: readonly string[]): Map<string, number> {
  const own = (key: string): number =>
    /^[a-z]$/.test(key) ? key.charCodeAt(0) - 96 : /^(0|[1-9]\d{0,8})$/.test(key) ? Number(key) : -1;
  const isOwn = new Set(keys.map(own).filter((number) => number >= 0)).size === keys.length;
  return new Map(keys.map((key, at) => [key, isOwn ? own(key) : at + 1]));
}

/** Routes the messages of one run, among its nodes and services and back to its clients. */
export class Exchange {
  readonly numbers: ReadonlyMap<string, number>;
  /** By client: its latest request that a node has got, and that none has answered. */
  private readonly open = new Map<string, TxnRequest>();
  /** By client: the highest `msg_id` that a node has got. */
  private readonly highest = new Map<string, number>();
  private readonly keys: ReadonlyMap<unknown, string>;
  private readonly sent = new Map<string, number>();
  /** The answer that came within the step that delivered its request. */
  private prompt: { readonly request: TxnRequest; reply?: TxnReply } | undefined = undefined;

  constructor(
    private readonly site: Site,
    readonly nodes: readonly string[],
  ) {
    this.numbers = numbersOf([...site.keys]);
    this.keys = new Map(
      [...this.numbers].flatMap(([key, number]) => [[number, key] as [unknown, string], [String(number), key]]),
    );
  }

  /** Has `deliver` hand a request to its node, and gives the answer if that comes at once. */
  request(request: TxnRequest, deliver: () => void): TxnReply | undefined {
    const { client, id } = request;
    // A request that its client has given up on may arrive after the next.
    if (id > (this.highest.get(client) ?? 0)) {
      this.open.set(client, request);
      this.highest.set(client, id);
    }
    this.prompt = { request };
    deliver();
    const { reply } = this.prompt;
    this.prompt = undefined;
    return reply;
  }

  route(message: Message, line: string, sending: Sending): void {
    const { src, dest, body } = message;
    const { from, actor, sentAt, fansOut } = sending;
    const world = from.world as World;
    for (const [field, name] of Object.entries({ src, dest })) {
      if (this.nodes.includes(name) || isService(name) || name === INITIATOR || this.highest.has(name)) continue;
      const due =
        field === 'src' ? `its own id, ${from.name},` : `a node, a client or one of ${Object.keys(STORES).join(', ')}`;
      throw new Breach(`sent ${quoted(body)} with the ${field} ${quoted(name)}, where ${due} was due`);
    }
    const told = world.trace && this.site.states.runtime.keepsOutput ? showSending(message) : undefined;
    if (told) from.notice({ type: 'remark', kind: 'send', text: told } as Remark);
    if (isClient(dest)) {
      this.answer(message, sending);
      return;
    }
    const count = this.sent.get(from.name) ?? 0;
    this.sent.set(from.name, count + 1);
    const to = world.nodeOf(dest)!;
    const request: Datagram = {
      type: typeOf(message),
      key: to.server!.machine ? undefined : this.keys.get(body.key),
      kind: 'message',
      message,
      line,
      from: from.name,
      actor,
      serial: `${from.name} ${count}`,
      sentAt,
    };
    if (to === from) world.schedule(actor, from, to, request, 0);
    else world.transmit({ actor, from, to, request }, { hasSiblings: fansOut, isResponse: isResponse(message) });
  }

  /** Any node may answer. As in Maelstrom, a client passes over what does not answer its latest request. */
  private answer({ dest, body }: Message, { from, sentAt }: Sending): void {
    const request = this.open.get(dest);
    const id = body.in_reply_to as number;
    const isAnswer = dest !== INITIATOR && (body.type === 'txn_ok' || body.type === 'error');
    if (isAnswer && !(Number.isInteger(id) && id >= 1 && id <= this.highest.get(dest)!))
      throw new Breach(`answered ${dest} with the in_reply_to ${quoted(id)}, where the msg_id of its request was due`);
    if (request === undefined || request.id !== id || !from.server!.machine) return;
    this.open.delete(dest);
    const reply = { ...receiptOf(request, body), sentAt };
    const world = from.world as World;
    if (this.prompt?.request === request) this.prompt.reply = reply;
    else world.answer(world.nodeOf(request.node)!, labelOf(request), reply);
  }
}
