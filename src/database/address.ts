import { userInfo } from 'node:os';
import { resolve } from 'node:path';
import type { ConnectionOptions } from 'mysql2';
import type { ClientConfig } from 'pg';
import { InputError } from '../support/input-error';
import { meaningOf, Parameters, refusal } from './parameters';
import { type Tls, tlsOf } from './tls';

export type Protocol = 'postgres' | 'mysql';

const PROTOCOLS = new Map<string | undefined, Protocol>([
  ['postgres', 'postgres'],
  ['postgresql', 'postgres'],
  ['mysql', 'mysql'],
  ['mariadb', 'mysql'],
]);
const FORM = 'write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, or with postgresql://, mysql:// or mariadb://';
const ESCAPES = 'in a user name or password, write / as %2F, ? as %3F, # as %23 and % as %25';
/** The class `URL` takes neither a list of hosts nor a user without a host. */
const PARTS = /^(?:([^:/?#]*)(?::([^/?#]*))?@)?(\([^)@]*\)|[^/?#@]*)(?:\/([^?#@]*))?(?:\?([^#]*))?$/;
const HOST = /^(?:\[([^\]]*)\]|([^:[\]]*))(?::(\d*))?$/;
const CONNECT_MILLISECONDS = 5_000;

/** One way to reach a server. */
export interface Route {
  /** A name, a number, or a path: that of MySQL's socket, or of the folder that holds PostgreSQL's. */
  readonly host: string;
  readonly port: number;
  readonly place: string;
  /** Absent for a connection in clear text. */
  readonly tls?: Tls;
}

export interface Login {
  readonly user: string;
  readonly password: string | undefined;
  readonly database: string | undefined;
  readonly timeoutMilliseconds: number;
  readonly postgres?: ClientConfig & { readonly needsChannelBinding: boolean };
  readonly mysql?: ConnectionOptions;
}

/** Where a server is. All that may be secret is in private fields, out of reach of documents and logs. */
export class Address {
  readonly protocol: Protocol;
  /** The host and port that last answered, or else all of them. No more of the URL is ever shown. */
  place: string;
  #routes: readonly Route[];
  readonly #login: Login;
  readonly #passwords: readonly string[];

  /** No message quotes the text, since in a URL that cannot be read any part may be the password. */
  constructor(text: string) {
    const [, scheme, rest] = /^(\w+):\/\/(.*)$/s.exec(text.trim()) ?? [];
    const protocol = PROTOCOLS.get(scheme?.toLowerCase());
    if (protocol === undefined) throw new InputError(`--db takes a URL; ${FORM}`);
    const isPostgres = protocol === 'postgres';
    const [, user, password = '', hosts, database, query = ''] = PARTS.exec(rest) ?? unreadable();
    const pairs = (isPostgres ? query : query.replaceAll('+', ' ')).split('&').filter(Boolean);
    // An unescaped ? ends the host early, and leaves the rest of the password, and the @, in the query.
    if (user === undefined && pairs.some((pair) => pair.split('=')[0].includes('@'))) unreadable();
    if (user === undefined && hosts.includes(':') && query.includes('@') && database === undefined) unreadable();
    const parameters = new Parameters(
      pairs.map((pair) => pair.split(/=(.*)/s)).map(([k, v]) => [decoded(k), decoded(v)]),
    );
    const { PGUSER, PGPASSWORD, MYSQL_PWD } = process.env;
    const tls = tlsOf(parameters, isPostgres);
    // Drivers for Node and Java count milliseconds, and spell the name their own way.
    const timeout = (parameters.number('connect_timeout') ?? 0) * (parameters.isSpelt('connectTimeout') ? 1 : 1000);
    this.protocol = protocol;
    this.#routes = routesOf(hosts, parameters, isPostgres, tls);
    this.#login = {
      user: parameters.text('user') || decoded(user) || (isPostgres && PGUSER) || userInfo().username,
      password: parameters.text('password') || decoded(password) || (isPostgres ? PGPASSWORD : MYSQL_PWD),
      database: parameters.text('dbname', 'database') || decoded(database) || undefined,
      timeoutMilliseconds: timeout || CONNECT_MILLISECONDS,
      ...(isPostgres ? { postgres: postgresOptions(parameters) } : { mysql: mysqlOptions(parameters) }),
    };
    parameters.refuseTheRest();
    this.place = [...new Set(this.#routes.map(({ place }) => place))].join(',');
    this.#passwords = [password, decoded(password), this.#login.password, tls.context.passphrase]
      .filter((each): each is string => Boolean(each))
      .sort((a, b) => b.length - a.length);
  }

  /** For the driver alone. The routes are in the order in which to try them. */
  secrets(): { readonly login: Login; readonly routes: readonly Route[] } {
    return { login: this.#login, routes: this.#routes };
  }

  /** Later connections try this host first, and only in this way, so that TLS which once worked is never given up. */
  pin(route: Route): void {
    this.place = route.place;
    this.#routes = [route, ...this.#routes.filter(({ place }) => place !== route.place)];
  }

  /** Makes a message of the driver's or the server's fit to show: one line, without a password. */
  redact(message: string): string {
    return this.#passwords.reduce((text, password) => text.replaceAll(password, '***'), message).replace(/\s+/g, ' ');
  }
}

function unreadable(): never {
  throw new InputError(`cannot read the URL after --db; ${FORM}; ${ESCAPES}`);
}

function decoded(text = ''): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return unreadable();
  }
}

/** As in libpq, the parameters `host` and `port` are lists too, and override what comes before the path. */
function routesOf(authority: string, parameters: Parameters, isPostgres: boolean, tls: Tls): Route[] {
  const { PGHOST, PGPORT } = isPostgres ? process.env : ({} as NodeJS.ProcessEnv);
  const written = authority.split(',').map((each) => HOST.exec(each) ?? unreadable());
  const listOf = (given: string | undefined, before: string[], inherited: string | undefined): string[] =>
    (given || (before.some(Boolean) ? undefined : inherited))?.split(',') ?? before;
  const hosts = listOf(
    isPostgres ? parameters.text('host') : parameters.text('host', 'socket', 'socketPath', 'unix_socket'),
    written.map(([, bracketed, name]) => decoded(bracketed ?? name)),
    PGHOST,
  );
  const ports = listOf(
    parameters.text('port'),
    written.map(([, , , port]) => port),
    PGPORT,
  );
  if (ports.length > 1 && ports.length !== hosts.length) throw refusal('there must be one port, or one for each host');
  return hosts.flatMap((name, index): Route[] => {
    const bare = name.trim().replace(/^\((.*)\)$/, '$1');
    // A default would reach a server that the user never named.
    if (bare === '') {
      const socket = isPostgres ? 'host=FOLDER' : 'socket=FILE';
      throw new InputError(`the URL after --db names no host; ${FORM}; for a socket, add ?${socket}`);
    }
    const isSocket = bare.startsWith('/') || (!isPostgres && !!parameters.text('socket', 'socketPath', 'unix_socket'));
    const host = isSocket ? resolve(bare) : bare;
    const port = Number(ports[ports.length > 1 ? index : 0] || (isPostgres ? 5432 : 3306));
    if (!Number.isInteger(port) || port < 1 || port > 65_535) throw refusal('a port must be from 1 to 65535');
    const place = isSocket && !isPostgres ? host : `${host.includes(':') ? `[${host}]` : host}:${port}`;
    const clear = { host, port, place };
    if (tls.mode === 'disable' || (tls.mode === 'prefer' && isSocket)) return [clear];
    return tls.mode === 'prefer' ? [{ ...clear, tls }, clear] : [{ ...clear, tls }];
  });
}

function postgresOptions(parameters: Parameters): Login['postgres'] {
  // These values ask for what is done anyway.
  parameters.choice('target_session_attrs', { any: true, 'read-write': true, primary: true });
  parameters.choice('gssencmode', { disable: true, prefer: true });
  parameters.choice('client_encoding', { utf8: true });
  parameters.choice('uselibpqcompat', { true: true });
  parameters.choice('sslsni', { 1: true });
  const idleSeconds = parameters.number('keepalives_idle');
  const word = parameters.text('channel_binding') ?? (process.env.PGCHANNELBINDING || 'prefer');
  const binding = meaningOf('channel_binding', word, { disable: 'disable', prefer: 'prefer', require: 'require' });
  return {
    application_name: parameters.text('application_name'),
    fallback_application_name: parameters.text('fallback_application_name') ?? 'percolab',
    options: parameters.text('options'),
    statement_timeout: parameters.number('statement_timeout'),
    lock_timeout: parameters.number('lock_timeout'),
    idle_in_transaction_session_timeout: parameters.number('idle_in_transaction_session_timeout'),
    query_timeout: parameters.number('query_timeout'),
    keepAlive: parameters.flag('keepalives') ?? true,
    keepAliveInitialDelayMillis: 1000 * (idleSeconds ?? 0),
    sslnegotiation: parameters.choice('sslnegotiation', { postgres: 'postgres', direct: 'direct' } as const),
    enableChannelBinding: binding !== 'disable',
    needsChannelBinding: binding === 'require',
  };
}

function mysqlOptions(parameters: Parameters): Login['mysql'] {
  return {
    charset: parameters.text('charset'),
    compress: parameters.flag('compress'),
    allowPublicKeyRetrieval: parameters.flag('allowPublicKeyRetrieval') ?? parameters.flag('get-server-public-key'),
    serverPublicKey: parameters.text('serverPublicKey') ?? parameters.file('server-public-key-path'),
    enableCleartextPlugin: parameters.flag('enableCleartextPlugin'),
  };
}
