import type { Answer } from '../check/checklist';
import type { Violation } from '../check/violation';
import type { Outcome } from '../history/observed';
import { AUDIT_ID, type RunHistory } from '../history/run';
import { DAY } from '../kernel/clocks';
import { type Process, sleep } from '../kernel/effects';
import { FairOrder } from '../kernel/fair-order';
import type { Call } from '../kernel/node';
import { UNHEARD } from '../kernel/notices';
import type { Client } from '../kernel/participant';
import { hasMachines, type ServerState, type System } from '../kernel/server';
import { Trace } from '../kernel/trace';
import { World } from '../kernel/world';
import { groupingOf, groupsOf } from '../model/groups';
import { isBuiltIn, isLead } from '../model/invariants';
import { addOnce } from '../support/basis';
import { Abandoned } from '../support/interruption';
import type { Operation } from '../workload/workload';
import { runTransaction, transactionName } from './client';
import { StepChecker, viewOf, violationOf } from './invariants';
import type { Journal } from './journal';
import { lackOfProgress, settle } from './progress';
import { GIVEN_UP, RecordedStore, report } from './recorded-store';
import { allKeys, type Setup } from './scenario';
import { writesOf } from './submit';
import { Hang } from './watchdog/watchdog';

/** A copy costs as much as the servers and their logs, so where keys are many or logs long, some keys share one. */
const COPIES = { least: 12, most: 128, valuesInAll: 2_000_000 };
const HIDDEN = 'keys were read and written one after another, so cleaning up one could hide that another is stuck';
const SHARED_COPIES = `beyond ${COPIES.least} keys, ${HIDDEN}`;
const NO_COPIES = `after the audit, ${HIDDEN}`;
/** Background work may be renewing a lease, and gets about a second to show that. */
const WAITS_FOR_RENEWAL = 1_000;
const MOST_TRIES_WITHOUT_A_STEP = 300;
const PROBE_TAG = -2;
/** Above all that a workload writes, for a model that takes transactions whole. */
const FIRST_PROBE_VALUE = 1_000_000_000;

/** The servers once a run has ended. The audit works on copies, and leaves these as they are. */
export interface QuiescentState {
  readonly system: System;
  readonly states: readonly ServerState[];
  readonly waits: number;
  /** The latest true time that a step has seen. */
  readonly time?: number | undefined;
  /** The servers' timers that were still set. Each copy sets them again. */
  readonly timers?: readonly Call[] | undefined;
  /** A process cannot be copied. So while one goes on in the background, there are no copies: the audit is in this world. */
  readonly live?: World | undefined;
  readonly passedTrials?: PassedTrials;
}

/** A trial of some keys depends on no server but those that it asks, so one pass can stand for many. */
export interface PassedTrials {
  has(keys: readonly string[]): boolean;
  /** `asked` are those servers' places in the system. */
  add(keys: readonly string[], asked: readonly number[]): void;
}

export type Background = Pick<QuiescentState, 'timers' | 'live'>;

export function stateOf(world: World, { timers, live }: Background): QuiescentState {
  const { system, waits, clocks } = world;
  return { system, states: world.serverStates(), waits, time: clocks.recordedTime, timers, live };
}

/** Goes on from a state of rest a day later, in a copy of the servers or else in the live world. */
export function fork(rest: QuiescentState, listener: Pick<Journal, 'notice'>, trace?: Trace): FairOrder {
  const world = rest.live ?? new World(rest.system, { listener, forkOf: rest.states, trace });
  const order = new FairOrder(world);
  if (rest.live) {
    Object.assign(world, { listener, trace });
    order.wait(DAY);
    order.leaseWaits = WAITS_FOR_RENEWAL;
  } else {
    world.waits = rest.waits + 1;
    world.clocks.origin = Math.max(rest.time ?? 0, world.clocks.origin) + DAY;
  }
  const watch = trace instanceof AuditTrace ? trace.watch : undefined;
  world.afterStep = watch && (() => watch(world));
  world.afterStep?.();
  for (const timer of rest.timers ?? []) world.carryOver(timer);
  return order;
}

/** For how many steps without progress the work that a client has left behind may go on. It may visit every key and server. */
export function graceOf(setup: Setup, system: System): number {
  // A machine's background work goes on into the audit, so none of it is lost.
  if (hasMachines(system)) return 20 * system.servers.length;
  return 300 + 20 * allKeys(setup).length + 20 * system.servers.length;
}

interface Trial {
  readonly setup: Setup;
  readonly world: World;
  readonly keys: readonly string[];
  /** How many of the keys have been written. */
  done: number;
  hasRead: boolean;
}

function* readThenWrite(client: Client<object>, trial: Trial): Process<void> {
  const { setup, world, keys } = trial;
  for (let tries = 0, withoutAStep = 0; trial.done < keys.length && withoutAStep < MOST_TRIES_WITHOUT_A_STEP; tries++) {
    const key = keys[trial.done];
    const stepsBefore = world.steps;
    let hasCommitted = false;
    // A model may know a transaction by its name alone, so each try has its own.
    const transaction = yield* setup.model.begin(client, tries === 0 ? client.name : `${client.name}-${tries + 1}`);
    if (transaction !== 'aborted') {
      const read = yield* transaction.get(key);
      trial.hasRead ||= read !== 'aborted';
      if (read === 'aborted' || (yield* transaction.set(key, { value: 0, tag: PROBE_TAG })) === 'aborted') {
        yield* transaction.abort();
      } else {
        hasCommitted = (yield* transaction.commit()) === 'committed';
      }
    }
    withoutAStep = hasCommitted || world.steps > stepsBefore ? 0 : withoutAStep + 1;
    if (hasCommitted) {
      trial.done++;
      trial.hasRead = false;
    }
  }
}

function* submitReadAndWrite(client: Client<object>, trial: Trial): Process<void> {
  const { setup, keys } = trial;
  const writesBy = writesOf(setup).by;
  for (let tries = 1; trial.done < keys.length; tries++) {
    const key = keys[trial.done];
    const write = writesBy ? [{ op: writesBy, key, value: FIRST_PROBE_VALUE + tries }] : [];
    const operations = [{ op: 'r', key } as const, ...write];
    trial.hasRead = writesBy !== undefined;
    const { outcome } = yield* setup.model.submit!(client, { name: client.name, operations, writesBy });
    if (outcome === 'committed') trial.done++;
    else yield* sleep(backOff(tries));
  }
}

function backOff(tries: number): number {
  return Math.min(10 * tries, 1_000);
}

/** The audit's worlds are out of a driver's reach, so `watch` sees each at its start and after each step. */
export class AuditTrace extends Trace {
  constructor(readonly watch: ((world: World) => void) | undefined) {
    super();
  }
}

function tryKeys(setup: Setup, rest: QuiescentState, keys: readonly string[], trace?: Trace): Answer {
  const order = fork(rest, UNHEARD, trace);
  const { world } = order;
  const trial: Trial = { setup, world, keys, done: 0, hasRead: false };
  const newcomer = world.addClient('newcomer', setup.model.submit ? submitReadAndWrite : readThenWrite, trial);
  const standstill = settle(order, setup.settings, {
    progress: () => 2 * trial.done + Number(trial.hasRead),
    isReached: () => newcomer.waitsFor === 'nothing',
    grace: 0,
  });
  if (trial.done === keys.length) {
    const asked = world.nodes.filter(({ host }) => host).map(({ index }) => index);
    rest.passedTrials?.add(keys, asked);
    return undefined;
  }
  const key = keys[trial.done];
  const failure = `a fresh client could not ${trial.hasRead ? 'commit a write to' : 'read'} ${key}`;
  return lackOfProgress(failure, standstill ?? { evidence: ': it kept giving up without asking any server' }, { key });
}

function countValues(data: unknown): number {
  if (typeof data !== 'object' || data === null) return 1;
  return Object.values(data).reduce((count: number, value) => count + countValues(value), 1);
}

function copiesFor(keys: number, { states }: QuiescentState): number {
  if (keys <= COPIES.least) return keys;
  const values = countValues(states.map(({ durable, volatile }) => [durable, volatile]));
  return Math.min(keys, COPIES.most, Math.max(COPIES.least, Math.floor(COPIES.valuesInAll / values)));
}

/**
 * Tries each key on its own copy of the servers, because touching one key may repair another. Only a trial that fails
 * goes into the trace.
 */
export function checkProgress(setup: Setup, rest: QuiescentState, journal: Journal, trace?: Trace): Answer {
  const keys = allKeys(setup);
  if (rest.live) {
    const audited = trace?.entries.length;
    if (keys.length > 1) addOnce(journal.basis.bounds, NO_COPIES);
    return tryKeys(setup, rest, keys, trace) ?? void trace?.entries.splice(audited!);
  }
  const copies = copiesFor(keys.length, rest);
  if (copies < keys.length) addOnce(journal.basis.bounds, SHARED_COPIES);
  for (let copy = 0; copy < copies; copy++) {
    const share: string[] = [];
    for (let index = copy; index < keys.length; index += copies) share.push(keys[index]);
    const answer = rest.passedTrials?.has(share) ? undefined : tryUnseenFirst(setup, rest, share, trace);
    if (answer) return answer;
  }
  return undefined;
}

/** A trial that fails or throws is repeated for the trace. A watcher may alter the repeat, whose result then counts. */
function tryUnseenFirst(setup: Setup, rest: QuiescentState, keys: readonly string[], trace?: Trace): Answer {
  const isWatched = trace instanceof AuditTrace && trace.watch !== undefined;
  let violation: Answer;
  try {
    violation = tryKeys(setup, rest, keys);
  } catch (thrown) {
    if (trace === undefined || thrown instanceof Hang || thrown instanceof Abandoned) throw thrown;
    violation = tryKeys(setup, rest, keys, trace);
    if (isWatched) return violation;
    throw thrown;
  }
  if (violation === undefined || trace === undefined) return violation;
  return tryKeys(setup, rest, keys, trace) ?? (isWatched ? undefined : violation);
}

/** Nothing else runs, so a transaction for each group sees what one over them all would, and is recorded as that. */
function* readEachGroup(
  client: Client<object>,
  setup: Setup,
  groups: readonly (readonly string[])[],
  name: string,
): Process<void> {
  report(client, { type: 'invoke', transaction: name, id: AUDIT_ID, client: 0 });
  let outcome: Outcome = 'committed';
  let startTs: number | undefined;
  for (let index = 0; index < groups.length && outcome === 'committed'; index++) {
    outcome = 'aborted';
    const transaction = yield* setup.model.begin(client, index === 0 ? name : `${name}-${index + 1}`, false, true);
    if (transaction === 'aborted') break;
    if (transaction.startTs !== undefined) startTs = Math.max(startTs ?? transaction.startTs, transaction.startTs);
    report(client, { type: 'start-ts', transaction: name, startTs });
    const store = new RecordedStore(client, transaction, AUDIT_ID, name, allKeys(setup));
    try {
      for (const key of groups[index]) yield* store.read(key);
      outcome = yield* transaction.commit();
    } catch (thrown) {
      if (thrown !== GIVEN_UP) throw thrown;
      yield* transaction.abort();
    }
  }
  report(client, { type: 'outcome', transaction: name, outcome });
}

interface Reading {
  readonly setup: Setup;
  readonly journal: Journal;
}

/** A real server may refuse a client for a while, as when it has to elect a leader. Only the last try is history. */
function* readUntilCommitted(client: Client<object>, reading: Reading): Process<void> {
  const { transactions } = reading.journal;
  for (let tries = 1; ; tries++) {
    yield* readEverything(client, reading);
    if (transactions.at(-1)!.outcome === 'committed') return;
    yield* sleep(backOff(tries));
    transactions.pop();
  }
}

function readEverything(client: Client<object>, { setup }: Reading): Process<unknown> {
  const { name } = client;
  const groupOf = groupingOf(setup.model, setup.settings);
  const groups = groupOf ? [...groupsOf(allKeys(setup), groupOf).values()] : [];
  if (groups.length > 1) return readEachGroup(client, setup, groups, name);
  const operations = allKeys(setup).map((key): Operation => ({ op: 'r', key }));
  return runTransaction(client, setup, { id: AUDIT_ID, client: 0, operations }, name);
}

/** Reads every key in one last transaction, which joins the journal. */
export function audit(setup: Setup, rest: QuiescentState, journal: Journal, trace?: Trace): Answer {
  return readAll(setup, fork(rest, journal, trace), journal, transactionName(AUDIT_ID));
}

/** `journal` is the one that the world reports to. */
export function readAll(setup: Setup, order: FairOrder, journal: Journal, name: string): Answer {
  // What the audit reaches is not to the workload's credit.
  const probesBefore = journal.probes.length;
  const { world } = order;
  const place = journal.transactions.length;
  const triesAgain = hasMachines(world.system);
  const reader = world.addClient(name, triesAgain ? readUntilCommitted : readEverything, { setup, journal });
  let mostReads = 0;
  const standstill = settle(order, setup.settings, {
    progress() {
      mostReads = Math.max(mostReads, journal.transactions[place].accesses.length);
      return triesAgain ? mostReads : journal.clock;
    },
    isReached: () => reader.waitsFor === 'nothing',
    grace: graceOf(setup, world.system),
  });
  const record = journal.transactions[place];
  journal.probes.length = probesBefore;
  if (record.outcome === 'committed') return undefined;
  const evidence = `: alone with the servers, its outcome was ${record.outcome}`;
  return lackOfProgress('the audit could not read every key and commit', standstill ?? { evidence });
}

export function checkModelInvariants(
  { model }: Setup,
  rest: QuiescentState,
  history: RunHistory,
): Violation | undefined {
  // A built-in one with `always` has been checked at the last step already.
  const invariants = model.invariants?.filter((each) => !isBuiltIn(each) && !isLead(each)) ?? [];
  if (invariants.length === 0) return undefined;
  const { world } = fork({ ...rest, timers: undefined, live: undefined }, UNHEARD);
  const hostOf = (server: string): never => world.hostOf(world.nodeOf(server)!) as never;
  for (const { name, always, check } of invariants) {
    const breach = always ? undefined : check(rest.system.cluster, hostOf, history, undefined as never);
    if (breach !== undefined) return violationOf(name, breach);
  }
  const ofEachStep = invariants.filter(({ always }) => always);
  return ofEachStep.length > 0
    ? new StepChecker(ofEachStep, rest.system, viewOf(world, history)).checkAll()
    : undefined;
}
