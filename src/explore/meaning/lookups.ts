import type { Request } from '../../kernel/effects';
import { type Assumption, BrokenAssumption } from './assumptions';
import type { Origin } from './context';
import type { Datum } from './data-pool';
import type { ProcessEntry, ProcessState, Transition } from './processes';
import type { Handling, ServerData, ServerEntry } from './servers';
import type { Tables } from './tables';

/** One search's use of the tables. The search's result rests on these entries and no others. */
export class Lookups {
  /** In order of first use, so each comes after those that gave its inputs. */
  readonly used: (ServerEntry | ProcessEntry)[] = [];
  /** By a server's place: its only data, if the server is taken to have no state. */
  readonly stateless: readonly (ServerData | undefined)[];
  /** Whether any crash so far has left its server down. */
  mayBeDown = false;
  /** Stands for this search in the entries, which outlive the search and must not keep it alive. */
  private readonly mark = {};

  constructor(
    private readonly tables: Tables,
    assumptions: ReadonlySet<Assumption>,
  ) {
    this.stateless = tables.context.system.servers.map(({ rows, durable, volatile }, place) => {
      const isStateless = assumptions.has('stateless servers stay so') && !rows && durable === undefined && !volatile;
      return isStateless ? tables.servers.initial[place] : undefined;
    });
  }

  handle(data: ServerData, request: Datum<Request>): readonly Handling[] {
    return this.use(this.tables.servers.handle(data, request)).handlings;
  }

  faults(data: ServerData): readonly Handling[] {
    return this.use(this.tables.servers.faults(data)).handlings;
  }

  start(origin: Origin): readonly Transition[] {
    return this.use(this.tables.processes.start(origin)).transitions;
  }

  resume(state: ProcessState, input: Datum): readonly Transition[] {
    return this.use(this.tables.processes.resume(state, input)).transitions;
  }

  private use<Entry extends ServerEntry | ProcessEntry>(entry: Entry): Entry {
    if (entry.usedBy === this.mark) return entry;
    entry.usedBy = this.mark;
    this.used.push(entry);
    for (const { next } of 'handlings' in entry ? entry.handlings : []) {
      if (next !== (this.stateless[next.index] ?? next)) throw new BrokenAssumption('stateless servers stay so');
      this.mayBeDown ||= next.isDown;
    }
    return entry;
  }
}
