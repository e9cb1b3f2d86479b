import http from 'node:http';
import { fetch } from './fetch';
import type { Ports, Socket } from './ports';
import { WRITTEN_AT } from './sockets';
import { replace, running } from './turn';

/** `node:http` runs as it is, on simulated sockets, but for the little that it shares or takes from the real machine. */

function giveEachProcessAnAgent(): void {
  const agents = new WeakMap<object, http.Agent>();
  // Both `http.globalAgent` and each request look here.
  Object.defineProperty(require('node:_http_agent'), 'globalAgent', {
    get() {
      const process = running();
      if (process && !agents.has(process))
        agents.set(process, new http.Agent({ keepAlive: true, scheduling: 'lifo', timeout: 5_000 }));
      return agents.get(process);
    },
    set: (agent) => agents.set(running(), agent),
  });
}

/** Node takes the date of a response from the real clock. */
function dateResponses(): void {
  type Response = { sendDate: boolean; _header: string };
  replace(http.ServerResponse.prototype, '_storeHeader', function (this: Response, _turn, _args, real) {
    const { sendDate } = this;
    this.sendDate = false;
    real();
    this.sendDate = sendDate;
    if (sendDate && !/\r\ndate:/i.test(this._header))
      this._header = `${this._header.slice(0, -2)}Date: ${new Date().toUTCString()}\r\n\r\n`;
  });
}

/** Node closes a server's connections in the order of their places in memory. */
function closeConnectionsInOrder(): void {
  const server = http.createServer();
  server.emit('listening');
  const list = Object.getOwnPropertySymbols(server).find((key) => key.description === 'http.server.connections');
  server.close();
  for (const name of ['all', 'idle']) {
    replace(Object.getPrototypeOf(Reflect.get(server, list!)), name, (_turn, _args, real) => {
      const parsers = real() as Socket['parser'][];
      const { sockets } = running().ports as Ports;
      return [...sockets].map(({ parser }) => parser).filter((parser) => parsers.includes(parser));
    });
  }
}

export function replaceHttp(): void {
  Object.defineProperty(globalThis, 'fetch', { value: fetch, writable: true, configurable: true });
  for (const name of ['write', 'end']) {
    replace(http.OutgoingMessage.prototype, name, function (this: object, _turn, _args, real) {
      Reflect.set(this, WRITTEN_AT, running().placeOf(undefined));
      return real();
    });
  }
  // The package undici reports each of its requests here, for observers that cannot exist.
  replace(Object.getPrototypeOf(performance), 'markResourceTiming', () => {});
  giveEachProcessAnAgent();
  dateResponses();
  closeConnectionsInOrder();
}
