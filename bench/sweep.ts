/** The kernel and a full sweep beside @sinonjs/fake-timers: `node dist/bench/sweep.js`. */
import { execFileSync } from 'node:child_process';
import { percolator } from '../models/percolator';
import { type Address, call, type Process } from '../src/kernel/effects';
import type { Server } from '../src/kernel/server';
import { World } from '../src/kernel/world';
import { resolveScenario } from '../src/project/resolve';
import { Random } from '../src/scenario/random';
import { FaultPlan } from '../src/simulate/fault-plan';
import { Network } from '../src/simulate/network';
import { runRange } from '../src/sweep/range';
import { measurePercolab, whole } from './command';
import { cpuSeconds, fakeTimersMessagesPerSecond, NODES } from './peer';

const ROUNDS = 5;
const SEEDS_PER_ROUND = 6_000;
const SCALING_SEEDS = 60_000;

type Echo = Address<{ ping: { request: object; reply: number } }>;

function* pingForEver(_client: unknown, { peers, random }: { peers: Echo[]; random: Random }): Process<void> {
  for (;;) yield* call(random.pick(peers), { type: 'ping' });
}

/** The peer's traffic, through the kernel and the simulator's network with no faults. */
function kernelMessagesPerSecond(messages: number): number {
  const random = new Random('kernel');
  const peers = Array.from({ length: NODES }, (_, index) => `node-${index}` as Echo);
  const servers = peers.map(
    (name): Server => ({
      name,
      role: 'echo',
      durable: { handled: 0 },
      handle: (host) => ++(host.durable as { handled: number }).handled,
    }),
  );
  const world = new World({ rules: {}, cluster: {}, servers }, { listener: { notice(): void {} } });
  const network = new Network(
    world,
    random,
    new FaultPlan({ name: 'none', summary: '' }, percolator, random, 0),
    NODES,
  );
  for (const self of peers)
    world.addClient(`${self} client`, pingForEver, { peers: peers.filter((peer) => peer !== self), random });
  const seconds = cpuSeconds(() => network.run(messages));
  return world.steps / seconds;
}

function sweepRates(round: number): { steps: number; commits: number; idleShare: number } {
  const scenario = resolveScenario({});
  const range = { first: round * SEEDS_PER_ROUND + 1, last: (round + 1) * SEEDS_PER_ROUND };
  let tally!: ReturnType<typeof runRange>;
  const seconds = cpuSeconds(() => {
    tally = runRange(scenario, range);
  });
  return { steps: tally.steps / seconds, commits: tally.committed / seconds, idleShare: tally.idleSteps / tally.steps };
}

/** Each measurement has a process of its own, so that none is compiled for another's code. */
function inChild<Result>(part: string): Result {
  return JSON.parse(execFileSync(process.execPath, [__filename, part], { encoding: 'utf8' }));
}

function wallSeconds(...args: string[]): number {
  return measurePercolab(...args).wallSeconds;
}

function median<Item>(measure: (round: number) => Item, by: (item: Item) => number = Number): Item {
  return Array.from({ length: ROUNDS }, (_, round) => measure(round)).sort((a, b) => by(a) - by(b))[ROUNDS >> 1];
}

const PARTS: Record<string, () => unknown> = {
  peer: () => median(() => fakeTimersMessagesPerSecond(500_000)),
  kernel: () => median(() => kernelMessagesPerSecond(4_000_000)),
  sweep: () => median(sweepRates, (rates) => rates.steps),
  large() {
    // A little over 100,000, because the clients that crash leave some unrun.
    const scenario = resolveScenario({ set: { clients: 1000, transactions: 101_000 } });
    const { transactions, steps, causes } = runRange(scenario, { first: 1, last: 1 });
    return {
      transactions,
      steps,
      failed: Object.keys(causes).length > 0,
      megabytes: process.resourceUsage().maxRSS / 1024,
    };
  },
};

function report(): void {
  const peer = inChild<number>('peer');
  const kernel = inChild<number>('kernel');
  const { steps, commits, idleShare } = inChild<ReturnType<typeof sweepRates>>('sweep');
  const large = inChild<{ transactions: number; steps: number; failed: boolean; megabytes: number }>('large');
  console.log(`fake-timers, bare callbacks   ${whole(peer)} messages per CPU second`);
  console.log(
    `kernel                        ${whole(kernel)} messages per CPU second, ${(kernel / peer).toFixed(1)} times the peer`,
  );
  console.log(
    `default sweep, checks on      ${whole(steps)} steps per CPU second, ${(steps / peer).toFixed(2)} times the peer`,
  );
  console.log(
    `                              ${whole(commits)} commits per CPU second, ${(100 * idleShare).toFixed(1)}% of steps idle`,
  );
  console.log(
    `one run on 1,000 clients      ${whole(large.transactions)} transactions, ${whole(large.steps)} steps, ${whole(large.megabytes)} MB${large.failed ? ', FAILED' : ''}`,
  );
  const [one, two] = ['1', '2'].map((jobs) => wallSeconds('sweep', '--seeds', String(SCALING_SEEDS), '--jobs', jobs));
  console.log(
    `2 jobs against 1              ${(one / two).toFixed(2)} times as fast (${one.toFixed(1)} s and ${two.toFixed(1)} s)`,
  );
  console.log(`percolab --help               ${whole(1000 * median(() => wallSeconds('--help')))} ms`);
}

const [part] = process.argv.slice(2);
if (part === undefined) report();
else console.log(JSON.stringify(PARTS[part]()));
