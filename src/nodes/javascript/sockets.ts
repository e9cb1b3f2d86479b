import net from 'node:net';
import { coded, systemError } from '../errors';
import { EVERY_ADDRESS } from './hosts';
import { LINK, Link, type Ports, type Server, type Socket } from './ports';
import { work } from './promises';
import { type AnyFunction, current, running } from './turn';

/**
 * `node:net` for the machines of a cluster. Sockets and servers are Node's own classes, on which `node:http` builds, but
 * none ever gets a handle: the methods that would use one are replaced.
 */

/** For a write that `node:http` makes later on a message's behalf: where the code asked for it. */
export const WRITTEN_AT = Symbol('place');

type Chunks = readonly { chunk: string | Buffer; encoding: BufferEncoding }[];

interface Endpoint {
  readonly port: number | undefined;
  readonly host: string | undefined;
  readonly signal: AbortSignal | undefined;
  readonly callback: AnyFunction | undefined;
}

function ownPorts(): Ports {
  return running().ports as Ports;
}

function linkOf(socket: Socket): Link {
  return socket[LINK] ?? new Link(ownPorts(), socket);
}

/** `connect` and `listen` take the same shapes of arguments. */
function endpointOf(given: unknown[], use: string): Endpoint {
  const args = given.flat();
  const [first, second] = args;
  const options = typeof first === 'object' && first ? Object(first) : { port: first, host: second };
  const port = typeof options.port === 'function' || options.port == null ? undefined : Number(options.port);
  if (options.path || (typeof first === 'string' && !(port! >= 0)))
    throw current.turn!.escaped(`used a Unix socket, by ${use}`);
  const unknown = ['fd', 'handle', 'onread'].find((name) => options[name] != null);
  if (unknown) throw current.turn!.escaped(`used the option ${unknown} of ${use}`);
  if (port !== undefined && port !== (port & 0xffff))
    throw coded('ERR_SOCKET_BAD_PORT', `Port should be >= 0 and < 65536. Received ${options.port}.`, RangeError);
  const host = (typeof options.host === 'string' && options.host) || undefined;
  const callback = args.findLast((each) => typeof each === 'function') as AnyFunction | undefined;
  return { port, host, signal: options.signal, callback };
}

function transmit(socket: Socket, chunks: Chunks, callback: AnyFunction): void {
  const link = linkOf(socket);
  const at = link.at ?? Reflect.get(socket, '_httpMessage')?.[WRITTEN_AT];
  const transaction = work.owner;
  let bytes = '';
  for (const { chunk, encoding } of chunks)
    bytes += (typeof chunk === 'string' ? Buffer.from(chunk, encoding) : chunk).toString('latin1');
  const send = (): void => {
    if (link.connection === undefined) callback(coded('ERR_SOCKET_CLOSED', 'Socket is closed'));
    else if (link.isBroken) callback(systemError('EPIPE', 'write'));
    else {
      if (bytes !== '') link.send('data', { bytes, at, transaction });
      callback();
    }
  };
  const fail = (): void =>
    callback(coded('ERR_SOCKET_CLOSED_BEFORE_CONNECTION', 'Socket closed before the connection was established'));
  if (socket.connecting)
    socket.once('close', fail).once('connect', () => {
      socket.off('close', fail);
      send();
    });
  else send();
}

function closeIfDrained(server: Server): void {
  if (!server.listening && server._connections === 0) process.nextTick(() => server.emit('close'));
}

const { write } = net.Socket.prototype;

const SOCKET: ThisType<Socket & { _final: AnyFunction; _undestroy(): void }> & object = {
  connect(...args: unknown[]) {
    const { port, host = 'localhost', callback } = endpointOf(args, 'net.connect');
    if (port === undefined)
      throw coded('ERR_MISSING_ARGS', 'The "options" or "port" or "path" argument must be specified', TypeError);
    if (this.destroyed) {
      this._undestroy();
      Reflect.deleteProperty(this, 'write');
      this[LINK] = undefined;
    }
    if (callback) this.once('connect', callback);
    const link = linkOf(this);
    if (link.connection !== undefined) {
      const error = systemError(this.connecting ? 'EALREADY' : 'EISCONN', 'connect', { address: host, port });
      process.nextTick(() => this.destroy(error));
      return this;
    }
    this.connecting = true;
    link.at = running().placeOf(undefined);
    link.ports.connect(link, host, port);
    return this;
  },
  write(...args: unknown[]) {
    linkOf(this).at = running().placeOf(undefined);
    return Reflect.apply(write, this, args);
  },
  _write(chunk: string | Buffer, encoding: BufferEncoding, callback: AnyFunction) {
    transmit(this, [{ chunk, encoding }], callback);
  },
  _writev(chunks: Chunks, callback: AnyFunction) {
    transmit(this, chunks, callback);
  },
  _read() {},
  _final(callback: AnyFunction) {
    if (this.connecting) return void this.once('connect', () => this._final(callback));
    const link = linkOf(this);
    if (link.connection !== undefined && !link.hasEnded) link.send('end');
    link.hasEnded = true;
    process.nextTick(callback);
  },
  _destroy(error: Error | null, callback: AnyFunction) {
    const link = linkOf(this);
    link.close();
    this.connecting = false;
    callback(error);
    // Node's comes once the handle is closed, which is after ticks and promise jobs.
    current.turn!.afterJobs.push(() => {
      link.ports.sockets.delete(this);
      this.emit('close', Boolean(error));
    });
    if (link.isOpener || !this.server) return;
    this.server._connections--;
    closeIfDrained(this.server);
  },
  resetAndDestroy() {
    if (this.connecting) return this.once('connect', () => this.resetAndDestroy());
    if (this.pending) return this.destroy(coded('ERR_SOCKET_CLOSED', 'Socket is closed'));
    linkOf(this).close(true);
    return this.destroy();
  },
  setTimeout(milliseconds: number, callback?: AnyFunction) {
    if (this.destroyed) return this;
    const link = linkOf(this);
    this.timeout = milliseconds;
    clearTimeout(link.idleTimer);
    link.idleTimer = milliseconds > 0 ? setTimeout(() => this.emit('timeout'), milliseconds).unref() : undefined;
    if (callback) this[milliseconds > 0 ? 'once' : 'off']('timeout', callback);
    return this;
  },
  _getpeername() {
    return this.connecting ? {} : { ...this[LINK]?.remote };
  },
  _getsockname() {
    return this.destroyed ? {} : { ...this[LINK]?.local };
  },
  get pending() {
    return this.connecting || this.destroyed || this[LINK]?.connection === undefined;
  },
  ref() {
    linkOf(this).isReferenced = true;
    return this;
  },
  unref() {
    linkOf(this).isReferenced = false;
    return this;
  },
};

const SERVER: ThisType<Server> & object = {
  listen(...args: unknown[]) {
    const { port: asked, host = '::', signal, callback } = endpointOf(args, 'listen');
    const ports = ownPorts();
    if (this.listening)
      throw coded('ERR_SERVER_ALREADY_LISTEN', 'Listen method has been called more than once without closing.');
    if (callback) this.once('listening', callback);
    const found = ports.hosts.resolve(host);
    const address = EVERY_ADDRESS.includes(host) ? host : (found?.address ?? host);
    const port = asked || ports.freePort();
    const fail = (error: Error): Server => {
      process.nextTick(() => this.emit('error', error));
      return this;
    };
    if (!found && !net.isIP(host)) return fail(systemError('ENOTFOUND', 'getaddrinfo', { hostname: host }));
    if (found?.machine !== ports.name) return fail(systemError('EADDRNOTAVAIL', 'listen', { address, port }));
    if (ports.listeners.has(port)) return fail(systemError('EADDRINUSE', 'listen', { address, port }));
    this[LINK] = { server: this, address: { address, family: address === '::' ? 'IPv6' : 'IPv4', port } };
    ports.listeners.set(port, this[LINK]);
    signal?.addEventListener('abort', () => this.close(), { once: true });
    process.nextTick(() => (signal?.aborted ? this.close() : this.listening && this.emit('listening')));
    return this;
  },
  /** The method by which Node's own `listen` binds. */
  _listen2() {
    throw current.turn!.escaped('used net.Server.prototype._listen2');
  },
  close(callback?: AnyFunction) {
    const errors = this.listening ? [] : [coded('ERR_SERVER_NOT_RUNNING', 'Server is not running.')];
    if (typeof callback === 'function') this.once('close', () => callback(...errors));
    if (this.listening) ownPorts().listeners.delete(this[LINK]!.address.port);
    this[LINK] = undefined;
    closeIfDrained(this);
    return this;
  },
  address() {
    return this[LINK] ? { ...this[LINK].address } : null;
  },
  get listening() {
    return this[LINK] !== undefined;
  },
};

export function replaceSockets(): void {
  Object.defineProperties(net.Socket.prototype, Object.getOwnPropertyDescriptors(SOCKET));
  Object.defineProperties(net.Server.prototype, Object.getOwnPropertyDescriptors(SERVER));
}
