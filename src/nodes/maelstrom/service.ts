import type { Node } from '../../kernel/node';
import type { Remark } from '../../kernel/notices';
import type { Host, Server } from '../../kernel/server';
import { stringifyExactly } from './exact-json';
import type { Exchange } from './exchange';
import type { Datagram } from './protocol';
import type { Store } from './stores';

/** One of Maelstrom's services, which never crash. */
export class Service implements Server<Host, Datagram> {
  readonly role = 'service';
  /** For a search: the latest time that the service has heard of. */
  private clock = 0;

  constructor(
    private readonly exchange: Exchange,
    readonly name: string,
    private readonly store: Store,
  ) {}

  handle(host: Host, { message: { src, body }, sentAt }: Datagram): void {
    const from = host.runtime as Node;
    const remark = (text: string): void => from.notice({ type: 'remark', kind: 'send', text } as Remark);
    const choose = (name: string, count: number) => (count === 1 ? 0 : host.choose(name, [...Array(count).keys()]));
    const reply = this.store(body, { client: src, choose, remark });
    if (reply === undefined) {
      remark('knows no such request, and gives no answer');
      return;
    }
    this.clock = Math.max(this.clock, sentAt);
    const message = { src: this.name, dest: src, body: { in_reply_to: body.msg_id ?? null, ...reply } };
    const { actor } = from.world.delivered!;
    this.exchange.route(message, stringifyExactly(message), { from, actor, sentAt: this.clock });
  }
}
