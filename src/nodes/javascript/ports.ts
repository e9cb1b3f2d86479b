import net from 'node:net';
import { systemError } from '../errors';
import type { Packet } from '../runtime';
import { EVERY_ADDRESS, type Hosts, LOOPBACK } from './hosts';

/** The part of TCP that a machine's kernel plays: it turns packets into the events of sockets, and back. */

const FIRST_EPHEMERAL_PORT = 32_768;
/** Node reads about this far ahead of a paused socket. The rest stays with the kernel. */
const BYTES_READ_AHEAD = 65_536;
/** Where a socket without a handle keeps its counts. */
const [BYTES_READ, BYTES_WRITTEN] = ['kBytesRead', 'kBytesWritten'].map(
  (name) => Object.getOwnPropertySymbols(new net.Socket()).find((key) => key.description === name)!,
);
export const LINK = Symbol('link');

/** The fields that Node's own code keeps, and its types leave out. */
export interface Socket extends Omit<net.Socket, 'connecting' | 'timeout'> {
  [LINK]?: Link | undefined;
  connecting: boolean;
  timeout?: number;
  server?: Server;
  parser?: { remove(): void; close(): void } | null;
}

export interface Server extends net.Server {
  [LINK]?: Listener;
  allowHalfOpen: boolean;
  pauseOnConnect: boolean;
  _connections: number;
  _unref: boolean;
}

export interface Listener {
  readonly server: Server;
  readonly address: net.AddressInfo;
}

/** One end of a connection. */
export class Link {
  connection: string | undefined = undefined;
  isOpener = true;
  /** The other machine's name. */
  peer = '';
  local: Partial<net.AddressInfo> = {};
  remote: Partial<net.AddressInfo> = {};
  hasEnded = false;
  hasHeardEnd = false;
  /** Set by a reset. One that follows the other side's end shows only at the next write. */
  isBroken = false;
  isReferenced = true;
  /** Where the code asked for the next packet. */
  at: string | undefined = undefined;
  idleTimer: NodeJS.Timeout | undefined = undefined;

  constructor(
    readonly ports: Ports,
    readonly socket: Socket,
  ) {
    socket[LINK] = this;
    ports.sockets.add(socket);
  }

  get key(): string {
    return keyOf(this.connection!, this.isOpener);
  }

  send(kind: Packet['kind'], more?: Partial<Packet>): void {
    const { connection, isOpener, peer, at } = this;
    this.ports.emit({ kind, connection: connection!, isFromOpener: isOpener, to: peer, at, ...more });
    this.at = undefined;
    if (kind !== 'data') return;
    this.idleTimer?.refresh();
    this.count(BYTES_WRITTEN, more!.bytes!);
  }

  receive({ kind, bytes }: Packet): void {
    const { socket } = this;
    if (kind !== 'reset') this.idleTimer?.refresh();
    if (kind === 'accept') {
      socket.connecting = false;
      socket.emit('connect');
      socket.emit('ready');
      if (!socket.isPaused()) socket.read(0);
    } else if (kind === 'data') {
      this.count(BYTES_READ, bytes!);
      socket.push(Buffer.from(bytes!, 'latin1'));
    } else if (kind === 'end') {
      this.hasHeardEnd = true;
      socket.push(null);
      socket.read(0);
    } else {
      this.hasEnded = this.isBroken = true;
      const { address, port } = this.remote;
      if (socket.connecting) socket.destroy(systemError('ECONNREFUSED', 'connect', { address, port }));
      else if (!this.hasHeardEnd) socket.destroy(systemError('ECONNRESET', 'read'));
    }
  }

  /** Linux resets a connection that is closed with data unread. */
  close(isAbrupt = this.socket.connecting || this.socket.readableLength > BYTES_READ_AHEAD): void {
    clearTimeout(this.idleTimer);
    if (this.connection === undefined || !this.ports.links.delete(this.key) || this.isBroken) return;
    if (isAbrupt) this.send('reset');
    else if (!this.hasEnded) this.send('end');
    if (!this.hasHeardEnd) this.ports.closing.add(this.key);
  }

  private count(counter: symbol, bytes: string): void {
    Reflect.set(this.socket, counter, Reflect.get(this.socket, counter) + bytes.length);
  }
}

function keyOf(connection: string, isOpener: boolean): string {
  return isOpener ? connection : `${connection}'`;
}

/** A machine's connections and listening ports. */
export class Ports {
  readonly links = new Map<string, Link>();
  /** The keys of the links that were closed before the other side's end came. */
  readonly closing = new Set<string>();
  readonly listeners = new Map<number, Listener>();
  /** Those that have not emitted `close`, connected or not, oldest first. */
  readonly sockets = new Set<Socket>();
  /** The count goes on after a restart, so that an old connection is never taken for a new one. */
  private portsUsed = 0;

  constructor(
    readonly hosts: Hosts,
    readonly emit: (packet: Packet) => void,
  ) {}

  get name(): string {
    return this.hosts.own;
  }

  /** Whether something here keeps a process from ending. */
  get isAwaited(): boolean {
    for (const { server } of this.listeners.values()) if (!server._unref) return true;
    return [...this.links.values()].some((link) => link.isReferenced && !link.hasHeardEnd);
  }

  freePort(): number {
    const port = FIRST_EPHEMERAL_PORT + (this.portsUsed++ % FIRST_EPHEMERAL_PORT);
    return this.listeners.has(port) ? this.freePort() : port;
  }

  connect(link: Link, host: string, port: number): void {
    const { machine, address } = this.hosts.resolve(host) ?? {};
    if (machine === undefined) {
      const error = net.isIP(host)
        ? systemError('EHOSTUNREACH', 'connect', { address: host, port })
        : systemError('ENOTFOUND', 'getaddrinfo', { hostname: host });
      // Not at once, so that code which tries again without a pause still lets others run.
      setTimeout(() => link.socket.destroy(error));
      return;
    }
    const own = address === LOOPBACK ? address : this.hosts.addressOf(this.name);
    link.connection = `${this.name} ${FIRST_EPHEMERAL_PORT + this.portsUsed}`;
    link.local = { address: own, family: 'IPv4', port: this.freePort() };
    link.remote = { address, family: 'IPv4', port };
    link.peer = machine;
    this.links.set(link.key, link);
    link.send('connect', { ends: [link.local, link.remote] as net.AddressInfo[] });
  }

  receive(packet: Packet, from: string): void {
    const { kind, connection, isFromOpener } = packet;
    const key = keyOf(connection, !isFromOpener);
    const link = this.links.get(key);
    if (link) link.receive(packet);
    else if (kind === 'connect' && this.accept(packet, from)) return;
    else if (kind !== 'reset' && !(kind === 'end' && this.closing.delete(key)))
      this.emit({ kind: 'reset', connection, isFromOpener: !isFromOpener, to: from });
  }

  /** The process has ended, and the kernel closes its connections. */
  closeAll(): void {
    for (const link of this.links.values()) link.close();
  }

  /** Lets go of a process that has ended. None of its code may be on the stack, since that may be within a parser. */
  release(): void {
    for (const socket of this.sockets) {
      // An HTTP parser holds on to its socket from outside the heap, until it is closed.
      socket.parser?.remove?.();
      socket.parser?.close?.();
    }
    this.sockets.clear();
    this.links.clear();
    this.listeners.clear();
  }

  private accept({ connection, ends }: Packet, from: string): boolean {
    const { server, address: bound } = this.listeners.get(ends![1].port) ?? {};
    if (!server || ![...EVERY_ADDRESS, ends![1].address].includes(bound!.address)) return false;
    const [remote, local] = bound!.family === 'IPv6' ? ends!.map(asIPv6) : ends!;
    const socket = new net.Socket({ allowHalfOpen: server.allowHalfOpen }) as unknown as Socket;
    const link = Object.assign(new Link(this, socket), { connection, isOpener: false, peer: from, local, remote });
    this.links.set(link.key, link);
    link.send('accept');
    if (server.maxConnections !== null && server._connections >= server.maxConnections) {
      const { localAddress, localPort, localFamily, remoteAddress, remotePort, remoteFamily } = socket;
      socket.destroy();
      server.emit('drop', { localAddress, localPort, localFamily, remoteAddress, remotePort, remoteFamily });
      return true;
    }
    server._connections++;
    Object.assign(socket, { server, _server: server });
    if (server.pauseOnConnect) socket.pause();
    server.emit('connection', socket);
    return true;
  }
}

/** How a server that listens on `::` sees an address. */
function asIPv6({ address, port }: net.AddressInfo): net.AddressInfo {
  return { address: `::ffff:${address}`, family: 'IPv6', port };
}
