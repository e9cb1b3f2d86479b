import type { Violation } from '../check/violation';
import { AUDIT_ID, type RunHistory } from '../history/run';
import type { Process } from '../kernel/effects';
import type { Client } from '../kernel/participant';
import type { ServerState, System } from '../kernel/server';
import { Stepper } from '../kernel/stepper';
import type { Trace } from '../kernel/trace';
import { World } from '../kernel/world';
import { runTransaction, transactionName } from './client';
import type { Journal } from './journal';
import { allKeys, type Setup } from './scenario';
import type { Operation } from './workload';

/** A fresh client has this many steps to read a key, and as many to commit a write to it. */
export const AUDIT_PATIENCE = 300;

const PROBE_TAG = -2;
const UNHEARD = { notice(): void {} };

/** The servers once a run has come to rest. The audit works on copies, and leaves these as they are. */
export interface Rest {
  readonly system: System;
  readonly states: readonly ServerState[];
  readonly now: number;
}

export function fork({ system, states, now }: Rest, listener: Journal | typeof UNHEARD, trace?: Trace): Stepper {
  const world = new World(system, { listener, forkOf: states, trace });
  world.now = now;
  const stepper = new Stepper(world);
  stepper.waitLong();
  return stepper;
}

interface Trial {
  readonly setup: Setup;
  readonly key: string;
  hasRead: boolean;
  hasCommitted: boolean;
}

function* readThenWrite(client: Client<object>, trial: Trial): Process<void> {
  const { setup, key } = trial;
  // Each try takes steps, so a model that always gives up runs out of patience.
  for (let tries = 0; !trial.hasCommitted && tries < AUDIT_PATIENCE; tries++) {
    // A model may know a transaction by its name alone, so each try has its own.
    const transaction = yield* setup.model.begin(client, tries === 0 ? client.name : `${client.name}-${tries + 1}`);
    if (transaction === 'aborted') continue;
    const read = yield* transaction.get(key);
    trial.hasRead ||= read !== 'aborted';
    if (read === 'aborted' || (yield* transaction.set(key, { value: 0, tag: PROBE_TAG })) === 'aborted') {
      yield* transaction.abort();
    } else {
      trial.hasCommitted = (yield* transaction.commit()) === 'committed';
    }
  }
}

/** Tries each key on its own copy of the servers, because touching one key may repair another. */
export function checkProgress(setup: Setup, rest: Rest): Violation | undefined {
  for (const key of allKeys(setup)) {
    const trial: Trial = { setup, key, hasRead: false, hasCommitted: false };
    const stepper = fork(rest, UNHEARD);
    stepper.world.addClient('newcomer', readThenWrite, trial);
    while (!trial.hasCommitted && stepper.world.steps < AUDIT_PATIENCE * (trial.hasRead ? 2 : 1)) {
      if (!stepper.takeFairStep()) break;
    }
    if (trial.hasCommitted) continue;
    const task = trial.hasRead ? 'commit a write to' : 'read';
    return {
      property: 'progress',
      message: `With the faults over and every lease run out, a fresh client could not ${task} ${key} in ${AUDIT_PATIENCE} steps.`,
      transactions: [],
      key,
    };
  }
  return undefined;
}

function readEverything(client: Client<object>, setup: Setup): Process<unknown> {
  const operations = allKeys(setup).map((key): Operation => ({ op: 'r', key }));
  return runTransaction(client, setup, { id: AUDIT_ID, client: 0, operations }, transactionName(AUDIT_ID));
}

/** Reads every key in one last transaction, which joins the journal. */
export function audit(setup: Setup, rest: Rest, journal: Journal, trace?: Trace): Violation | undefined {
  const stepper = fork(rest, journal, trace);
  // What the audit reaches is not to the workload's credit.
  const probesBefore = journal.probes.length;
  stepper.world.addClient(transactionName(AUDIT_ID), readEverything, setup);
  stepper.afterStep = trace?.watch && (() => trace.watch!(stepper.world));
  stepper.afterStep?.();
  stepper.finish(AUDIT_PATIENCE, () => journal.clock);
  journal.probes.length = probesBefore;
  if (journal.transactions.at(-1)!.outcome === 'committed') return undefined;
  const message = 'With the faults over and every lease run out, the audit could not read every key and commit.';
  return { property: 'progress', message, transactions: [] };
}

export function checkModelInvariants({ model }: Setup, rest: Rest, history: RunHistory): Violation | undefined {
  if (!model.invariants) return undefined;
  const { world } = fork(rest, UNHEARD);
  for (const { name, check } of model.invariants) {
    const breach = check(rest.system.cluster, (server) => world.hostOf(world.nodeOf(server)!) as never, history);
    if (typeof breach === 'string') return { property: name, message: breach, transactions: [] };
    if (breach !== undefined) return { property: name, ...breach };
  }
  return undefined;
}
