import { canonical } from '../../kernel/data';
import type { Request } from '../../kernel/effects';
import { beat } from '../../kernel/heartbeat';
import { UNANSWERED } from '../../kernel/routine';
import { clientName } from '../../run/client';
import type { RunNotice } from '../../run/journal';
import type { Setup } from '../../run/scenario';
import type { Audit } from '../meaning/audits';
import type { Message, Origin } from '../meaning/context';
import type { Datum } from '../meaning/data-pool';
import type { Log, SearchNotice } from '../meaning/logs';
import type { ProcessEntry, ProcessState, Transition } from '../meaning/processes';
import type { Handling, ServerData, ServerEntry } from '../meaning/servers';
import type { TableCache, Tables } from '../meaning/tables';
import { cached } from '../search/interning';
import type { StateStore } from '../search/store';
import type { Encoding } from './encoding';
import { type Renaming, renamed, renamedNotice, renamedSetup, writesUniqueValues } from './renaming';

/** The ends of a finished search's runs: each distinct set of servers and, where invariants need them, whole states. */
export interface Ends {
  readonly servers: StateStore;
  readonly states: readonly Int32Array[];
}

/** Records that `from` has the image `to`. Says whether that agrees with what is known. */
function pair<Item>(images: Map<Item, Item>, from: Item, to: Item): boolean {
  const known = images.get(from);
  if (known === undefined) images.set(from, to);
  return known === undefined || known === to;
}

function everyPair<Item>(from: readonly Item[], to: readonly Item[], test: (from: Item, to: Item) => boolean): boolean {
  if (from.length !== to.length) return false;
  for (let at = 0; at < from.length; at++) if (!test(from[at], to[at])) return false;
  return true;
}

/** By renaming, and by whether values are renamed, the text of a notice's image. Many setups meet the same notices. */
const noticeImages = new WeakMap<Renaming, WeakMap<Datum, string>[]>();

const keptImages = new WeakMap<Tables, Map<Renaming, Image | undefined>>();
/** Each kept image has one bit of an entry's `holdsUnder`. */
const MOST_KEPT = 30;

/**
 * Whether a finished search also stands for a renamed setup. Every step on which the search rests is taken again, by
 * the model's own code, in the renamed setup. Nothing in the model's data is rewritten: a state's image is whatever
 * the image of the step leads to. If each state and message gets one image, and the history gets the renamed notices,
 * then the renamed setup's runs are exactly the images of this one's.
 *
 * `isReused` says that other setups will come with the same renaming. The steps that they share are then taken once.
 */
export function holdsUnder(
  renaming: Renaming,
  encoding: Encoding,
  ends: Ends,
  cache: TableCache,
  isReused = false,
): boolean {
  const setup = renamedSetup(encoding.setup, renaming);
  const { tables } = encoding;
  const target = cache.of(setup);
  const kept = cached(keptImages, tables, () => new Map<Renaming, Image | undefined>());
  if (isReused && !kept.has(renaming) && kept.size < MOST_KEPT) {
    kept.set(renaming, new Image(renaming, tables, target, writesUniqueValues(setup), 1 << kept.size));
  }
  const image = kept.get(renaming);
  if (image?.suits(target, setup) && image.holds(encoding, setup, ends)) return true;
  // The kept image may have failed only because of what other searches paired in it, so a fresh one decides.
  if (image) kept.set(renaming, undefined);
  return new Image(renaming, tables, target, writesUniqueValues(setup), 0).holds(encoding, setup, ends);
}

/** The pairing of one deployment's processes, servers and data with those of another, under a renaming. */
class Image {
  private readonly origins = new Map<Origin, Origin>();
  private readonly processes = new Map<ProcessState, ProcessState>();
  private readonly servers = new Map<ServerData, ServerData>();
  private readonly data = new Map<Datum, Datum>();
  /** From image to original: labels that differ must stay different. */
  private readonly labels = new Map<Datum, Datum>();
  private readonly places: number[];
  private readonly nodeNames = new Map<string, string>();
  private readonly audits = new Set<Audit>();
  private readonly noticeTexts: WeakMap<Datum, string>;

  constructor(
    private readonly renaming: Renaming,
    private readonly source: Tables,
    private readonly tables: Tables,
    private readonly renamesValues: boolean,
    private readonly bit: number,
  ) {
    this.places = source.servers.initial.map((data) => this.placeOf(data));
    this.noticeTexts = cached(noticeImages, renaming, () => [new WeakMap(), new WeakMap()])[Number(renamesValues)];
  }

  suits(tables: Tables, setup: Setup): boolean {
    return tables === this.tables && writesUniqueValues(setup) === this.renamesValues;
  }

  /** `setup` is the renamed one. */
  holds(encoding: Encoding, setup: Setup, ends: Ends): boolean {
    const { bit } = this;
    if (!this.pairStarts(encoding, setup)) return false;
    for (const entry of encoding.lookups.used) {
      if (entry.holdsUnder & bit) continue;
      if (!('origin' in entry ? this.ofProcess(entry) : this.ofServer(entry))) return false;
      entry.holdsUnder |= bit;
    }
    return this.ofEnds(encoding, setup, ends);
  }

  /** The image of a server that holds rows is the server that holds their new names. */
  private placeOf({ index, state }: ServerData): number {
    const [key] = state.rows.keys();
    if (key === undefined) return index;
    const holders = ({ servers }: Tables, held: string): number[] =>
      servers.initial.filter((each) => each.state.rows.has(held)).map((each) => each.index);
    return holders(this.tables, renamed(this.renaming.keys, key))[holders(this.source, key).indexOf(index)];
  }

  private pairStarts(encoding: Encoding, setup: Setup): boolean {
    const { places, tables } = this;
    const { initial } = tables.servers;
    if (places.length !== initial.length || !initial.every(({ index }) => places.includes(index))) return false;
    for (const data of encoding.servers.initial) this.servers.set(data, initial[places[data.index]]);
    for (const result of [undefined, 'timeout', UNANSWERED])
      this.data.set(encoding.context.data.of(result), tables.context.data.of(result));
    const names = this.nodeNames;
    for (const [from, to] of this.renaming.clients) names.set(clientName(from), clientName(to));
    const { servers } = encoding.context.system;
    for (const [index, { name }] of servers.entries())
      names.set(name, tables.context.system.servers[places[index]].name);
    const clients = tables.context.clientsOf(setup);
    return everyPair(encoding.clients, clients, (origin) => {
      const image = clients.find(({ node }) => node === renamed(names, origin.node));
      return image !== undefined && pair(this.origins, origin, image);
    });
  }

  private ofProcess({ origin, from, input, transitions }: ProcessEntry): boolean {
    const { processes, context } = this.tables;
    const inputImage = input.items
      ? context.data.list(input.items.map((item) => this.data.get(item)!))
      : this.data.get(input)!;
    const image = from
      ? processes.resume(this.processes.get(from)!, inputImage)
      : processes.start(this.origins.get(origin)!);
    return everyPair(transitions, image.transitions, this.pairTransitions);
  }

  private ofServer({ data, request, handlings }: ServerEntry): boolean {
    const { servers } = this.tables;
    const before = this.servers.get(data)!;
    const image = request ? servers.handle(before, this.data.get(request) as Datum<Request>) : servers.faults(before);
    return everyPair(handlings, image.handlings, this.pairHandlings);
  }

  private readonly pairTransitions = (from: Transition, to: Transition): boolean =>
    from.error?.property === to.error?.property &&
    everyPair(from.spawns, to.spawns, this.pairOrigins) &&
    this.pairLogs(from.record, to.record) &&
    this.pairLogs(from.shared, to.shared) &&
    from.isStillWaiting === to.isStillWaiting &&
    from.kept?.join() === to.kept?.join() &&
    from.next?.kind === to.next?.kind &&
    (from.next === undefined ||
      (pair(this.processes, from.next, to.next!) && everyPair(from.next.calls, to.next!.calls, this.pairMessages)));

  private readonly pairHandlings = (from: Handling, to: Handling): boolean =>
    from.error?.property === to.error?.property &&
    (typeof from.action === 'string' ? from.action === to.action : typeof to.action === 'object') &&
    from.isParked === to.isParked &&
    pair(this.servers, from.next, to.next) &&
    (from.isParked ? this.pairLabels(from.response, to.response) : pair(this.data, from.response, to.response)) &&
    this.pairLogs(from.shared, to.shared) &&
    everyPair(from.spawns, to.spawns, this.pairOrigins) &&
    everyPair(from.scheduled, to.scheduled, this.pairMessages) &&
    from.forCaller.length + to.forCaller.length === 0 &&
    everyPair(from.answers, to.answers, this.pairAnswers);

  private readonly pairOrigins = (from: Origin, to: Origin): boolean => pair(this.origins, from, to);

  private readonly pairMessages = (from: Message, to: Message): boolean =>
    (this.places[from.to] ?? -1) === to.to && from.isLocal === to.isLocal && pair(this.data, from.request, to.request);

  private readonly pairAnswers = (from: Handling['answers'][number], to: Handling['answers'][number]): boolean =>
    this.pairLabels(from.label, to.label) && pair(this.data, from.reply, to.reply);

  private readonly pairNotices = (from: Datum<SearchNotice>, to: Datum<SearchNotice>): boolean =>
    from.data.type === 'clock'
      ? canonical({ ...from.data, node: this.nodeNames.get(from.data.node) ?? from.data.node }) === to.text
      : this.textOf(from as Datum<RunNotice>) === to.text;

  private readonly rename = (notice: RunNotice): RunNotice => renamedNotice(notice, this.renaming, this.renamesValues);

  private pairLabels(from: Datum, to: Datum): boolean {
    return pair(this.data, from, to) && pair(this.labels, to, from);
  }

  private pairLogs(from: Log, to: Log): boolean {
    return everyPair(from.notices, to.notices, this.pairNotices);
  }

  private textOf(notice: Datum<RunNotice>): string {
    return cached(this.noticeTexts, notice, () => canonical(this.rename(notice.data)));
  }

  private imageOfServers(servers: Int32Array): Int32Array {
    const image = new Int32Array(servers.length);
    servers.forEach((id, index) => {
      image[this.places[index]] = this.servers.get(this.source.servers.items[id])!.id;
    });
    return image;
  }

  /** Our own checkers treat all names alike. The audit runs the model's code, and invariants may look at anything. */
  private ofEnds(encoding: Encoding, setup: Setup, ends: Ends): boolean {
    const servers = new Int32Array(this.places.length);
    for (let index = 0; index < ends.servers.size; index++) {
      beat();
      const from = encoding.tables.audits.of(ends.servers.read(index, servers));
      if (from && this.audits.has(from)) continue;
      const to = this.tables.audits.of(this.imageOfServers(servers));
      if (!from || !to || !from.serversForInvariants !== !to.serversForInvariants) return false;
      const texts = [from.notices.map((notice) => this.textOf(notice)), to.notices.map(({ text }) => text)];
      // The audit reads the keys in the order of their names.
      if (this.renaming.keys.size > 0) for (const each of texts) each.sort();
      if (!everyPair(texts[0], texts[1], Object.is)) return false;
      this.audits.add(from);
    }
    return ends.states.every((state) => {
      const journal = encoding.journal(state, this.rename, setup.initial);
      return (
        this.tables.audits.judge(setup, this.imageOfServers(encoding.serversOf(state)), journal).verdict === 'pass'
      );
    });
  }
}
