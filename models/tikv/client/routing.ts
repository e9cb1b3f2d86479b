import { type Again, again, all, call, type Process, retry } from '../../../src/modelling';
import type { Answer, Command, Commands, RegionError, Routed } from '../messages';
import { regionOf } from '../store/regions';
import type { Region, TikvClient } from '../types';

/** Sends commands by the client's cached routes, one batch for each region. */

export const BACK_OFF_MILLISECONDS = 20;

export type Unanswered = { readonly status: 'timeout' };

export interface Batch<Type extends Command> {
  readonly keys: readonly string[];
  readonly reply: Answer<Type> | Unanswered;
}

type Fields<Type extends Command> = Commands[Type]['request'];

type FieldsOf<Type extends Command> = (keys: readonly string[]) => Fields<Type>;

interface Sending<Type extends Command> {
  readonly pending: readonly string[];
  readonly settled: Batch<Type>[];
}

const UNANSWERED: Unanswered = { status: 'timeout' };

/** Groups the keys by region, in the order given. */
export function batchesOf({ cluster, cache }: TikvClient, keys: readonly string[]): Routed[] {
  const batches: Routed[] = [];
  // Most commands are for one key, and need no map.
  const byRegion = keys.length > 1 ? new Map<Region, string[]>() : undefined;
  for (const key of keys) {
    const store = cluster.storeOf(key);
    const { leader, regions } = cache.routes?.[store.address] ?? store.routes;
    const region = regionOf(regions, key);
    const together = byRegion?.get(region) ?? [];
    if (together.push(key) > 1) continue;
    byRegion?.set(region, together);
    batches.push({ key, keys: together, leader, version: region.version });
  }
  return batches;
}

/**
 * Sends every batch at once. After a region error the client learns the new routes, regroups those keys and resends
 * them.
 */
export function send<Type extends Command>(
  client: TikvClient,
  type: Type,
  keys: readonly string[],
  fields: Fields<Type> | FieldsOf<Type>,
  regions = Number.POSITIVE_INFINITY,
): Process<Batch<Type>[]> {
  return retry({ pending: keys, settled: [] as Batch<Type>[] }, (state) =>
    sendOnce(client, type, fields, regions, state),
  );
}

function* sendOnce<Type extends Command>(
  client: TikvClient,
  type: Type,
  fields: Fields<Type> | FieldsOf<Type>,
  regions: number,
  state: Sending<Type>,
): Process<Batch<Type>[] | Again<Sending<Type>>> {
  const { cluster, cache } = client;
  const batches = batchesOf(client, state.pending).slice(0, regions);
  const calls = batches.map(({ key, keys, leader, version }) => {
    const request = Object.assign(
      { type, key, keys, leader, version },
      typeof fields === 'function' ? fields(keys) : fields,
    );
    return call(cluster.storeOf(key).address, request as never);
  });
  const replies = (yield* all(calls)) as (Answer<Type> | RegionError | 'timeout')[];
  const pending: string[] = [];
  const settled = [...state.settled];
  for (const [index, reply] of replies.entries()) {
    const { key, keys } = batches[index];
    if (reply !== 'timeout' && 'routes' in reply) {
      client.probe(reply.status === 'not-leader' ? 'request followed a new leader' : 'request followed a split');
      cache.routes = { ...cache.routes, [cluster.storeOf(key).address]: reply.routes };
      for (const each of keys) pending.push(each);
    } else {
      settled.push({ keys, reply: reply === 'timeout' ? UNANSWERED : reply });
    }
  }
  return pending.length > 0 ? again({ pending, settled }) : settled;
}

/** Sends only the batch that holds the first key. If that region splits meanwhile, the batch shrinks with it. */
export function* sendToFirstRegion<Type extends Command>(
  client: TikvClient,
  type: Type,
  keys: readonly string[],
  fields: Fields<Type>,
): Process<Batch<Type>> {
  return (yield* send(client, type, keys, fields, 1))[0];
}

export function without(keys: readonly string[], others: readonly string[]): string[] {
  const excluded = new Set(others);
  return keys.filter((key) => !excluded.has(key));
}

export function* sendToKey<Type extends Command>(
  client: TikvClient,
  type: Type,
  key: string,
  fields: Fields<Type>,
): Process<Answer<Type> | Unanswered> {
  return (yield* send(client, type, [key], fields))[0].reply;
}
