import type { Request } from '../../kernel/effects';
import type { Origin } from './context';
import type { Datum } from './data-pool';
import type { ProcessEntry, ProcessState, Transition } from './processes';
import type { Handling, ServerData, ServerEntry } from './servers';
import type { Tables } from './tables';

/** One search's use of the tables. The search's result rests on these entries and no others. */
export class Lookups {
  /** In order of first use, so each comes after those that gave its inputs. */
  readonly used: (ServerEntry | ProcessEntry)[] = [];
  /** Whether any crash so far has left its server down. */
  mayBeDown = false;
  /** Stands for this search in the entries, which outlive the search and must not keep it alive. */
  private readonly mark = {};

  constructor(private readonly tables: Tables) {}

  handle(data: ServerData, request: Datum<Request>): readonly Handling[] {
    return this.use(this.tables.servers.handle(data, request)).handlings;
  }

  faults(data: ServerData): readonly Handling[] {
    const { handlings } = this.use(this.tables.servers.faults(data));
    this.mayBeDown ||= handlings.some(({ next }) => next.isDown);
    return handlings;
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
    return entry;
  }
}
