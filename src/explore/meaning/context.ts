import { canonical } from '../../kernel/data';
import type { Request } from '../../kernel/effects';
import type { Body } from '../../kernel/participant';
import { placesOf, type System } from '../../kernel/server';
import type { ClientPlan } from '../../run/client';
import { runJob } from '../../run/job';
import { deployNodes, type Nodes, plannedClients } from '../../run/nodes';
import type { Setup } from '../../run/scenario';
import type { Basis } from '../../support/basis';
import { cached, Interner } from '../search/interning';
import { mixed } from '../search/pair-map';
import type { Freedom } from './choices';
import { Constants } from './constants';
import { DataPool, type Datum } from './data-pool';
import { Logs } from './logs';
import { Rechecks } from './purity';
import { firstReadings } from './timelines';

/** What a process is before it has had any input. */
export interface Origin {
  readonly id: number;
  readonly node: string;
  readonly actor: string;
  /** Missing for a node's own process, whose arguments need not be plain data. */
  readonly task: string | undefined;
  readonly body: Body;
  readonly args: unknown;
}

export interface Message {
  readonly id: number;
  readonly actor: string;
  readonly from: string;
  /** The server's place in the system, or -1 where the message stands for the sleep of a branch. */
  readonly to: number;
  readonly isLocal: boolean;
  readonly request: Datum<Request>;
}

/** What an input does to a process or a server, as the tables keep it. */
export interface Entry {
  /** The last search that used the entry. */
  usedBy: object | undefined;
  /** A bit for each renaming under which the entry is known to hold. */
  holdsUnder: number;
}

/** One deployment of a model, and the interned data of all the searches that run on it. */
export class Context implements Freedom {
  readonly system: System;
  readonly data = new DataPool();
  readonly logs = new Logs();
  readonly rechecks = new Rechecks();
  readonly constants: Constants;
  readonly readings: readonly number[] | undefined;
  readonly jobs: readonly Origin[];
  private readonly origins = new Map<string, Origin>();
  readonly messages = new Interner<Message>();
  private readonly places: ReadonlyMap<string, number>;
  private readonly bodies = new Map<Body, number>();

  constructor(
    /** The transactions do not matter: any setup with the same model, settings and data would do. */
    readonly setup: Setup,
    readonly leasesCanEnd: boolean,
    readonly probes: Set<string>,
    readonly basis: Basis,
    /** How often true time may advance in a run, other than for a wait. */
    readonly ticks: number,
    readingsByBound: ReadonlyMap<number | undefined, readonly number[]>,
  ) {
    const { system, clients } = deployNodes(setup);
    this.system = system;
    this.places = placesOf(system);
    this.readings =
      system.clockBound === undefined
        ? undefined
        : (readingsByBound.get(system.clockBound) ?? firstReadings(system.clockBound, ticks));
    this.constants = new Constants(system, this.data.keys);
    this.jobs = clients.filter(({ body }) => body === runJob).map((job) => this.ownProcess(job, ''));
  }

  /** The processes that are there from the start of a setup. */
  clientsOf(setup: Setup): Origin[] {
    const planned = plannedClients(setup).map((client) =>
      this.ownProcess(client, canonical((client.args as ClientPlan).transactions)),
    );
    return [...planned, ...this.jobs];
  }

  private ownProcess({ name, body, args }: Nodes['clients'][number], plan: string): Origin {
    return this.intern(`${name} ${plan}`, { node: name, actor: name, task: undefined, body, args });
  }

  origin(node: string, actor: string, task: string, body: Body, args: unknown): Origin {
    const bodyId = cached(this.bodies, body, () => this.bodies.size);
    return this.intern(`${node}|${actor}|${task}|${bodyId}|${this.data.of(args).id}`, {
      node,
      actor,
      task,
      body,
      args,
    });
  }

  private intern(key: string, origin: Omit<Origin, 'id'>): Origin {
    return cached(this.origins, key, () => ({ id: this.origins.size, ...origin }));
  }

  message(actor: string, from: string, server: string | null, content: Request): Message {
    const to = server === null ? -1 : this.places.get(server);
    if (to === undefined) throw new Error(`there is no server named ${JSON.stringify(server)}`);
    const request = this.data.of(content);
    const isLocal = from === server || to < 0 || this.system.servers[to].local === true;
    const isSame = (known: Message): boolean =>
      known.request === request && known.to === to && known.actor === actor && known.from === from;
    return this.messages.intern(mixed(request.id, to), isSame, (id) => ({ id, actor, from, to, isLocal, request }));
  }
}
