import {
  type Address,
  type Again,
  again,
  call,
  type Host,
  type Process,
  type RequestOf,
  retry,
  type Server,
} from '../../src/modelling';
import type { TikvClient } from './types';

/** What upstream's collection rests on: running transactions are on record, and the safe point stays behind them. */

export interface RegistryProtocol {
  /** Each request is answered with the safe point. */
  register: { request: { startTs: number }; reply: number };
  advance_safe_point: { request: { safePoint: number }; reply: number };
  deregister: { request: { startTs: number }; reply: number };
}

const REGISTRY: Address<RegistryProtocol> = 'registry';

type Registry = Host<unknown, unknown, never, { safePoint: number; running: number[] }>;

function handle(registry: Registry, request: RequestOf<RegistryProtocol>): number {
  const { durable } = registry;
  if (request.type === 'advance_safe_point') {
    // Strictly behind, since a transaction's rollback records lie at its start timestamp.
    const allowed = Math.min(request.safePoint, ...durable.running.slice(0, 1).map((startTs) => startTs - 1));
    if (allowed < request.safePoint) registry.probe('running transaction held the safe point back');
    durable.safePoint = Math.max(durable.safePoint, allowed);
  } else {
    durable.running = durable.running.filter((startTs) => startTs !== request.startTs);
    if (request.type === 'register' && request.startTs > durable.safePoint)
      durable.running = [...durable.running, request.startTs].sort((a, b) => a - b);
  }
  return durable.safePoint;
}

export function registryServer(): Server<Registry, RequestOf<RegistryProtocol>> {
  return {
    name: REGISTRY,
    role: 'registry',
    durable: { safePoint: 0, running: [] },
    handle,
    describe: ({ durable }) => `safe point ${durable.safePoint}, running ${durable.running.join(' ') || 'none'}`,
  };
}

/** Asks until it is answered, and returns the safe point. */
export function tellRegistry(_client: TikvClient, request: RequestOf<RegistryProtocol>): Process<number> {
  return retry(request, tryRegistry);
}

function* tryRegistry(request: RequestOf<RegistryProtocol>): Process<number | Again<RequestOf<RegistryProtocol>>> {
  const reply = yield* call(REGISTRY, request);
  return reply === 'timeout' ? again(request) : reply;
}
