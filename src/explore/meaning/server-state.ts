import { copy, notPlain } from '../../kernel/data';
import type { ServerState } from '../../kernel/server';
import type { KeyWriter } from './key-writer';

/**
 * A real run keeps a server's objects from step to step, so two fields that hold one object change together, and a
 * constant keeps its identity. The search's copies and keys of a state preserve such sharing too.
 */

/** Objects that belong to no one server, with their numbers. */
type ConstantObjects = ReadonlyMap<object, number>;

export interface StateDescription {
  /** Equal exactly when no handler can tell two states apart. */
  readonly key: string;
  /** The state's own objects, numbered in the order in which they are met. */
  readonly objects: ReadonlyMap<object, number>;
  /** Whether the state holds no constant, and no object twice. */
  readonly isTree: boolean;
}

export function describeState(
  { rows, durable, volatile }: ServerState,
  constants: ConstantObjects,
  writer: KeyWriter,
): StateDescription {
  const objects = new Map<object, number>();
  let isTree = true;
  writer.begin((object) => {
    const own = objects.get(object);
    const constant = constants.get(object);
    if (own === undefined && constant === undefined) return void objects.set(object, objects.size);
    isTree = false;
    return own === undefined ? 2 * constant! + 1 : 2 * own;
  });
  writer.add(durable).add(volatile);
  for (const [key, row] of rows) writer.add(key).add(row);
  return { key: writer.end(), objects, isTree };
}

export function copyState(
  { rows, durable, volatile }: ServerState,
  isTree: boolean,
  constants: ConstantObjects,
): ServerState {
  const copyPart = isTree ? copy : graphCopier(constants);
  const copiedRows = new Map<string, unknown>();
  for (const [key, row] of rows) copiedRows.set(key, copyPart(row));
  return { rows: copiedRows, durable: copyPart(durable), volatile: copyPart(volatile) };
}

function graphCopier(constants: ConstantObjects): (part: unknown) => unknown {
  const copies = new Map<object, Record<string, unknown>>();
  return function copyPart(part: unknown): unknown {
    if (typeof part !== 'object' || part === null || constants.has(part)) return part;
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
