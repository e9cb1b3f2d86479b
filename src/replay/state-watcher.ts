import type { Node } from '../kernel/node';
import type { Routine } from '../kernel/routine';

type Fields = Record<string, unknown>;

/** A field of a node's state, such as `volatile[1].epoch` or `row(a).lock`. A list counts as one field. */
export interface Field {
  readonly path: string;
  readonly value: unknown;
}

export interface FieldChange extends Field {
  readonly before: unknown;
}

export interface Usage {
  /** The fields that were read or assigned to, with the values that they had before. */
  readonly uses: Field[];
  readonly writes: FieldChange[];
}

const DEEPEST = 8;

/**
 * The fields of each object that code has used. One map serves all runs, since they may share an object, and so its
 * accessors.
 */
let used = new WeakMap<object, Set<string>>();

/** Call this just before the code that is to be watched. */
export function forgetUses(): void {
  used = new WeakMap();
}

/** A node's state, in parts that are named as its code names them. Users' code keeps its own out of reach. */
export function partsOfState(node: Node | undefined, keys?: Iterable<string>): Fields {
  if (node === undefined || node.isLocal || node.handler?.machine) return {};
  const { host, coroutines } = node;
  const parts: Fields = host ? { durable: host.durable, volatile: host.volatile } : {};
  for (const key of keys ?? host?.rows.keys() ?? []) parts[rowPath(key)] = host!.rows.get(key);
  for (const { task, routine } of host ? [] : coroutines) {
    const { cache } = (routine as Routine).client;
    if (task === undefined) parts.cache = cache;
    else if (Object.keys(cache).length > 0) parts[`${task}'s cache`] = cache;
  }
  return parts;
}

/** Sees which fields of some state are read and written. It puts accessors in place, since a proxy would have another identity. */
export class StateWatcher {
  /** A copy of the state as it was last seen. */
  private readonly known: Fields = Object.create(null);
  private readonly originals = new WeakMap<object, object>();

  /** What has been done to these parts of the state since the last look at them. */
  look(parts: Fields): Usage {
    const usage: Usage = { uses: [], writes: [] };
    for (const name in parts) this.compare(this.known, parts, name, name, usage, 0);
    return usage;
  }

  private compare(known: Fields, data: Fields, name: string, path: string, usage: Usage, depth: number): void {
    const [before, value] = [known[name], data[name]];
    if (!isRecord(before) || !isRecord(value) || this.originals.get(before) !== value) {
      if (depth > 0) usage.uses.push({ path, value: before });
      if (!isRecord(value) && isCopy(before, value)) return;
      known[name] = this.adopt(value, depth);
      // The copy of a record is kept up to date in place, so it cannot stand for this moment.
      const now = isRecord(value) ? snapshot(value) : known[name];
      usage.writes.push(...differences(before ?? (depth === 0 && isRecord(value) ? {} : before), now, path));
      return;
    }
    // Code can have changed only what it has reached, so a step costs no more than the objects that it used.
    const reached = new Set(used.get(value));
    for (const field of [...Object.keys(before), ...Object.keys(value)])
      if (watchField(value, field) || (!(field in value) && before[field] !== undefined)) reached.add(field);
    // Code that reached an object and used none of its fields asked for one that it lacks, or only whether it exists.
    if (reached.size === 0 && depth > 0) usage.uses.push({ path, value: undefined });
    for (const field of reached) this.compare(before, value, field, pathTo(path, field), usage, depth + 1);
  }

  private adopt(value: unknown, depth: number): unknown {
    if (!isRecord(value) || depth > DEEPEST) return snapshot(value);
    const known: Fields = {};
    this.originals.set(known, value);
    for (const field of Object.keys(value)) {
      known[field] = this.adopt(value[field], depth + 1);
      watchField(value, field);
    }
    return known;
  }
}

/** Says whether the field is new to the watch. */
function watchField(data: Fields, field: string): boolean {
  let { value, writable, configurable } = Object.getOwnPropertyDescriptor(data, field) ?? {};
  if (!writable || !configurable) return false;
  const use = (): unknown => used.get(data)?.add(field) ?? used.set(data, new Set([field]));
  Object.defineProperty(data, field, {
    get: () => use() && value,
    set(given) {
      use();
      value = given;
    },
  });
  return true;
}

function isRecord(data: unknown): data is Fields {
  return typeof data === 'object' && data !== null && Object.getPrototypeOf(data) === Object.prototype;
}

export function isInRow({ path }: Pick<Field, 'path'>): boolean {
  return path.startsWith('row(');
}

export function rowPath(key: string): string {
  return `row(${key})`;
}

/** Unlike `isDeepStrictEqual`, it takes a field that is undefined for none, and is quick. */
function isCopy(copy: unknown, data: unknown): boolean {
  if (!(copy instanceof Object && data instanceof Object)) return Object.is(copy, data);
  if (Array.isArray(copy))
    return Array.isArray(data) && copy.length === data.length && copy.every((item, at) => isCopy(item, data[at]));
  for (const field in data) if (!isCopy((copy as Fields)[field], (data as Fields)[field])) return false;
  for (const field in copy) if (!(field in data)) return false;
  return !Array.isArray(data);
}

function pathTo(path: string, field: string): string {
  return /^[a-z_]\w*$/i.test(field) ? `${path}.${field}` : `${path}[${field}]`;
}

/** Whether two paths are the same, or one leads into the other. */
export function overlap(a: string, b: string): boolean {
  return a.length > b.length ? overlap(b, a) : b.startsWith(a) && /^$|[.[]/.test(b.charAt(a.length));
}

export function differences(before: unknown, value: unknown, path: string): FieldChange[] {
  if (!isRecord(before) || !isRecord(value)) return isCopy(before, value) ? [] : [{ path, before, value }];
  return Object.keys({ ...before, ...value }).flatMap((field) =>
    differences(before[field], value[field], path ? pathTo(path, field) : field),
  );
}

/** A copy as plain data. A rule may return anything, even what refers to itself. */
export function snapshot(value: unknown, depth = 0): unknown {
  if (typeof value === 'function' || (depth > DEEPEST && typeof value === 'object')) return '…';
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value) || value instanceof Map || value instanceof Set)
    return [...value].map((item) => snapshot(item, depth + 1));
  // An instance may lead to the whole world, as a host does.
  const further = value.constructor === Object ? depth + 1 : Math.max(depth + 1, DEEPEST - 1);
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return Object.fromEntries(fields.map(([name, field]) => [name, snapshot(field, further)]));
}
