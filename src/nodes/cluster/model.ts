import { readsAreFresh } from '../../history/levels';
import type { FaultKind } from '../../model/faults';
import type { Blueprint, Model } from '../../model/model';
import { begin } from '../client';
import { loadInitial } from '../loading';
import { Sites } from '../machine/sites';
import { type Cluster, CODE } from '../messages';
import { type Kind, lacksOf } from '../model';
import type { Manifest } from '../runtime';
import { ClusterMachine } from './machine';
import type { Programs } from './programs';
import { wordsFor } from './words';

/** These have no meaning for TCP or for code that keeps its own leases. */
const IMPOSSIBLE: readonly FaultKind[] = ['duplicate', 'disturbance', 'lease-expiry', 'clock-beyond-bound'];

interface Layout extends Pick<Model, 'name' | 'summary' | 'promise' | 'assumesAway' | 'assumptions' | 'programs'> {
  readonly hosts: readonly string[];
  /** Whether all clients call one machine directly, and have none of their own. */
  readonly isShared: boolean;
}

function machinesModel({ hosts, isShared, ...manifest }: Layout, kind: Kind): Model {
  const sites = new Sites(kind, 'What the machines printed');

  function deploy(blueprint: Blueprint<object>) {
    const { rules, settings, keys, initial } = blueprint;
    const site = sites.open(blueprint);
    const cluster = { isShared, isInClient: !isShared, opensItself: isShared, keys } as Cluster;
    const servers = hosts.map((host) => new ClusterMachine(site, host, 'node', isShared));
    const clientMachine = isShared ? undefined : (client: string) => new ClusterMachine(site, client, 'client');
    const deployment = { cluster, servers, clientMachine, clientsShareProcess: isShared };
    let optional: readonly string[] = [];
    const setUpIn = sites.setUp({ rules, ...deployment }, blueprint, (order) => {
      const { world } = order;
      ({ optional } = loadInitial(order, settings, initial, !readsAreFresh(manifest.promise)));
      for (const node of world.nodes)
        if (!node.server) (node.handler as ClusterMachine | undefined)?.leave(world.hostOf(node));
    });
    site.printed.length = 0;
    return { ...deployment, setUpIn, optional };
  }

  const model: Model<object, Cluster> = {
    ...manifest,
    ...sites.parts,
    deploy,
    begin,
    wordsFor,
    lacks: lacksOf(deploy),
  };
  return model as Model;
}

export function clusterModel({ definition, hosts, files }: Programs, kind: Kind): Model {
  const { name, summary = 'a cluster under test', promise, assumesAway = [] } = definition;
  const assumptions = ['A disk keeps what was synced, and never corrupts it. Sockets have room for every write.'];
  const layout = { name, summary, promise, assumptions, hosts, programs: files, isShared: false };
  return machinesModel({ ...layout, assumesAway: [...new Set([...IMPOSSIBLE, ...assumesAway])] }, kind);
}

/** An adapter whose one instance is a machine, so that it can crash and be opened again. */
export function restartingModel({ name, summary = 'code under test', promise }: Manifest, kind: Kind): Model {
  const assumptions = ['The code waits only at pauses, timers and calls to the disk, which keeps what was synced.'];
  const network: FaultKind[] = ['lost-request', 'lost-reply', 'partition', 'one-way-partition', 'client-crash'];
  const layout = { name, summary, promise, assumptions, hosts: [CODE], programs: [], isShared: true };
  return machinesModel({ ...layout, assumesAway: [...IMPOSSIBLE, ...network] }, kind);
}
