import type { EnvCall } from '../runtime';
import type { AdapterEnv } from '../types';
import type { AnyFunction, Running } from './turn';

/** Arguments are checked here, since users' files are loaded without a type check. */

function keyOf(key: unknown): string {
  if (typeof key !== 'string') throw new TypeError(`a key in env.storage must be a string, not ${typeof key}`);
  return key;
}

export function envOf(instance: Running): AdapterEnv {
  const asking = (callOf: (...args: unknown[]) => Omit<EnvCall, 'id'>): AnyFunction =>
    function entry(...args) {
      return instance.ask(callOf(...args), entry).answer;
    };
  return {
    pause: asking((label = 'here') => ({ method: 'pause', subject: String(label) })),
    timestamp: asking(() => ({ method: 'timestamp' })),
    sleep: asking((length) => ({ method: 'sleep', milliseconds: Math.max(1, Math.trunc(length as number) || 1) })),
    now: () => instance.readings.now(),
    random: () => instance.readings.random(),
    storage: {
      get: asking((key) => ({ method: 'get', subject: keyOf(key) })),
      put: asking((key, value) => ({ method: 'put', subject: keyOf(key), value: JSON.stringify(value) })),
      delete: asking((key) => ({ method: 'delete', subject: keyOf(key) })),
      scan: asking((from, to) => ({ method: 'scan', subject: keyOf(from), to: keyOf(to) })),
      compareAndSet: asking((key, expected, value) => ({
        method: 'compareAndSet',
        subject: keyOf(key),
        expected: JSON.stringify(expected),
        value: JSON.stringify(value),
      })),
    },
  };
}
