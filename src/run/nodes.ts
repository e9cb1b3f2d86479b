import { INITIAL_TAG, type Version } from '../history/run';
import type { Body } from '../kernel/participant';
import type { System } from '../kernel/server';
import type { World } from '../kernel/world';
import { InputError } from '../support/input-error';
import type { PlannedTransaction } from '../workload/workload';
import { type ClientPlan, clientName, runClient } from './client';
import { type JobPlan, runJob } from './job';
import { allKeys, type Setup } from './scenario';

/** Everyone who takes part in a run: the model's servers, and the processes that are there from the start. */
export interface Nodes {
  readonly system: System;
  readonly setUpIn: World | undefined;
  readonly clients: readonly { readonly name: string; readonly body: Body; readonly args: unknown }[];
}

/** The servers are in their first state, which a run changes in place, so each run needs nodes of its own. */
export function deployNodes(setup: Setup): Nodes {
  const { model, settings } = setup;
  const keys = allKeys(setup);
  const initial = new Map<string, Version>();
  for (const [key, value] of setup.initial) initial.set(key, { value, tag: INITIAL_TAG });
  const deployment = model.deploy({ rules: model.rules, settings, keys, initial });
  const { cluster, servers, jobs = [], clockBound, setUpIn, ...others } = deployment;
  if (clockBound !== undefined && !(Number.isSafeInteger(clockBound) && clockBound >= 0)) {
    throw new InputError(`${model.name}'s clockBound must be a whole number of milliseconds, not ${clockBound}`);
  }
  const clients = plannedClients(setup);
  for (const [index, job] of jobs.entries()) {
    clients.push({ name: job.name, body: runJob, args: { setup, job, number: index + 1 } satisfies JobPlan });
  }
  return { system: { ...others, rules: model.rules, cluster, servers, clockBound }, setUpIn, clients };
}

/** The clients that run the workload's transactions. */
export function plannedClients(setup: Setup): Nodes['clients'][number][] {
  const byClient: PlannedTransaction[][] = [];
  for (const transaction of setup.transactions) {
    byClient[transaction.client] ??= [];
    byClient[transaction.client].push(transaction);
  }
  return Object.values(byClient).map((transactions) => ({
    name: clientName(transactions[0].client),
    body: runClient,
    args: { setup, transactions } satisfies ClientPlan,
  }));
}
