import type { Conclusion } from '../check/checklist';
import type { Violation } from '../check/violation';
import { nameOf } from '../history/run';
import { FairOrder } from '../kernel/fair-order';
import { expectSize } from '../kernel/heartbeat';
import type { Coroutine, Node } from '../kernel/node';
import type { Notice } from '../kernel/notices';
import { hasMachines } from '../kernel/server';
import type { Trace } from '../kernel/trace';
import { World, type WorldOptions } from '../kernel/world';
import { addBasis, addOnce } from '../support/basis';
import { sentenceOf, unknown } from '../support/verdict';
import { type Background, graceOf, stateOf } from './audit';
import { checkRun, checkUnfinished } from './check-run';
import { checkEachStep, StepChecker, stepInvariantsOf, viewOf } from './invariants';
import { hasRunAway, isIdleJob, runJob } from './job';
import { Journal, type RunNotice } from './journal';
import { deployNodes, type Nodes } from './nodes';
import { lackOfProgress, type Mark, type Standstill, settle } from './progress';
import type { Setup } from './scenario';

export const ENDLESS_WORK =
  'background work was still going on when the clients had finished, and was followed only for a while';
const STARVED =
  "the budget for progress ran out: the model's jobs were still beginning transactions, and a client had not finished";
/** A trace keeps this many steps of endless background work. A replay takes the rest anew. */
const IDLE_STEPS_SHOWN = 4;

/** One run of a setup, from its first state to its verdict. A strategy takes over `world`, and then `start` is called. */
export class Execution {
  readonly journal: Journal;
  readonly world: World;
  /** Sees every notice before the audit, with the virtual time. */
  onNotice: ((notice: RunNotice, time: number) => void) | undefined = undefined;
  /** Hears when a variant first breaks an invariant of its base. Without it, those are not checked. */
  onLead: ((breach: Violation) => void) | undefined = undefined;
  /** Hears of an invariant that a step has broken. Without it, that ends the run. */
  onBreach: ((breach: Violation) => void) | undefined = undefined;
  /** When a transaction last began, read, wrote or ended. */
  readonly progressAt: Mark = { steps: 0, timers: 0 };
  private readonly setUpIn: World | undefined;
  private processes: Coroutine[] = [];
  private readonly clients: Nodes['clients'];

  constructor(
    readonly setup: Setup,
    trace?: Trace,
    entryOf?: WorldOptions['entryOf'],
  ) {
    expectSize(setup.transactions.length + setup.keys.length);
    const { system, clients, setUpIn } = deployNodes(setup);
    this.setUpIn = setUpIn;
    this.clients = clients;
    this.journal = new Journal(setup.initial);
    const beforeCrash = (node: Node): void => this.probeCrash(node);
    this.world = new World(system, { listener: this, trace, entryOf, beforeCrash });
  }

  get clientCount(): number {
    return this.clients.length;
  }

  notice(notice: Notice): void {
    const { clock } = this.journal;
    this.journal.notice(notice);
    if (this.journal.clock !== clock) {
      this.progressAt.steps = this.world.steps;
      this.progressAt.timers = this.world.timers;
    }
    this.onNotice?.(notice as RunNotice, this.world.clocks.now);
  }

  start(): void {
    if (this.setUpIn) this.world.adopt(this.setUpIn);
    this.processes = this.clients.map(({ name, body, args }) => this.world.addClient(name, body, args));
    const { setup, world, journal, onLead } = this;
    const invariants = stepInvariantsOf(setup, onLead !== undefined);
    if (invariants.length > 0)
      checkEachStep(new StepChecker(invariants, world.system, viewOf(world, journal), onLead), world, this.onBreach);
  }

  /** For how many steps without progress the faults go on. */
  get patience(): number {
    let longest = 0;
    for (const { operations } of this.setup.transactions) longest = Math.max(longest, operations.length);
    const { system } = this.world;
    // Jobs that look for work may ask every server several times before they end.
    const jobs = this.clients.length - this.clients.findLastIndex(({ body }) => body !== runJob) - 1;
    return graceOf(this.setup, system) + 100 * this.clients.length + 20 * (longest + jobs * system.servers.length);
  }

  /** For how many steps the background work goes on once the clients have finished. */
  get grace(): number {
    return hasMachines(this.world.system) ? graceOf(this.setup, this.world.system) : this.patience;
  }

  haveClientsFinished(): boolean {
    return this.processes.every(
      ({ waitsFor, body, actor }) => waitsFor === 'nothing' || isIdleJob(body, actor, () => this.journal),
    );
  }

  /** Finishes in the fair order, audits, and checks. */
  conclude(auditTrace?: Trace, order = new FairOrder(this.world)): Conclusion {
    const { setup, world, journal } = this;
    const given = world.steps;
    const goal = {
      progress: () => journal.clock,
      isReached: () => this.haveClientsFinished() && !world.system.servers.some(({ machine }) => machine?.isStarting()),
      // Peers go on into the audit, where their steps are written down.
      grace: world.system.peers ? 0 : this.grace,
      isOver: () => hasRunAway(setup, journal),
    };
    const standstill = settle(order, setup.settings, goal, this.progressAt);
    world.checkStep = undefined;
    const isStarved =
      goal.isOver() && this.processes.some(({ waitsFor, body }) => waitsFor !== 'nothing' && body !== runJob);
    const cause = standstill ? this.stuck(standstill) : isStarved && unknown(STARVED);
    const conclusion = cause
      ? checkUnfinished(setup, journal, cause)
      : checkRun(setup, stateOf(world, this.cutOff(given)), journal, auditTrace);
    const { violation, basis } = conclusion;
    addBasis(basis, journal.basis);
    if (violation?.loop === undefined || basis.bounds.length === 0) return conclusion;
    const message = `${violation.message} That rests on a bound: ${sentenceOf(basis.bounds)}`;
    return { ...conclusion, violation: { ...violation, message } };
  }

  /** Gives the background work that goes on into the audit. Jobs that transact are halted: the audit has to come last. */
  private cutOff(stepsToKeep: number): Background {
    const { world, journal } = this;
    const coroutines = world.coroutines();
    const isLive = hasMachines(world.system);
    if (coroutines.length + world.calls.length === 0) return isLive ? { live: world } : {};
    addOnce(journal.basis.bounds, ENDLESS_WORK);
    // The messages between peers may be an election, without which the audit's steps make no sense.
    if (!world.system.peers)
      world.trace?.entries.splice(Math.max(stepsToKeep, this.progressAt.steps + IDLE_STEPS_SHOWN));
    const jobs = coroutines.filter(({ body }) => body === runJob);
    const transacting = jobs.filter(({ node, waitsFor }) => node.alias !== node.name || waitsFor === 'begin');
    const goesOn = ({ node, task, waitsFor }: Coroutine): boolean => !!node.server || (!!task && waitsFor === 'wake');
    if (!isLive && jobs.length === transacting.length && !coroutines.some(goesOn))
      return {
        timers: world.calls.filter(({ from, scheduledMilliseconds }) => from.server && scheduledMilliseconds >= 0),
      };
    for (const { node } of transacting) world.halt(node);
    return { live: world };
  }

  private stuck(standstill: Standstill): Violation {
    const waiting = [...new Set(this.world.coroutines().map((coroutine) => coroutine.actor))];
    const transactions = this.journal.transactions.map(({ id }) => id).filter((id) => waiting.includes(nameOf(id)));
    const who = waiting.length > 4 ? `${waiting.slice(0, 3).join(', ')} and others` : waiting.join(', ');
    return lackOfProgress(`${who || 'the servers'} got no further`, standstill, { transactions });
  }

  private probeCrash(node: Node): void {
    if (node.server) return;
    const calls = node.coroutines.flatMap((coroutine) => coroutine.awaited());
    for (const { name, crashDuring } of this.setup.model.probes ?? []) {
      if (crashDuring === undefined) continue;
      const state = crashDuring.handled ? 'reply' : 'request';
      if (calls.some((call) => call.request.type === crashDuring.request && call.state === state)) {
        this.journal.probes.push(name);
      }
    }
  }
}
