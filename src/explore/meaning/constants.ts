import { initialState, type ServerState, type System } from '../../kernel/server';
import { InputError } from '../../support/input-error';
import type { KeyWriter } from './key-writer';
import { describeState, type StateDescription } from './server-state';

interface Snapshot {
  readonly object: object;
  readonly path: string;
  /** Names and values in turn. */
  readonly contents: readonly unknown[];
}

const IN_A_SERVER = "an object that a server's state shares with other code";

function contentsOf(object: object): unknown[] {
  if (object instanceof Map || object instanceof Set || Array.isArray(object)) return [...object.entries()].flat();
  const contents: unknown[] = [];
  for (const name in object) contents.push(name, object[name as never]);
  return contents;
}

/** Runs after every step, so it allocates as little as it can. */
function isUnchanged({ object, contents }: Snapshot): boolean {
  let at = 0;
  const isNext = (name: unknown, value: unknown): boolean =>
    Object.is(name, contents[at++]) && Object.is(value, contents[at++]);
  if (Array.isArray(object)) {
    for (let index = 0; index < object.length; index++) if (!isNext(index, object[index])) return false;
  } else if (object instanceof Map || object instanceof Set) {
    for (const [name, value] of object.entries()) if (!isNext(name, value)) return false;
  } else {
    for (const name in object) if (!isNext(name, object[name as never])) return false;
  }
  return at === contents.length;
}

/**
 * Objects that belong to no one node: the cluster, the rules, and whatever else several servers, or several runs of
 * one step, hold. They are no part of a state, so the search is sound only while they never change.
 */
export class Constants {
  readonly numbers = new Map<object, number>();
  readonly initialStates: readonly ServerState[];
  private readonly snapshots: Snapshot[] = [];

  constructor({ cluster, rules, servers }: System, writer: KeyWriter) {
    this.add(cluster, 'cluster');
    this.add(rules, 'rules');
    this.initialStates = servers.map(initialState);
    const owned = new Set<object>();
    for (const { objects } of this.initialStates.map((state) => describeState(state, this.numbers, writer))) {
      for (const object of objects.keys()) if (owned.size === owned.add(object).size) this.add(object, IN_A_SERVER);
    }
  }

  /** Adds the objects that both states hold, and says whether there were any. */
  addCommon(first: StateDescription, second: StateDescription): boolean {
    const before = this.numbers.size;
    for (const object of first.objects.keys()) if (second.objects.has(object)) this.add(object, IN_A_SERVER);
    return this.numbers.size > before;
  }

  /** `who` names the code that has just run. */
  requireUnchanged(who: () => string): void {
    for (const snapshot of this.snapshots) {
      if (isUnchanged(snapshot)) continue;
      const { object, path, contents } = snapshot;
      const now = contentsOf(object);
      const at = [...now, undefined].findIndex((each, index) => !Object.is(each, contents[index]));
      const field = String(now[at - (at % 2)] ?? contents[at - (at % 2)]);
      const what = path.startsWith(IN_A_SERVER) ? `the field ${field} of ${IN_A_SERVER}` : `${path}.${field}`;
      throw new InputError(
        `the model keeps state outside the world: ${who()} changed ${what}; keep what changes in one server's rows, durable or volatile`,
      );
    }
  }

  private add(object: unknown, path: string): void {
    if (typeof object !== 'object' || object === null || this.numbers.has(object)) return;
    const contents = contentsOf(object);
    this.numbers.set(object, this.numbers.size);
    this.snapshots.push({ object, path, contents });
    for (let at = 0; at < contents.length; at += 2) this.add(contents[at + 1], `${path}.${String(contents[at])}`);
  }
}
