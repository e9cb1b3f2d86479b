import { current } from './turn';

/** The `globalThis` of one start of a machine's program. */

const NODES_OWN = new Set(Object.getOwnPropertyNames(globalThis));
const redirected = new Set<string | symbol>();

/** From now on, a global variable of this name is whatever the running process has made it. */
function redirect(name: string | symbol): void {
  if (typeof name === 'symbol' || redirected.has(name)) return;
  redirected.add(name);
  const descriptor = Object.getOwnPropertyDescriptor(globalThis, name);
  const original: () => unknown = descriptor?.get?.bind(globalThis) ?? (() => descriptor?.value);
  Reflect.defineProperty(globalThis, name, {
    configurable: true,
    get() {
      const own = current.turn?.instance.process.globals;
      return own && Object.hasOwn(own, name) ? Reflect.get(own, name) : original();
    },
    set: (value) => Reflect.set(current.turn?.instance.process.globals ?? {}, name, value),
  });
}

/** Sloppy code makes a real global variable by assigning to a name that nobody has declared. This moves those to `own`. */
export function adoptUndeclaredVariables(own: object): void {
  for (const name of Object.keys(globalThis)) {
    // Coverage and mutants keep their counts under such names, for all processes together.
    if (NODES_OWN.has(name) || name.startsWith('__') || redirected.has(name)) continue;
    Reflect.set(own, name, Reflect.get(globalThis, name));
    Reflect.deleteProperty(globalThis, name);
    redirect(name);
  }
}

/** Makes a name the process's own, and gives `own`. */
function claim(own: object, name: string | symbol): object {
  adoptUndeclaredVariables(own);
  redirect(name);
  return own;
}

/** Libraries keep shared state under global symbols, so no process sees the real object's. */
function isShared(own: object, name: string | symbol): boolean {
  return typeof name === 'string' && !Object.hasOwn(own, name);
}

const OWN_OR_SHARED: ProxyHandler<object> = {
  get: (own, name) => Reflect.get(isShared(own, name) ? globalThis : own, name),
  has: (own, name) => (isShared(own, name) ? Reflect.get(globalThis, name) !== undefined : name in own),
  ownKeys: (own) => [...new Set([...Object.getOwnPropertyNames(globalThis), ...Reflect.ownKeys(own)])],
  getOwnPropertyDescriptor(own, name) {
    if (!isShared(own, name)) return Object.getOwnPropertyDescriptor(own, name);
    const value = Reflect.get(globalThis, name);
    return value === undefined ? undefined : { value, writable: true, configurable: true };
  },
  set: (own, name, value) => Reflect.set(claim(own, name), name, value),
  defineProperty: (own, name, descriptor) => Reflect.defineProperty(claim(own, name), name, descriptor),
};

/** `own` holds what the process has set. */
export function newGlobalObject(own: object): object {
  const object = new Proxy(own, OWN_OR_SHARED);
  Object.assign(own, { global: object, globalThis: object });
  return object;
}
