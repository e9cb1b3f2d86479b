import { once } from 'node:events';
import { createServer } from 'node:net';
import { inspect } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { unusedPort } from '../../bench/servers';
import { Address } from '../../src/database/address';
import { inProcess } from '../cli';

test('an address shows its host and port, and nothing else of the URL', () => {
  const address = new Address(' PostgreSQL://me:hun%2Fter2@127.0.0.1:1/db?password=other ');
  expect(address).toMatchObject({ protocol: 'postgres', place: '127.0.0.1:1' });
  expect(JSON.stringify(address) + inspect(address)).not.toMatch(/hun|other/);
  expect(address.redact('hun/ter2,\nhun%2Fter2 or other')).toBe('***, *** or ***');
  expect(new Address('mariadb://me@[::1]/db').protocol).toBe('mysql');
});

test.each([
  ['postgresql://me@/db?host=/run/pg', '/run/pg:5432'],
  ['postgresql:///db?host=a,b&port=1', 'a:1,b:1'],
  ['postgresql://a:1,[::1]:2,%2Frun/db?target_session_attrs=read-write', 'a:1,[::1]:2,/run:5432'],
  ['postgresql://a:1/db?user=me@example', 'a:1'],
  ['mysql://me:p@ss@a/db', 'a:3306'],
  ['mysql://me@localhost/db?socket=(/run/my.sock)', '/run/my.sock'],
])('%s is at %s', (url, place) => {
  expect(new Address(url).place).toBe(place);
});

test.each([
  ['hunter2', 'takes a URL'],
  ['redis://me:hunter2@127.0.0.1', 'takes a URL'],
  ['postgres:///hunter2', 'names no host'],
  ['postgres://me:hunter2/x@127.0.0.1/db', '%2F'],
  ['postgres://me:12/hunter2@127.0.0.1/db', '%2F'],
  ['mysql://me:12#hunter2@127.0.0.1/db', '%23'],
  ['mysql://me:12?hunter2@127.0.0.1/db', '%3F'],
  ['mysql://me:hunter2%@127.0.0.1/db', '%25'],
  ['mysql://me:12?hunter2=x@127.0.0.1/db', '%3F'],
  ['postgres://me@127.0.0.1/db?password=a&hunter2', 'parameter number 2 would have no effect'],
  ['postgres://me@127.0.0.1/db?sslmod=hunter2', '"sslmod" would have no effect'],
  ['postgres://me@127.0.0.1/db?socket=hunter2', '"socket" would have no effect'],
  ['mysql://me@127.0.0.1/db?options=hunter2', '"options" would have no effect'],
  ['mysql://me@127.0.0.1/db?__proto__=hunter2', 'would have no effect'],
  ['mysql://me@127.0.0.1/db?sslmode=hunter2', 'sslmode must be one of'],
  ['mysql://me@127.0.0.1/db?sslmode=constructor', 'sslmode must be one of'],
  ['mysql://me@127.0.0.1/db?useSSL', 'useSSL must be one of'],
  ['mysql://me@127.0.0.1/db?ssl={"hunter2":1}', 'must be JSON with only'],
  ['mysql://me@127.0.0.1/db?ssl-mode=REQUIRED&sslmode=disable', 'given twice'],
  ['mysql://me@127.0.0.1/db?useSSL=false&sslmode=require', 'turns TLS off'],
  ['mysql://me@127.0.0.1/db?ssl-ca=hunter2', 'cannot read the file'],
  ['postgres://me@127.0.0.1/db?gssencmode=require', 'gssencmode must be'],
  ['postgres://me@127.0.0.1/db?target_session_attrs=standby', 'target_session_attrs must be'],
  ['postgres://me@127.0.0.1:99999/db', 'a port must be'],
  ['postgres://me@/db?host=a,b,c&port=1,2', 'one for each host'],
])('%s is refused without being quoted', (url, cause) => {
  expect(() => new Address(url)).toThrow(cause);
  expect(() => new Address(url)).not.toThrow('hunter2');
});

test.each(['postgres', 'mysql'])(
  'a silent %s server is given up in time, with no second try in clear text',
  async (scheme) => {
    const closings = [];
    const server = createServer((socket) => closings.push(once(socket.resume(), 'close'))).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close());
    const place = `127.0.0.1:${server.address().port}`;
    const url = `${scheme}://me@${place}/db?connectTimeout=300`;
    const { status, stderr } = await inProcess(['record', '--isolation', 'serializable', '--db', url]);
    expect([status, stderr]).toEqual([2, `error: cannot connect to ${place}: no answer in 0.3 s\n`]);
    expect(await Promise.all(closings)).toHaveLength(1);
  },
);

test('a server that is not there, and a mistyped command, get one line without the password', async () => {
  const place = `me:hunter2@127.0.0.1:${await unusedPort()}/db`;
  for (const [cause, ...args] of [
    ['ECONNREFUSED', 'record', '--isolation', 'serializable', '--db', `mysql://${place}`],
    ['unknown option', 'sweep', `--db=mysql://${place}`],
    ['--crashes does not apply', 'explore', '--crashes', '1', '--db', `mysql://${place}`],
  ]) {
    const { status, stdout, stderr } = await inProcess(args);
    expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
    expect(stderr).toMatch(/^error: .*\n$/);
    expect(stderr).toContain(cause);
    expect(stderr).not.toContain('hunter2');
  }
});
