import { inspect } from 'node:util';
import { copy, notPlain } from '../../kernel/data';
import type { ServerState } from '../../kernel/server';
import type { KeyWriter } from './key-writer';

/**
 * A real run keeps a server's objects from step to step, so two fields that hold one object change together, and a
 * constant keeps its identity. The search's copies and keys of a state keep both.
 */

/** Objects that belong to no one server, by number. */
export interface Outsiders {
  readonly numbers: ReadonlyMap<object, number>;
}

/** Up to this many, looking through a list is quicker than hashing. */
const FEW_OBJECTS = 64;

/** A state's own objects, numbered in the order in which they are met. */
export class OwnObjects {
  readonly items: object[] = [];
  private numbers: Map<object, number> | undefined = undefined;

  /** The object's number, or -1. */
  indexOf(object: object): number {
    return this.numbers ? (this.numbers.get(object) ?? -1) : this.items.indexOf(object);
  }

  add(object: object): void {
    this.numbers?.set(object, this.items.length);
    if (this.items.push(object) === FEW_OBJECTS) this.numbers = new Map(this.items.map((each, at) => [each, at]));
  }
}

export interface StateDescription {
  /** Equal exactly when no handler can tell two states apart. */
  readonly key: string;
  readonly objects: OwnObjects;
  /** Whether it holds no constant, and no object twice. */
  readonly isTree: boolean;
}

export function describeState(
  { rows, durable, volatile }: ServerState,
  { numbers }: Outsiders,
  writer: KeyWriter,
): StateDescription {
  const objects = new OwnObjects();
  let isTree = true;
  writer.begin((object) => {
    const own = objects.indexOf(object);
    const constant = own < 0 ? numbers.get(object) : undefined;
    if (own < 0 && constant === undefined) return void objects.add(object);
    isTree = false;
    return constant === undefined ? 2 * own : 2 * constant + 1;
  });
  writer.add(durable).add(volatile);
  for (const [key, row] of rows) writer.add(key).add(row);
  return { key: writer.end(), objects, isTree };
}

/** For a person to read. */
export function showState(state: ServerState): string {
  return inspect(state, {
    depth: null,
    breakLength: Infinity,
    compact: true,
    maxArrayLength: null,
    maxStringLength: null,
  });
}

export function copyState(
  { rows, durable, volatile }: ServerState,
  isTree: boolean,
  outsiders: Outsiders,
): ServerState {
  const copyPart = isTree ? copy : graphCopier(outsiders);
  const copiedRows = new Map<string, unknown>();
  for (const [key, row] of rows) copiedRows.set(key, copyPart(row));
  return { rows: copiedRows, durable: copyPart(durable), volatile: copyPart(volatile) };
}

function graphCopier({ numbers }: Outsiders): (part: unknown) => unknown {
  const copies = new Map<object, Record<string, unknown>>();
  return function copyPart(part: unknown): unknown {
    if (typeof part !== 'object' || part === null || numbers.has(part)) return part;
    let result = copies.get(part);
    if (result) return result;
    if (!Array.isArray(part) && part.constructor !== Object) throw notPlain(part);
    result = (Array.isArray(part) ? part.slice() : { ...part }) as Record<string, unknown>;
    copies.set(part, result);
    if (Array.isArray(result)) for (let at = 0; at < result.length; at++) result[at] = copyPart(result[at]);
    else for (const field in result) if (typeof result[field] === 'object') result[field] = copyPart(result[field]);
    return result;
  };
}
