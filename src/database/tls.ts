import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { SecureContextOptions } from 'node:tls';
import { contentsOf, meaningOf, type Parameters, refusal } from './parameters';

/** libpq's modes, weakest first. From `require` on, no connection is made in clear text. */
const MODES = ['disable', 'prefer', 'require', 'verify-ca', 'verify-full'] as const;

type Mode = (typeof MODES)[number];

export interface Tls {
  readonly mode: Mode;
  readonly context: Pick<SecureContextOptions, 'passphrase' | 'ciphers' | 'minVersion' | 'maxVersion'> &
    Partial<Record<'ca' | 'cert' | 'key' | 'crl', string>>;
}

/** The values that libpq, MySQL's client, and the drivers for Node, Java and Go have for them. */
const WORDS: Readonly<Record<string, Mode>> = {
  disable: 'disable',
  disabled: 'disable',
  false: 'disable',
  0: 'disable',
  allow: 'prefer',
  prefer: 'prefer',
  preferred: 'prefer',
  require: 'require',
  required: 'require',
  'no-verify': 'require',
  'skip-verify': 'require',
  'verify-ca': 'verify-ca',
  'verify-full': 'verify-full',
  'verify-identity': 'verify-full',
  true: 'verify-full',
  1: 'verify-full',
};

const VERSIONS = { 'TLSv1.2': 'TLSv1.2', 'TLSv1.3': 'TLSv1.3' };

/** What the driver `mysql2` reads in `ssl={...}`, besides its two switches. */
const CONTEXT_FIELDS = ['ca', 'cert', 'key', 'crl', 'passphrase', 'ciphers', 'minVersion', 'maxVersion'];

/** Each file's parameters, and where libpq looks without them: in a variable, and then in ~/.postgresql. */
const FILES = [
  ['ca', ['sslrootcert', 'ssl-ca'], 'PGSSLROOTCERT', 'root.crt'],
  ['crl', ['sslcrl'], 'PGSSLCRL', 'root.crl'],
  ['cert', ['sslcert'], 'PGSSLCERT', 'postgresql.crt'],
  ['key', ['sslkey'], 'PGSSLKEY', 'postgresql.key'],
] as const;

function strongest(modes: readonly (Mode | undefined)[]): Mode | undefined {
  return MODES.findLast((mode) => modes.includes(mode));
}

export function verifies({ mode }: Tls): boolean {
  return mode === 'verify-ca' || mode === 'verify-full';
}

/** What a URL asks of TLS, in any client's spelling. Of several demands the strongest holds. */
export function tlsOf(parameters: Parameters, isLibpq: boolean): Tls {
  const ssl = parameters.text('ssl')?.trim();
  const { demand, context } = ssl?.startsWith('{') ? fromJson(ssl) : { demand: undefined, context: {} };
  const given: Record<string, string | undefined> = {
    passphrase: parameters.text('sslpassword'),
    minVersion: parameters.choice('ssl_min_protocol_version', VERSIONS),
    maxVersion: parameters.choice('ssl_max_protocol_version', VERSIONS),
    ...context,
  };
  const paths = new Map(FILES.map(([field, names]) => [field, parameters.text(...names)]));
  // Prisma, whose word `sslaccept` is, names the authority's certificate with `sslcert`.
  const accepts = parameters.choice<Mode>('sslaccept', { strict: 'verify-full', accept_invalid_certs: 'require' });
  if (accepts && !paths.get('key') && !paths.get('ca')) paths.set('ca', paths.get('cert')).delete('cert');

  const flag = (name: string, ifOn: Mode, ifOff?: Mode): Mode | undefined => {
    const isOn = parameters.flag(name);
    return isOn === undefined ? undefined : isOn ? ifOn : ifOff;
  };
  const named = parameters.choice('sslmode', WORDS);
  const switched = ssl === undefined || demand ? demand : meaningOf('ssl', ssl, WORDS);
  const demands = [
    named,
    // Beside `sslmode`, `ssl=true` only switches TLS on.
    named && /^(true|1)$/i.test(ssl ?? '') ? 'require' : switched,
    accepts,
    parameters.choice('tls', WORDS),
    flag('useSSL', 'require', 'disable'),
    flag('requireSSL', 'require'),
    flag('verifyServerCertificate', 'verify-ca'),
    flag('ssl-verify-server-cert', 'verify-full'),
    [...paths.values()].some(Boolean) ? 'require' : undefined,
  ] as const;
  const { PGSSLMODE, PGREQUIRESSL } = isLibpq ? process.env : ({} as NodeJS.ProcessEnv);
  const isStated = demands.slice(0, -1).some(Boolean);
  const inherited = PGSSLMODE ? meaningOf('PGSSLMODE', PGSSLMODE, WORDS) : PGREQUIRESSL === '1' ? 'require' : undefined;
  let mode = strongest([...demands, isStated ? undefined : inherited]) ?? 'prefer';
  if (mode !== 'disable' && demands.includes('disable')) throw refusal('one parameter turns TLS off, and another on');
  if (mode === 'disable') return { mode, context: {} };

  for (const [field, [name], variable, usual] of FILES) {
    const home = join(homedir(), '.postgresql', usual);
    const path = paths.get(field) || (isLibpq && (process.env[variable] || (existsSync(home) && home)));
    if (field === 'ca' && path === 'system') mode = 'verify-full';
    else if (path) given[field] ??= contentsOf(name, path);
  }
  if (!given.cert !== !given.key) throw refusal("sslcert and sslkey go together; an authority's file is sslrootcert");
  // Node would read an empty list of authorities as its own.
  if (given.ca === '') throw refusal('the file that sslrootcert names is empty');
  if (mode === 'require' && (given.ca || paths.get('crl'))) mode = 'verify-ca';
  // Anybody can get a certificate from a public authority, so without one's own only the name proves anything.
  if (mode === 'verify-ca' && !given.ca) mode = 'verify-full';
  return { mode, context: given };
}

function fromJson(text: string): { demand: Mode; context: Record<string, string> } {
  try {
    const { rejectUnauthorized, verifyIdentity, ...context } = JSON.parse(text);
    const demand = verifyIdentity ? 'verify-full' : rejectUnauthorized === false ? 'require' : 'verify-ca';
    if (Object.keys(context).every((field) => CONTEXT_FIELDS.includes(field))) return { demand, context };
  } catch {
    // The parser's message would quote the text, which may hold a key.
  }
  throw refusal(`ssl={...} must be JSON with only rejectUnauthorized, verifyIdentity, ${CONTEXT_FIELDS.join(', ')}`);
}
