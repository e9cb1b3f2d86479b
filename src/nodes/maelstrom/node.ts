import type { Request } from '../../kernel/effects';
import type { Host } from '../../kernel/server';
import { Machine, type Site } from '../machine/machine';
import type { Effect, Exit } from '../runtime';
import { type Exchange, INITIATOR } from './exchange';
import {
  type Body,
  Breach,
  type Datagram,
  isClient,
  labelOf,
  parseMessage,
  quoted,
  type TxnReply,
  type TxnRequest,
  txnOf,
} from './protocol';

/** In milliseconds. */
const RESTART_DELAY = 100;

/** A machine whose process gets Maelstrom's messages on its standard input, and sends them on its standard output. */
export class MaelstromNode extends Machine<Datagram | TxnRequest> {
  /** The `msg_id` of the `init` that the node has yet to answer. */
  private initId: number | undefined = undefined;
  /** Set between an exit and the next start. */
  private isDown = false;
  private received = 0;

  constructor(
    site: Site,
    private readonly exchange: Exchange,
    name: string,
  ) {
    super(site, name, 'node');
  }

  recover(host: Host): void {
    this.host = host;
    const id = this.nextId();
    this.initId = id;
    this.isDown = false;
    const body = { type: 'init', msg_id: id, node_id: this.name, node_ids: this.exchange.nodes };
    this.take({ method: 'start', text: `${JSON.stringify({ id, src: INITIATOR, dest: this.name, body })}\n` });
  }

  isStarting(): boolean {
    return this.isDown || this.initId !== undefined;
  }

  mayGetTwice(request: Request): boolean {
    const given = request as Datagram | TxnRequest;
    return given.kind === 'message' && !isClient(given.message.src);
  }

  describeWaits(): string | undefined {
    return this.isStarting() ? `${this.name} has not answered init, where init_ok was due` : undefined;
  }

  protected accept(request: Datagram | TxnRequest): unknown {
    if (request.kind === 'message') {
      const { line, message } = request;
      this.read(request, 'id' in message ? line : line.replace('{', `{"id":${this.nextId()},`));
      return undefined;
    }
    // Maelstrom's clients begin only once every node has answered init.
    if (this.isStarting())
      return { outcome: 'aborted', setback: 'nothing, since it is still starting', sentAt: 0 } satisfies TxnReply;
    const body = { type: 'txn', msg_id: request.id, txn: txnOf(request) };
    const line = JSON.stringify({ id: this.nextId(), src: request.client, dest: this.name, body });
    return this.exchange.request(request, () => this.read(request, line)) ?? this.host.later(labelOf(request));
  }

  protected send(effect: Effect, fansOut: boolean): void {
    if (effect.kind !== 'line') return;
    try {
      const message = parseMessage(effect.text);
      const { node: from, actor, state } = this;
      this.exchange.route(message, effect.text, { from, actor, sentAt: state.clock, fansOut });
      if (message.dest === INITIATOR) this.answerInit(message.body);
    } catch (thrown) {
      throw thrown instanceof Breach ? this.failure(`${this.name} ${thrown.message}.`) : thrown;
    }
  }

  /** A node logs each message, as a rule, which would drown the steps. */
  protected print(line: string): void {
    this.site.printed.push(`${this.name}: ${line}`);
  }

  protected exit({ text, isCrash, isSlow }: Exit): void {
    this.remark('exit', text);
    if (!isCrash) throw this.failure(`${this.name} ${text}, though a node has to go on until it is killed.`, isSlow);
    this.isDown = true;
    this.startAgain(true, RESTART_DELAY);
  }

  /** A message's `id` is unique in its run, and depends on this node's inputs alone. */
  private nextId(): number {
    return this.received++ * this.exchange.nodes.length + this.node.index + 1;
  }

  private read({ sentAt }: Datagram | TxnRequest, line: string): void {
    const { actor } = this.world.delivered!;
    const transaction = actor[0] === 'T' ? actor : undefined;
    if (!this.isDown) this.take({ method: 'read', text: `${line}\n`, transaction }, this.isTimeless ? sentAt : 0);
  }

  private answerInit(body: Body): void {
    const due = { type: 'init_ok', in_reply_to: this.initId };
    const [hasType, hasId] = [body.type === due.type, body.in_reply_to === this.initId];
    if (this.initId === undefined || !(hasType || hasId || body.type === 'error')) return;
    if (!(hasType && hasId)) throw new Breach(`answered init with ${quoted(body)}, where ${quoted(due)} was due`);
    this.initId = undefined;
  }
}
