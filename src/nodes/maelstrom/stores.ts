import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../notation';
import { stringifyExactly } from './exact-json';
import type { Body } from './protocol';

/** What Maelstrom's services do, as src/maelstrom/service.clj in jepsen-io/maelstrom has it. */

/** The strategy's part in a request. */
export interface Occasion {
  readonly client: string;
  /** A number from 0 to `count - 1`. Where there are no faults it is mostly 0. */
  choose(name: string, count: number): number;
  remark(text: string): void;
}

/** Gives nothing for a type of request that it does not know, which gets no answer. */
export type Store = (body: Body, occasion: Occasion) => Body | undefined;

/** How many of its latest states `seq-kv` may answer from. */
const STATES_KEPT = 32;
const MISSING = { type: 'error', code: 20, text: 'key does not exist' };

/** `current` is undefined for a key that does not exist. `written` is there if the request writes. */
function apply(body: Body, current: unknown, mayCreate: boolean): { reply?: Body; written?: unknown } {
  const { type, value = null, from = null, to = null, create_if_not_exists: creates = false } = body;
  if (type === 'read') return { reply: current === undefined ? MISSING : { type: 'read_ok', value: current } };
  if (type === 'write') return { reply: { type: 'write_ok' }, written: value };
  if (type !== 'cas') return {};
  if (current === undefined && !(mayCreate && creates !== false && creates !== null)) return { reply: MISSING };
  if (current === undefined || isDeepStrictEqual(current, from)) return { reply: { type: 'cas_ok' }, written: to };
  const text = `current value ${stringifyExactly(current)} is not ${stringifyExactly(from)}`;
  return { reply: { type: 'error', code: 22, text } };
}

/** A key may be any JSON. */
function rowOf({ key = null }: Body): string {
  const inOrder = (_: string, data: unknown): unknown =>
    isRecord(data) ? Object.fromEntries(Object.entries(data).sort(([a], [b]) => (a < b ? -1 : 1))) : data;
  return JSON.stringify(key, typeof key === 'object' ? inOrder : undefined);
}

function keyValueStore(mayCreate: boolean): Store {
  const rows = new Map<string, unknown>();
  return (body) => {
    const row = rowOf(body);
    const { reply, written } = apply(body, rows.get(row), mayCreate);
    if (written !== undefined) rows.set(row, written);
    return reply;
  };
}

/** A request that would change nothing may be answered from an older state, but none older than its client last saw. */
function sequentialStore(): Store {
  const rows = new Map<string, { readonly state: number; readonly value: unknown }[]>();
  const seen = new Map<string, number>();
  let latest = 0;
  return (body, { client, choose, remark }) => {
    const row = rowOf(body);
    const versions = rows.get(row) ?? [];
    const valueIn = (state: number): unknown => versions.findLast((version) => version.state <= state)?.value;
    const reachable = Math.min(STATES_KEPT, 1 + latest - (seen.get(client) ?? 0));
    const lag = choose('how many states back seq-kv answers', reachable);
    const old = valueIn(latest - lag);
    const tried = apply(body, old, true);
    if (tried.written === undefined || isDeepStrictEqual(tried.written, old)) {
      if (old !== valueIn(latest)) remark('uses an older state');
      seen.set(client, latest - lag);
      return tried.reply;
    }
    const { reply, written } = apply(body, valueIn(latest), true);
    seen.set(client, ++latest);
    if (written !== undefined) rows.set(row, [...versions.slice(-STATES_KEPT), { state: latest, value: written }]);
    return reply;
  };
}

/** Any request goes to either of two replicas. Maelstrom merges them and then drops the result, so they stay apart. */
function lastWriteWinsStore(): Store {
  const replicas = [keyValueStore(false), keyValueStore(false)];
  return (body, occasion) => {
    const replica = occasion.choose("lww-kv's replica", replicas.length);
    occasion.remark(`uses replica ${replica + 1}`);
    return replicas[replica](body, occasion);
  };
}

function timestampOracle(): Store {
  let next = 0;
  return ({ type }) => (type === 'ts' ? { type: 'ts_ok', ts: next++ } : undefined);
}

export function isService(name: string): boolean {
  return Object.hasOwn(STORES, name);
}

export const STORES: Readonly<Record<string, () => Store>> = {
  'lin-kv': () => keyValueStore(true),
  'seq-kv': sequentialStore,
  'lww-kv': lastWriteWinsStore,
  'lin-tso': timestampOracle,
};
