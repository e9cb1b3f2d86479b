import { basename } from 'node:path';
import type { FairOrder } from '../../kernel/fair-order';
import type { Blueprint, Model } from '../../model/model';
import { ModelFailure } from '../../model/model-failure';
import type { Setting, Settings } from '../../model/settings';
import { Sites } from '../machine/sites';
import { type Kind, RANDOM_SEED, TIMERS } from '../model';
import { type Directory, submit } from './client';
import { Exchange } from './exchange';
import { MaelstromNode } from './node';
import { CLIENT_TIMEOUT } from './protocol';
import { Service } from './service';
import { awaitService, tryWriting } from './set-up';
import { STORES } from './stores';
import { wordsFor } from './words';

const NODES: Setting = { name: 'nodes', summary: 'copies of the node', default: 3, range: [1, 25], isFixed: true };

/** @public The model of a Maelstrom node, whose code is in `file`. */
export function maelstromModel(file: string, kind: Pick<Kind, 'runtime' | 'sharingGlobal'>): Model {
  const sites = new Sites(kind, 'What the nodes wrote to standard error');

  function deploy(blueprint: Blueprint<object>, work?: (order: FairOrder) => void) {
    const { rules, settings } = blueprint;
    const site = sites.open(blueprint);
    const nodes = Array.from({ length: Number(settings.nodes ?? NODES.default) }, (_, at) => `n${at + 1}`);
    const exchange = new Exchange(site, nodes);
    const servers = [
      ...nodes.map((name) => new MaelstromNode(site, exchange, name)),
      ...Object.entries(STORES).map(([name, store]) => new Service(exchange, name, store())),
    ];
    const first = Number(site.seed) % nodes.length;
    const cluster: Directory = { nodes, numbers: exchange.numbers, first, ownClients: 0, lastEnding: 0 };
    const deployment = { cluster, servers, peers: nodes.length, callTimeout: CLIENT_TIMEOUT };
    const setUpIn = sites.setUp({ rules, ...deployment }, blueprint, (order) => {
      awaitService(order, settings);
      work?.(order);
    });
    return { ...deployment, setUpIn };
  }

  function findFlaw(op: 'w' | 'append', settings: Settings): string | undefined {
    let flaw: string | undefined;
    let isServing = false;
    try {
      deploy({ rules: {}, settings, keys: [], initial: new Map() }, (order) => {
        isServing = true;
        flaw = tryWriting(order, settings, op);
      });
    } catch (thrown) {
      if (!(thrown instanceof ModelFailure)) throw thrown;
      // What goes wrong earlier has nothing to do with the write, and the first run will tell of it.
      if (isServing) flaw = thrown.message.replace(/\.$/, '');
    }
    return flaw;
  }

  const flaws = new Map<string, string | undefined>();
  const model: Model<object, Directory> = {
    name: basename(file),
    summary: 'a Maelstrom node under test',
    promise: 'strict-serializable',
    assumesAway: ['client-crash', 'disturbance', 'lease-expiry', 'clock-skew', 'clock-beyond-bound'],
    assumptions: [
      'Goroutines, tasks and callbacks interleave only where they block. A disk keeps what was synced, and the services never fail.',
    ],
    ...sites.parts,
    settings: [NODES, RANDOM_SEED, TIMERS],
    programs: [file],
    deploy,
    begin() {
      throw new Error('a node takes each transaction whole');
    },
    submit,
    flawOf(op, settings) {
      // Each task of a sweep resolves its scenario anew.
      const question = JSON.stringify([op, settings]);
      if (!flaws.has(question)) flaws.set(question, findFlaw(op, settings));
      return flaws.get(question);
    },
    wordsFor,
  };
  return model as Model;
}
