import type { Conclusion } from '../check/checklist';
import type { Violation } from '../check/violation';
import type { RunHistory } from '../history/run';
import type { Trace, TraceEntry } from '../kernel/trace';
import type { FaultProfile } from '../model/faults';
import { blamingTheModel } from '../run/check-run';
import { transactionName } from '../run/client';
import { Execution } from '../run/execution';
import { hasRunAway } from '../run/job';
import { Journal } from '../run/journal';
import { workSince } from '../run/progress';
import type { Setup } from '../run/scenario';
import { addOnce } from '../support/basis';
import { Random } from '../support/random';
import { type Branch, BranchingNetwork } from './branch';
import { Digest, hashText } from './digest';
import { FaultPlan } from './fault-plan';
import type { Nemesis } from './nemesis';
import { Network } from './network';
import { tacticOf } from './tactics';

const SLOW_MESSAGES =
  'a message takes at least 1 ms, which can hide a wait or a bound on clocks that is a millisecond too short';

export interface SimulationOptions {
  /** Filled with the steps as they are taken. Looking changes nothing. */
  readonly trace?: Trace;
  readonly auditTrace?: Trace;
  /** Sees every notice with the virtual time, in microseconds, at which it was given. */
  readonly onNotice?: Execution['onNotice'];
  /** `trunk` is the setup for which the seed gave the run that this one leaves. Both have the same transactions so far. */
  readonly branch?: Branch & { readonly trunk: Setup };
}

/** The first time in a run that a variant broke an invariant of its base. */
export interface Lead {
  readonly name: string;
  readonly key: string | undefined;
  readonly event: number;
  /** The place in the history's real-time order. */
  readonly clock: number;
}

export interface SimulatedRun extends Conclusion {
  readonly setup: Setup;
  readonly history: RunHistory;
  /** Empty unless a trace was given. */
  readonly entries: readonly TraceEntry[];
  readonly auditEntries: readonly TraceEntry[];
  /** The audit's steps are not counted. */
  readonly steps: number;
  /** Heartbeats, and polls that came to nothing. */
  readonly idleSteps: number;
  readonly messages: number;
  /** The place in the history's real-time order at which the first fault struck. */
  readonly calmUntil: number | undefined;
  readonly faults: ReadonlyMap<string, number>;
  readonly windows: Readonly<Nemesis['windows']>;
  /** A name for each time that a probe was reached. */
  readonly probes: readonly string[];
  readonly leads: readonly Lead[];
  readonly digest: Digest;
}

export function simulateSetup(
  setup: Setup,
  faults: FaultProfile,
  seed: number,
  options: SimulationOptions = {},
): SimulatedRun {
  const random = new Random(seed);
  const { branch } = options;
  const trunk = branch?.trunk ?? setup;
  const leads: Lead[] = [];
  const plan = new FaultPlan(faults, setup.model, random, trunk.transactions.length, tacticOf(faults, seed).ambushes);
  let execution: Execution | undefined;
  let network: Network | undefined;
  let calmUntil: number | undefined;
  // V8 takes a closure that is assigned straight to a field for long-lived, and would keep the whole run with it.
  const noteFault = (): void => {
    calmUntil ??= execution!.journal.clock;
  };
  const noteNotice: Execution['onNotice'] = (notice, time) => {
    if (notice.type === 'commit-point') network!.committed(notice.transaction);
    options.onNotice?.(notice, time);
  };
  const noteLead = ({ property, key }: Violation): void => {
    leads.push({ name: property, key, event: network!.events, clock: execution!.journal.clock });
  };
  const conclusion = blamingTheModel(() => {
    execution = new Execution(setup, options.trace);
    execution.onNotice = noteNotice;
    execution.onLead = noteLead;
    const clients = execution.clientCount - (branch?.newcomers.length ?? 0);
    const parts = [execution.world, random, plan, clients, setup.model.idleRequests, lastTransactions(trunk)] as const;
    network = branch ? new BranchingNetwork(branch, ...parts) : new Network(...parts);
    network.nemesis.onCount = noteFault;
    execution.start();
    runOnClock(execution, network);
    network.finish();
    return execution.conclude(options.auditTrace);
  });
  const journal = execution?.journal ?? new Journal(setup.initial);
  if (execution?.world.system.clockBound !== undefined) addOnce(conclusion.basis.bounds, SLOW_MESSAGES);
  for (const { name } of leads) conclusion.basis.leads.push(name);
  conclusion.basis.struck.push(...(network?.nemesis.kinds ?? []));
  return {
    setup,
    history: journal,
    entries: options.trace?.entries ?? [],
    auditEntries: options.auditTrace?.entries ?? [],
    steps: execution?.world.steps ?? 0,
    idleSteps: execution?.world.idleSteps ?? 0,
    messages: network?.messages ?? 0,
    calmUntil,
    faults: network?.nemesis.counts ?? new Map(),
    windows: network?.nemesis.windows ?? [],
    probes: journal.probes,
    leads,
    ...conclusion,
    digest: addHistory(network?.digest ?? new Digest(), journal),
  };
}

/**
 * Faults strike until the clients are done, or have got nowhere for a while. Then the network heals. If they still get
 * nowhere the fair order takes over, and that alone decides whether they are stuck.
 */
function runOnClock(execution: Execution, network: Network): void {
  const { setup, world, journal, patience, grace, progressAt } = execution;
  for (let healedAt = 0, events = 0; network.step(); ) {
    // Neither limit is sharp, and to look at each step would cost a sweep a few percent.
    if (++events % 16 !== 0) continue;
    if (hasRunAway(setup, journal)) return;
    if (workSince(progressAt, world) < grace) continue;
    if (execution.haveClientsFinished()) return;
    if (world.steps - Math.max(progressAt.steps, healedAt) < patience) continue;
    if (healedAt > 0) return;
    network.heal();
    healedAt = world.steps;
  }
}

function lastTransactions({ transactions }: Setup): Set<string> {
  const byClient: number[] = [];
  for (const { client, id } of transactions) byClient[client] = id;
  return new Set(Object.values(byClient).map(transactionName));
}

function addHistory(digest: Digest, { transactions }: RunHistory): Digest {
  for (const { outcome, startTs = 0, commitTs = 0, accesses } of transactions) {
    digest.add(hashText(outcome) + startTs + (commitTs << 16));
    for (const { tag } of accesses) digest.add(tag);
  }
  return digest;
}
