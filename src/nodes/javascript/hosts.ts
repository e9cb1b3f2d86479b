import dns from 'node:dns';
import net from 'node:net';
import os from 'node:os';
import { promisify } from 'node:util';
import { systemError } from '../errors';
import { type AnyFunction, replace, running } from './turn';

/** The names and addresses of a cluster's machines. */

export const LOOPBACK = '127.0.0.1';
export const EVERY_ADDRESS = ['0.0.0.0', '::'];
const OWN_NAMES = ['localhost', '::1', '', ...EVERY_ADDRESS];

/** What one machine knows of the others. */
export class Hosts {
  constructor(
    readonly own: string,
    private readonly servers: readonly string[],
  ) {}

  addressOf(machine: string): string {
    const place = this.servers.indexOf(machine) + 1;
    if (place > 0) return `10.0.${place >> 8}.${place & 255}`;
    const client = Number(/^client-(\d+)$/.exec(machine)?.[1] ?? -1) + 2;
    return `10.1.${client >> 8}.${client & 255}`;
  }

  /** The machine that a name or an address means, and that address. */
  resolve(given: string): { machine: string; address: string } | undefined {
    const host = given.toLowerCase().replace(/\.$|^::ffff:/g, '');
    if (OWN_NAMES.includes(host) || /^127(\.\d+){3}$/.test(host)) return { machine: this.own, address: LOOPBACK };
    const machine = [...this.servers, this.own].find(
      (each) => each.toLowerCase() === host || this.addressOf(each) === host,
    );
    return machine === undefined ? undefined : { machine, address: this.addressOf(machine) };
  }
}

function ownHosts(): Hosts {
  return Reflect.get(running().ports!, 'hosts');
}

async function lookUp(hostname: string, options?: { all?: boolean }): Promise<object> {
  const address = net.isIP(hostname) ? hostname : ownHosts().resolve(hostname)?.address;
  // Not at once, so that code which tries again without a pause still lets others run.
  await new Promise((resolve) => setTimeout(resolve));
  if (address === undefined) throw systemError('ENOTFOUND', 'getaddrinfo', { hostname });
  const found = { address, family: net.isIP(address) };
  return options?.all ? [found] : found;
}

function interfaceAt(address: string): os.NetworkInterfaceInfo[] {
  const [netmask, mac, cidr] = ['255.0.0.0', '00:00:00:00:00:00', `${address}/8`];
  return [{ address, netmask, family: 'IPv4', mac, internal: address === LOOPBACK, cidr }];
}

export function replaceHostNames(): void {
  const lookup = (hostname: string, ...rest: unknown[]): void => {
    const callback = rest.pop() as AnyFunction;
    lookUp(hostname, Object(rest[0])).then(
      (found) => process.nextTick(callback, null, ...(Array.isArray(found) ? [found] : Object.values(found))),
      (error) => process.nextTick(callback, error),
    );
  };
  Reflect.set(dns, 'lookup', Object.assign(lookup, { [promisify.custom]: lookUp }));
  Reflect.set(dns.promises, 'lookup', lookUp);
  // Each name has one address, so there is no order to choose.
  for (const owner of [dns, dns.promises]) replace(owner, 'setDefaultResultOrder', () => {});
  for (const name of ['setDefaultAutoSelectFamily', 'setDefaultAutoSelectFamilyAttemptTimeout'])
    replace(net, name, () => {});
  replace(os, 'hostname', () => ownHosts().own);
  replace(os, 'networkInterfaces', () => {
    const hosts = ownHosts();
    return { lo: interfaceAt(LOOPBACK), eth0: interfaceAt(hosts.addressOf(hosts.own)) };
  });
}
