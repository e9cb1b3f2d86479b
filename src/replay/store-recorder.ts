import { isDeepStrictEqual } from 'node:util';
import type { Host, Server } from '../kernel/server';
import type { TraceEntry } from '../kernel/trace';
import type { World } from '../kernel/world';
import { forgetUses, partsOfState, rowPath, StateWatcher, type Usage } from './state-watcher';
import type { Change, RowView, StoreView } from './store-changes';

/** What one step did on its node. */
export interface Footprint extends Usage {
  readonly changes: readonly Change[];
  /** The keys of the rows that its handler took, to read or to write. */
  readonly keys: readonly string[];
  /** The ids of the messages that it answered: its own, or some that had been left waiting. */
  readonly answered: readonly number[];
}

export interface CellChange {
  readonly key: string;
  readonly column: string;
  readonly text: string;
  readonly isAdded: boolean;
}

interface Watched {
  readonly server: Server;
  readonly host: Host;
  /** The rows that handlers have taken since the last look. */
  readonly taken: Set<string>;
}

const NO_FOOTPRINT: Footprint = { changes: [], keys: [], answered: [], uses: [], writes: [] };

/** Watches a run and keeps what each step saw and changed in the servers: in the model's own words, and field by field. */
export class StoreRecorder {
  private readonly footprints = new Map<TraceEntry, Footprint>();
  private initial: (readonly string[])[] | undefined;
  private readonly slots: (readonly string[])[] = [];
  private readonly rows = new Map<string, RowView>();
  private readonly columns = new Map<number, { key: string; column: string }>();
  private readonly lines = new Map<string, number>();
  private readonly watched = new Map<string, Watched>();
  private readonly answeredCalls = new WeakSet<object>();
  private readonly watchers = new Map<string, StateWatcher>();
  private world: World | undefined;

  constructor(private readonly watchesFields = true) {}

  readonly watch = (world: World): void => {
    if (world !== this.world) {
      this.attach(world);
      return;
    }
    const entry = world.trace?.entries.at(-1);
    if (!entry) return;
    const watched = this.watched.get(entry.node);
    // The model's words are made by reading the state, so they come second.
    const usage = this.usageOn(entry.node, watched?.taken);
    this.footprints.set(entry, { ...(watched ? this.footprintOn(watched, world) : NO_FOOTPRINT), ...usage });
  };

  view(): StoreView {
    return {
      initial: this.slots.map((_, slot) => this.initial?.[slot] ?? []),
      rows: [...this.rows.values()],
      servers: [...this.lines].map(([name, slot]) => ({ name, slot })),
    };
  }

  serverNames(): string[] {
    return [...this.watched.keys()];
  }

  /** What a server now says of itself. */
  lineOf(server: string): string | undefined {
    return this.slots[this.lines.get(server) ?? -1]?.[0];
  }

  /** The cells that a step removed or added. */
  cellChangesAt(entry: TraceEntry): CellChange[] {
    return (this.footprints.get(entry)?.changes ?? []).flatMap(({ slot, removed, added }) => {
      const place = this.columns.get(slot);
      const only = (texts: readonly string[], others: readonly string[], isAdded: boolean): CellChange[] =>
        texts.filter((text) => !others.includes(text)).map((text) => ({ ...place!, text, isAdded }));
      return place ? [...only(removed, added, false), ...only(added, removed, true)] : [];
    });
  }

  /** A footprint for each of `entries`, for as long as `watched`, the entries that were watched, has the same steps. */
  footprintsOf(entries: readonly TraceEntry[], watched: readonly TraceEntry[]): (Footprint | undefined)[] {
    const parting = entries.findIndex(({ step }, index) => !isDeepStrictEqual(step, watched[index]?.step));
    return entries.map((_, index) =>
      parting < 0 || index < parting ? this.footprints.get(watched[index]) : undefined,
    );
  }

  /** Notes which rows are taken, so that a step costs the rows it touched and not all that its server holds. */
  private attach(world: World): void {
    this.world = world;
    const apply = world.apply.bind(world);
    if (this.watchesFields)
      world.apply = (move) => {
        forgetUses();
        apply(move);
      };
    for (const server of world.system.servers) {
      const host = world.hostOf(world.nodeOf(server.name)!);
      const taken = new Set<string>();
      const row = host.row.bind(host);
      host.row = (key) => {
        const isCopied = !host.rows.has(key);
        const found = row(key);
        if (isCopied) this.watchers.get(server.name)?.look({ [rowPath(key)]: found });
        taken.add(key);
        return found;
      };
      this.usageOn(server.name);
      this.watched.set(server.name, { server, host, taken });
      if (this.initial === undefined) this.look(server, host, [...host.rows.keys()]);
      taken.clear();
    }
    this.initial ??= [...this.slots];
  }

  private usageOn(node: string, keys?: Iterable<string>): Usage | undefined {
    if (!this.watchesFields) return undefined;
    if (!this.watchers.has(node)) this.watchers.set(node, new StateWatcher());
    return this.watchers.get(node)!.look(partsOfState(this.world!.nodeOf(node), keys));
  }

  private footprintOn({ server, host, taken }: Watched, world: World): Footprint {
    const keys = [...taken];
    const changes = this.look(server, host, keys);
    taken.clear();
    const answered = world.calls.filter((call) => call.state === 'reply' && !this.answeredCalls.has(call));
    for (const call of answered) this.answeredCalls.add(call);
    return { ...NO_FOOTPRINT, changes, keys, answered: answered.map(({ id }) => id) };
  }

  private look(server: Server, host: Host, keys: readonly string[]): Change[] {
    const changes: (Change | undefined)[] = [];
    if (server.describe) {
      if (!this.lines.has(server.name)) this.lines.set(server.name, this.newSlot());
      const line = attempt(() => server.describe!(host).toString()) ?? JSON.stringify(host.durable ?? '');
      changes.push(this.put(this.lines.get(server.name)!, [line]));
    }
    for (const key of keys) {
      const id = JSON.stringify([server.name, key]);
      if (!this.rows.has(id)) this.rows.set(id, { key, server: server.name, columns: [] });
      const { columns } = this.rows.get(id)!;
      const row = host.peek(key);
      const cells = attempt(() => server.describeRow?.(row)) ?? { row: [JSON.stringify(row)] };
      for (const name of Object.keys(cells)) {
        if (columns.some((column) => column.name === name)) continue;
        const slot = this.newSlot();
        columns.push({ name, slot });
        this.columns.set(slot, { key, column: name });
      }
      for (const { name, slot } of columns) changes.push(this.put(slot, [cells[name] ?? []].flat().map(String)));
    }
    return changes.filter((change) => change !== undefined);
  }

  private newSlot(): number {
    return this.slots.push([]) - 1;
  }

  private put(slot: number, after: readonly string[]): Change | undefined {
    const before = this.slots[slot];
    this.slots[slot] = after;
    const shorter = Math.min(before.length, after.length);
    let at = 0;
    while (at < shorter && before[at] === after[at]) at++;
    if (at === before.length && at === after.length) return undefined;
    let kept = 0;
    while (at + kept < shorter && before.at(-1 - kept) === after.at(-1 - kept)) kept++;
    return { slot, at, removed: before.slice(at, before.length - kept), added: after.slice(at, after.length - kept) };
  }
}

/** A variant may keep state that its base model has no words for, and looking must not fail the run. */
function attempt<Words>(describe: () => Words): Words | undefined {
  try {
    return describe();
  } catch {
    return undefined;
  }
}
