import type { Address, Host, Lease, RequestOf, Server } from '../../../src/modelling';
import type { Cluster } from '../types';

export interface AdvisoryProtocol {
  claim: { request: { key: string; worker: string }; reply: 'granted' | 'taken' };
  release: { request: { key: string; worker: string }; reply: 'done' };
}

export const ADVISORY_LOCKS: Address<AdvisoryProtocol> = 'advisory-locks';

type Service = Host<unknown, Cluster, never, undefined, { key: string; lease: Lease }[]>;

function handle(service: Service, { type, key, worker }: RequestOf<AdvisoryProtocol>): unknown {
  const held = service.volatile.find((lock) => lock.key === key);
  if (held && held.lease.of !== worker) {
    if (type === 'release') return 'done';
    if (!service.expired(held.lease)) return 'taken';
    service.probe('advisory lock taken over');
  }
  service.volatile = service.volatile.filter((lock) => lock !== held);
  if (type === 'release') return 'done';
  service.volatile.push({ key, lease: service.lease(worker, 'advisory lock', service.cluster.lockTtl) });
  // The order of claims means nothing, so it must not tell two states apart.
  service.volatile.sort((a, b) => (a.key < b.key ? -1 : 1));
  return 'granted';
}

/** Keeps workers off each other's cells. These locks only save work: they expire, and a crash forgets them all. */
export const advisoryLocks: Server<Service, RequestOf<AdvisoryProtocol>> = {
  name: ADVISORY_LOCKS,
  role: 'advisory-locks',
  volatile: () => [],
  handle,
  describe: ({ volatile }) => volatile.map(({ key, lease }) => `${lease.of} has ${key}`).join(', ') || 'no claims',
};
