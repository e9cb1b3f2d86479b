import type { Request } from '../../kernel/effects';
import type { Invocation, Packet } from '../runtime';

/** What a cluster's machine is sent. A step is named by `type` and `key`, which therefore hold nothing that an edit would change. */
export type ClusterRequest = Request &
  (
    | { readonly kind: 'invoke'; readonly invocation: Invocation; readonly notBefore?: number }
    | {
        readonly kind: 'packet';
        readonly packet: Packet;
        readonly from: string;
        readonly sentAt: number;
        /** For the rest of a segment that was split: all of it. */
        readonly whole?: string;
      }
  );

export type PacketRequest = Extract<ClusterRequest, { kind: 'packet' }>;

const JSON_TYPE = /"(?:type|op|method|cmd|command|action|kind)" ?: ?"([A-Za-z][A-Za-z_.-]{0,23})"/;
const JSON_KEY = /"key" ?: ?"([^"]{1,64})"/;
const REQUEST_LINE = /^([A-Z]{3,7}) (\/[A-Za-z_-]{0,24}(?=[/? ])|)(\S*) HTTP\//;
const LOOKED_AT = 1_000;

/** Names a segment by what it asks for and by the run's key that it is about, as far as JSON or HTTP tell. */
export function nameOf({ kind, bytes, isFromOpener }: Packet, keys: ReadonlySet<string>): Request {
  if (bytes === undefined) return { type: kind === 'end' ? 'close' : kind };
  if (!isFromOpener) return { type: 'answer' };
  const text = bytes.slice(0, LOOKED_AT);
  const [, method, start, rest = ''] = REQUEST_LINE.exec(text) ?? [];
  const key = [JSON_KEY.exec(text)?.[1] ?? '', ...rest.split(/[/?=&]/)].find((word) => keys.has(word));
  return {
    type: JSON_TYPE.exec(text)?.[1] ?? (method ? `${method} ${keys.has(start.slice(1)) ? '' : start}`.trim() : 'data'),
    key,
  };
}
