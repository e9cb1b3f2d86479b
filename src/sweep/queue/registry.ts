import type { Redis } from 'ioredis';

/** Begins every key that percolab keeps in Redis. */
export const PREFIX = 'percolab';

const SWEEPS = `${PREFIX}:sweeps`;
const EXPIRY_SECONDS = 15;

/**
 * Where sweeps and workers find each other. Each sweep has a queue of its own, so that a worker with other code can
 * skip a sweep without holding up the workers that can serve it.
 */
export class SweepRegistry {
  constructor(private readonly redis: Redis) {}

  /** An entry expires unless the sweep registers again, so workers move on from a sweep that was killed. */
  async register(sweep: string): Promise<void> {
    await this.redis.multi().set(entryOf(sweep), '', 'EX', EXPIRY_SECONDS).zadd(SWEEPS, 'NX', Date.now(), sweep).exec();
  }

  async unregister(sweep: string): Promise<void> {
    await this.redis.multi().del(entryOf(sweep), refusalsOf(sweep)).zrem(SWEEPS, sweep).exec();
  }

  /** Oldest first. */
  async openSweeps(): Promise<string[]> {
    const sweeps = await this.redis.zrange(SWEEPS, '0', '-1');
    const entries = await Promise.all(sweeps.map((sweep) => this.redis.exists(entryOf(sweep))));
    return sweeps.filter((_, index) => entries[index] > 0);
  }

  async refuse(sweep: string, reason: string): Promise<void> {
    await this.redis.multi().rpush(refusalsOf(sweep), reason).expire(refusalsOf(sweep), EXPIRY_SECONDS).exec();
  }

  /** A worker's reason for refusing the sweep. Each is given once. */
  nextRefusal(sweep: string): Promise<string | null> {
    return this.redis.lpop(refusalsOf(sweep));
  }
}

function entryOf(sweep: string): string {
  return `${PREFIX}:open:${sweep}`;
}

function refusalsOf(sweep: string): string {
  return `${PREFIX}:refusals:${sweep}`;
}
