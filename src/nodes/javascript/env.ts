import type { EnvCall } from '../runtime';
import type { AdapterEnv } from '../types';
import type { Running } from './turn';

/** Arguments are checked here, since users' files are loaded without a type check. */

function keyOf(key: unknown): string {
  if (typeof key !== 'string') throw new TypeError(`a key in env.storage must be a string, not ${typeof key}`);
  return key;
}

export function envOf(instance: Running): AdapterEnv {
  const ask = <Result>(call: Omit<EnvCall, 'id'>, entry: CallableFunction): Promise<Result> =>
    instance.ask(call, entry).answer as Promise<Result>;
  const pause: AdapterEnv['pause'] = (label = 'here') => ask({ method: 'pause', subject: String(label) }, pause);
  const timestamp: AdapterEnv['timestamp'] = () => ask({ method: 'timestamp' }, timestamp);
  const sleep: AdapterEnv['sleep'] = (milliseconds) =>
    ask({ method: 'sleep', milliseconds: Math.max(1, Math.trunc(milliseconds) || 1) }, sleep);
  type Storage = AdapterEnv['storage'];
  const get: Storage['get'] = (key) => ask({ method: 'get', subject: keyOf(key) }, get);
  const put: Storage['put'] = (key, value) =>
    ask({ method: 'put', subject: keyOf(key), value: JSON.stringify(value) }, put);
  const remove: Storage['delete'] = (key) => ask({ method: 'delete', subject: keyOf(key) }, remove);
  const scan: Storage['scan'] = (from, to) => ask({ method: 'scan', subject: keyOf(from), to: keyOf(to) }, scan);
  const compareAndSet: Storage['compareAndSet'] = (key, expected, value) =>
    ask(
      {
        method: 'compareAndSet',
        subject: keyOf(key),
        expected: JSON.stringify(expected),
        value: JSON.stringify(value),
      },
      compareAndSet,
    );
  return {
    pause,
    timestamp,
    sleep,
    now: () => instance.readings.now(),
    random: () => instance.readings.random(),
    storage: { get, put, delete: remove, scan, compareAndSet },
  };
}
