import http from 'node:http';
import { WRITTEN_AT } from './sockets';
import { current, running } from './turn';

/**
 * Node's `fetch` shares its connections and timers with the whole thread. So this one is built on `node:http`, with
 * connections that belong to the process that calls it.
 */

const MOST_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const WITHOUT_BODY = [204, 205, 304];
/** In milliseconds, as Node's own has them. */
const [IDLE_TIMEOUT, CONNECT_TIMEOUT, ANSWER_TIMEOUT] = [4_000, 10_000, 300_000];

const agents = new WeakMap<object, http.Agent>();

interface Asked {
  readonly url: URL;
  readonly method: string;
  readonly headers: Record<string, string>;
  readonly body: Buffer | undefined;
  readonly signal: AbortSignal | null | undefined;
  readonly at: string | undefined;
}

function ownAgent(): http.Agent {
  const process = running();
  if (!agents.has(process)) agents.set(process, new http.Agent({ keepAlive: true, timeout: IDLE_TIMEOUT }));
  return agents.get(process)!;
}

function failure(cause: NodeJS.ErrnoException, message = 'fetch failed'): TypeError {
  const isHangUp = cause.code === 'ECONNRESET' && cause.syscall === undefined;
  const closed = { name: 'SocketError', code: 'UND_ERR_SOCKET' };
  return new TypeError(message, { cause: isHangUp ? Object.assign(new Error('other side closed'), closed) : cause });
}

function timeoutIn(phase: 'Connect' | 'Headers' | 'Body'): Error {
  const code = `UND_ERR_${phase.toUpperCase()}_TIMEOUT`;
  return Object.assign(new Error(`${phase} Timeout Error`), { name: `${phase}TimeoutError`, code });
}

function exchange({ url, method, headers, body, signal, at }: Asked): Promise<http.IncomingMessage> {
  if (url.protocol === 'https:') throw current.turn!.escaped(`used TLS, by fetch of ${url.origin}`);
  if (url.protocol !== 'http:') throw failure(new Error('unknown scheme'));
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    let response: http.IncomingMessage | undefined;
    const request = http.request(url, { method, headers, agent: ownAgent(), timeout: CONNECT_TIMEOUT }, (message) => {
      response = message.on('error', () => {});
      resolve(message);
    });
    const abort = (): void => {
      reject(signal!.reason);
      (response ?? request).destroy(new Error('aborted'));
    };
    signal?.addEventListener('abort', abort, { once: true });
    request
      .setTimeout(ANSWER_TIMEOUT, () => {
        if (response) response.destroy(timeoutIn('Body'));
        else request.destroy(timeoutIn(request.socket!.connecting ? 'Connect' : 'Headers'));
      })
      .on('error', (error) => reject(failure(error)))
      .on('close', () => signal?.removeEventListener('abort', abort));
    if (body) request.setHeader('content-length', body.length);
    request.end(body);
    Reflect.set(request, WRITTEN_AT, at);
  });
}

/** The stream reads ahead, as Node's own does, so a connection is free again even if nobody reads the body. */
function bodyOf(message: http.IncomingMessage, signal: Asked['signal']): ReadableStream<Uint8Array> {
  let isCancelled = false;
  return new ReadableStream({
    start(controller) {
      const fail = (error: Error): void =>
        controller.error(signal?.aborted ? signal.reason : failure(error, 'terminated'));
      if (message.errored) fail(message.errored);
      message
        .on('data', (chunk: Buffer) => isCancelled || controller.enqueue(new Uint8Array(chunk)))
        .on('end', () => isCancelled || controller.close())
        .on('error', fail);
    },
    cancel() {
      isCancelled = true;
      message.destroy();
    },
  });
}

function responseOf(message: http.IncomingMessage, { url, method, signal }: Asked, redirected: boolean): Response {
  const { statusCode: status, statusMessage: statusText, rawHeaders } = message;
  const isEmpty = method === 'HEAD' || WITHOUT_BODY.includes(status!);
  if (isEmpty) message.resume();
  const response = new Response(isEmpty ? null : bodyOf(message, signal), { status, statusText });
  for (let at = 0; at < rawHeaders.length; at += 2) response.headers.append(rawHeaders[at], rawHeaders[at + 1]);
  return Object.defineProperties(response, { url: { value: url.href }, redirected: { value: redirected } });
}

export async function fetch(input: string | URL | Request, options?: RequestInit): Promise<Response> {
  const at = running().placeOf(undefined);
  // A request that follows a signal is kept until that aborts.
  const request = new Request(input, { ...options, signal: null });
  const signal = options?.signal ?? (input instanceof Request ? input.signal : undefined);
  const text = typeof options?.body === 'string' ? Buffer.from(options.body) : undefined;
  const body = text ?? (request.body ? Buffer.from(await request.arrayBuffer()) : undefined);
  const headers = { accept: '*/*', 'user-agent': 'node', ...Object.fromEntries(request.headers) };
  let asked: Asked = { url: new URL(request.url), method: request.method, headers, body, signal, at };
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const message = await exchange(asked);
    const [status, { location }] = [message.statusCode!, message.headers];
    if (!REDIRECTS.includes(status) || !location || request.redirect === 'manual')
      return responseOf(message, asked, redirects > 0);
    message.resume();
    if (request.redirect === 'error') throw failure(new Error('unexpected redirect'));
    const becomesGet = status === 303 ? asked.method !== 'HEAD' : status <= 302 && asked.method === 'POST';
    asked = { ...asked, url: new URL(location, asked.url), ...(becomesGet && { method: 'GET', body: undefined }) };
  }
  throw failure(new Error('redirect count exceeded'));
}
