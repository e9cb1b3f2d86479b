import { isDeepStrictEqual } from 'node:util';
import { all, call, type Process } from '../kernel/effects';
import type { Client } from '../kernel/participant';
import type { Host, Server } from '../kernel/server';
import { splitKeys } from '../model/keys';
import { partitionPoint } from '../support/collections';
import { type Cluster, CODE, type EnvAddress, type EnvReply, type EnvRequest, ORACLE } from './messages';
import { columnsOf } from './notation';
import type { EnvCall } from './runtime';

/** The servers behind `env`, and how a call reaches them. */

/**
 * The code chooses its own row names, such as `lock/a` or `a@7`. Rows are grouped under the run's key that they name,
 * so that steps and pages go by keys, which keep their meaning while a failure is shrunk.
 */
interface Group {
  readonly key: string;
  /** In order. Values are JSON. */
  readonly rows: [name: string, value: string][];
}

/** The group of the rows that name no key. The first tablet has it. */
const OTHER_ROWS = '(other)';

type Tablet = Host<unknown, Cluster, Group>;

function positionOf({ rows }: Readonly<Group>, name: string): number {
  return partitionPoint(rows.length, (at) => rows[at][0] < name);
}

function sameJson(a: string | undefined, b: string | undefined): boolean {
  return a === b || (a !== undefined && b !== undefined && isDeepStrictEqual(JSON.parse(a), JSON.parse(b)));
}

function access(tablet: Tablet, { key = OTHER_ROWS, call }: EnvRequest): EnvReply {
  const name = call.subject!;
  const seen = tablet.peek(key);
  const position = positionOf(seen, name);
  const current = seen.rows[position]?.[0] === name ? seen.rows[position][1] : undefined;
  if (call.method === 'get') return { result: current };
  const compares = call.method === 'compareAndSet';
  if (compares && !sameJson(current, call.expected)) return { result: 'false' };
  const group = tablet.row(key);
  if (current !== undefined) group.rows.splice(position, 1);
  if (call.value !== undefined) group.rows.splice(position, 0, [name, call.value]);
  return { result: compares ? 'true' : undefined };
}

function scan(tablet: Tablet, keys: readonly string[], { call }: EnvRequest): EnvReply {
  const found: string[] = [];
  for (const key of keys) {
    const group = tablet.peek(key);
    for (let at = positionOf(group, call.subject!); at < group.rows.length && group.rows[at][0] <= call.to!; at++) {
      found.push(`[${JSON.stringify(group.rows[at][0])},${group.rows[at][1]}]`);
    }
  }
  return { result: `[${found.join()}]` };
}

function tabletServer(name: string, keys: readonly string[]): Server<Tablet, EnvRequest> {
  return {
    name,
    role: 'tablet',
    rows: new Map(keys.map((key) => [key, { key, rows: [] }])),
    handle: (tablet, request) =>
      request.call.method === 'scan' ? scan(tablet, keys, request) : access(tablet, request),
    describeRow: ({ key, rows }) => columnsOf(key, rows),
  };
}

type Oracle = Host<unknown, Cluster, never, { last: number }>;

function oracleServer(): Server<Oracle, EnvRequest> {
  return {
    name: ORACLE,
    role: 'oracle',
    durable: { last: 0 },
    handle: ({ durable }): EnvReply => ({ result: String(++durable.last) }),
    describe: ({ durable }) => `next timestamp ${durable.last + 1}`,
  };
}

export function deployStorage(
  keys: readonly string[],
  tabletCount: number,
): Pick<Cluster, 'tablets' | 'locate'> & { readonly servers: Server[] } {
  const ranges = keys.length > 0 ? splitKeys(keys, tabletCount) : [[]];
  const tablets = ranges.map((_, index): EnvAddress => `tablet-${index + 1}`);
  const places = new Map(ranges.flatMap((range, at) => range.map((key) => [key, { key, tablet: tablets[at] }])));
  const elsewhere = { key: undefined, tablet: tablets[0] };
  return {
    tablets,
    locate: (row) =>
      places.get(row) ?? places.get(row.split(/\W|_/).findLast((word) => places.has(word))!) ?? elsewhere,
    servers: [
      oracleServer(),
      ...ranges.map((range, at) => tabletServer(tablets[at], at === 0 ? [...range, OTHER_ROWS] : range)),
    ],
  };
}

/** A task that makes one call for an instance, and gives it the answer. */
export function* callServers(
  { cluster }: Client<object, Cluster>,
  { instance, call: made }: { instance: string; call: EnvCall },
): Process<void> {
  let reply: EnvReply | 'timeout';
  let key: string | undefined;
  if (made.method === 'timestamp') {
    reply = yield* call(ORACLE, { type: 'timestamp', call: made });
  } else if (made.method === 'scan') {
    const replies = yield* all(cluster.tablets.map((tablet) => call(tablet, { type: 'storage.scan', call: made })));
    const rows: [string, unknown][] = replies.flatMap((each) => (each === 'timeout' ? [] : JSON.parse(each.result!)));
    reply = replies.includes('timeout')
      ? 'timeout'
      : { result: JSON.stringify(rows.sort(([a], [b]) => (a < b ? -1 : 1))) };
  } else {
    const place = cluster.locate(made.subject!);
    key = place.key;
    reply = yield* call(place.tablet, { type: `storage.${made.method}`, key, call: made });
  }
  yield* call(CODE, { type: 'resume', key, kind: 'resume', instance, call: made, reply });
}
