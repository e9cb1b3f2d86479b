import { type ChildProcess, execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { createConnection } from 'mysql2/promise';
import { Client } from 'pg';

/** Throw-away database servers on loopback, for the tests and the benchmark. */

export type Product = 'postgres' | 'mariadb' | 'mysql';

export const PASSWORD = 'se/cret#1@x';
const POSTGRES = '/usr/lib/postgresql';
const MARIADB = '/usr/sbin/mariadbd';
/** Debian has no MySQL, and its `mysqld` is MariaDB's. `.ci/run` installs conda-forge's here. */
const MYSQL = process.env.MYSQLD ?? '/opt/percolab/mysql/bin/mysqld';
const START_MILLISECONDS = 60_000;

export interface ServerOptions {
  /** More arguments for the server, which runs in its folder, where `files` are. */
  readonly args?: readonly string[];
  readonly files?: Readonly<Record<string, string>>;
}

function postgresProgram(name: string): string | undefined {
  const versions = existsSync(POSTGRES) ? readdirSync(POSTGRES).sort((a, b) => Number(b) - Number(a)) : [];
  return versions.map((version) => join(POSTGRES, version, 'bin', name)).find(existsSync);
}

export function isInstalled(product: Product): boolean {
  return product === 'postgres'
    ? postgresProgram('initdb') !== undefined
    : existsSync(product === 'mysql' ? MYSQL : MARIADB);
}

export async function unusedPort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** No server runs as root. */
function unprivileged(): { uid?: number; gid?: number } {
  const idOf = (flag: string): number => Number(execFileSync('id', [flag, 'nobody']));
  return process.getuid?.() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : {};
}

export interface BareConnection {
  /** Sends values as bound parameters. */
  query(sql: string, values?: readonly (string | number | null)[]): Promise<unknown[][]>;
  end(): Promise<void>;
}

/** A server with a database `test`, and two users with `PASSWORD`: `admin`, and `plain`, who may only use that database. */
export class ThrowAwayServer {
  readonly folder = mkdtempSync(join(tmpdir(), 'percolab-server-'));
  private readonly data = join(this.folder, 'data');
  private readonly user = { ...unprivileged(), cwd: this.folder };
  private child: ChildProcess | undefined;

  private constructor(
    readonly product: Product,
    readonly port: number,
    /** Changes to these arguments apply from the next `run`. */
    public args: readonly string[],
  ) {}

  static async start(product: Product, { args = [], files = {} }: ServerOptions = {}): Promise<ThrowAwayServer> {
    if (!isInstalled(product)) throw new Error(`${product} is not installed`);
    const server = new ThrowAwayServer(product, await unusedPort(), args);
    try {
      await server.install(files);
      return server;
    } catch (error) {
      await server.remove();
      throw error;
    }
  }

  url(user = 'admin', password = PASSWORD): string {
    return `${this.product}://${user}:${encodeURIComponent(password)}@127.0.0.1:${this.port}/test`;
  }

  async connect(url = this.url()): Promise<BareConnection> {
    if (this.product === 'postgres') {
      const client = new Client(url).on('error', () => {});
      await client.connect();
      return {
        query: async (text, values) =>
          (await client.query({ text, values: values && [...values], rowMode: 'array' })).rows,
        end: () => client.end(),
      };
    }
    const connection = (await createConnection({ uri: url, rowsAsArray: true, allowPublicKeyRetrieval: true })).on(
      'error',
      () => {},
    );
    return {
      query: async (sql, values) =>
        (await (values ? connection.execute(sql, [...values]) : connection.query(sql)))[0] as never,
      end: () => connection.end(),
    };
  }

  /** Starts the server on its existing data, and waits until it answers. */
  async run(url = this.url()): Promise<void> {
    const { folder, data, port } = this;
    const [program, args] =
      this.product === 'postgres'
        ? [postgresProgram('postgres')!, ['-D', data, '-h', '127.0.0.1', '-p', `${port}`, '-k', folder, '-F']]
        : [
            this.product === 'mysql' ? MYSQL : MARIADB,
            [
              ...this.innodbOptions(),
              '--bind-address=127.0.0.1',
              `--port=${port}`,
              `--socket=${join(folder, 'socket')}`,
              `--init-file=${join(folder, 'users.sql')}`,
            ],
          ];
    const child = spawn(program, [...args, ...this.args], { ...this.user, stdio: 'ignore' });
    this.child = child;
    for (const deadline = Date.now() + START_MILLISECONDS; ; await delay(50)) {
      try {
        return await (await this.connect(url)).end();
      } catch (error) {
        if (child.exitCode !== null || Date.now() > deadline) throw error;
      }
    }
  }

  /** Ends the server as a crash would. SIGQUIT does that to all of PostgreSQL's processes. */
  async kill(): Promise<void> {
    const { child } = this;
    if (child === undefined || child.exitCode !== null || child.signalCode !== null) return;
    child.kill(this.product === 'postgres' ? 'SIGQUIT' : 'SIGKILL');
    await once(child, 'exit');
  }

  async remove(): Promise<void> {
    await this.kill();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Commits reach the operating system, so they outlive a killed server, but are not flushed to the disk. */
  private innodbOptions(): string[] {
    return [
      '--no-defaults',
      `--datadir=${this.data}`,
      '--skip-name-resolve',
      ...(this.product === 'mysql'
        ? ['--innodb-redo-log-capacity=8M', '--mysqlx=off', '--skip-log-bin']
        : ['--innodb-log-file-size=8M']),
      '--innodb-buffer-pool-size=32M',
      '--innodb-flush-log-at-trx-commit=2',
    ];
  }

  private async install(files: Readonly<Record<string, string>>): Promise<void> {
    const { folder, data, user } = this;
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text, { mode: 0o600 });
    for (const name of ['.', ...Object.keys(files)]) {
      if (user.uid !== undefined) chownSync(join(folder, name), user.uid, user.gid!);
    }
    const execute = (program: string, args: string[]) => promisify(execFile)(program, args, user);
    if (this.product !== 'postgres') {
      const users = ['admin', 'plain'].map((name) => `CREATE USER IF NOT EXISTS ${name} IDENTIFIED BY '${PASSWORD}';`);
      const grants = [
        'CREATE DATABASE IF NOT EXISTS test;',
        'GRANT ALL ON *.* TO admin WITH GRANT OPTION;',
        'GRANT ALL ON test.* TO plain;',
      ];
      writeFileSync(join(folder, 'users.sql'), [...users, ...grants].join('\n'));
      if (this.product === 'mysql') await execute(MYSQL, [...this.innodbOptions(), '--initialize-insecure']);
      else await execute('mariadb-install-db', [...this.innodbOptions(), '--skip-test-db']);
      return this.run();
    }
    writeFileSync(join(folder, 'password'), PASSWORD);
    const options = ['--no-sync', '--no-locale', '--encoding=UTF8', '--auth=password', '--pwfile=password'];
    await execute(postgresProgram('initdb')!, ['-D', data, '-U', 'admin', ...options]);
    const first = this.url().replace(/test$/, 'postgres');
    await this.run(first);
    const admin = await this.connect(first);
    await admin.query(`CREATE USER plain PASSWORD '${PASSWORD}'`);
    await admin.query('CREATE DATABASE test OWNER plain');
    await admin.end();
  }
}
