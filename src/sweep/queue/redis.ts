import { isIP } from 'node:net';
import { unescape as decode } from 'node:querystring';
import type { RedisOptions } from 'bullmq';
import type { Redis } from 'ioredis';
import { InputError } from '../../support/input-error';

const DEFAULT_PORT = 6379;
/** An outage of ten seconds is survived, so a command must also outlast the reconnection that follows. */
const PATIENCE_MILLISECONDS = 12_000;
/** The client's own pauses double, up to five seconds, and could sleep through Redis's return. */
const RECONNECT_MILLISECONDS = 250;

/** Where Redis is. Messages use `shown` and `explain`, and never the URL, which may hold a password. */
export class RedisAddress {
  readonly shown: string;
  readonly options: Pick<RedisOptions, 'host' | 'port' | 'db' | 'username' | 'password' | 'tls' | 'retryStrategy'>;

  constructor(text: string) {
    const url = URL.canParse(text) ? new URL(text) : undefined;
    const isPlain = url && /^rediss?:$/.test(url.protocol) && /^\/?\d*$/.test(url.pathname + url.search + url.hash);
    if (!isPlain || url.hostname === '' || /%(?![\da-f]{2})/i.test(text)) {
      throw new InputError(
        'write --queue as redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DB], with the password URL-encoded',
      );
    }
    const port = Number(url.port || DEFAULT_PORT);
    const host = url.hostname.replace(/^\[|\]$/g, '');
    this.shown = `${url.hostname}:${port}`;
    this.options = {
      host,
      port,
      db: Number(url.pathname.slice(1)),
      username: decode(url.username) || undefined,
      password: decode(url.password) || process.env.PERCOLAB_REDIS_PASSWORD,
      // Node sends no server name unless given one, and TLS does not allow an address as the name.
      tls: url.protocol === 'rediss:' ? { servername: isIP(host) ? undefined : host } : undefined,
      retryStrategy: () => RECONNECT_MILLISECONDS,
    };
  }

  /** Redis can quote a command's arguments in an error. */
  explain(error: unknown): string {
    const { message, code } = error as NodeJS.ErrnoException;
    const reason = (message || code || String(error)).split('\n')[0];
    return this.options.password ? reason.replaceAll(this.options.password, '***') : reason;
  }
}

/** BullMQ and its Redis client are optional dependencies, so they are loaded only when a queue is used. */
export function queueLibraries(): typeof import('bullmq') & { readonly Redis: typeof Redis } {
  try {
    return { ...require('bullmq'), Redis: require('ioredis').Redis };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'MODULE_NOT_FOUND') throw error;
    throw new InputError('a queue needs two optional packages; run `npm install bullmq ioredis`');
  }
}

/** Fails at once if Redis cannot be reached now. Later the client reconnects, and a command waits a while for that. */
export async function connect(address: RedisAddress): Promise<Redis> {
  const { Redis } = queueLibraries();
  const redis = new Redis({
    ...address.options,
    lazyConnect: true,
    connectTimeout: PATIENCE_MILLISECONDS,
    commandTimeout: PATIENCE_MILLISECONDS,
    // Time alone ends the wait, not the number of tries.
    maxRetriesPerRequest: null,
    disconnectTimeout: 100,
  });
  try {
    // The event has the cause; `connect` itself would say only that the connection is closed.
    await new Promise((resolve, reject) => redis.on('error', reject).connect().then(resolve, reject));
    return redis;
  } catch (error) {
    redis.disconnect();
    throw new InputError(`cannot reach Redis at ${address.shown}: ${address.explain(error)}`);
  }
}
