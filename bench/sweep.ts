/** The kernel and a full sweep beside @sinonjs/fake-timers: `node dist/bench/sweep.js`. */
import { execFileSync } from 'node:child_process';
import { percolator } from '../models/percolator';
import { type Address, call, type Process } from '../src/kernel/effects';
import type { Server } from '../src/kernel/server';
import { World } from '../src/kernel/world';
import { resolveScenario } from '../src/load/resolve';
import { FaultPlan } from '../src/simulate/fault-plan';
import { Network } from '../src/simulate/network';
import { Random } from '../src/support/random';
import { runRange } from '../src/sweep/range';
import { measurePercolab, median, whole } from './command';
import { cpuSeconds, fakeTimersMessagesPerSecond, NODES } from './peer';

const ROUNDS = 5;
const SEEDS_PER_ROUND = 6_000;
const SCALING_ROUNDS = 3;
const SCALING_SEEDS = 60_000;

interface Rate {
  /** Steps per CPU second. */
  readonly rate: number;
}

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
  const seconds = cpuSeconds(() => {
    while (world.steps < messages && network.step());
  });
  return world.steps / seconds;
}

function sweepRates(round: number): Rate & { commits: number; idleShare: number } {
  const scenario = resolveScenario({});
  const range = { first: round * SEEDS_PER_ROUND + 1, last: (round + 1) * SEEDS_PER_ROUND };
  let tally!: ReturnType<typeof runRange>;
  const seconds = cpuSeconds(() => {
    tally = runRange(scenario, range);
  });
  return { rate: tally.steps / seconds, commits: tally.committed / seconds, idleShare: tally.idleSteps / tally.steps };
}

/** The peer shares no code with the kernel, so it can take turns with it in one process. The first turn warms up. */
function besidePeer<Own extends Rate>(measure: (round: number) => Own): Own & { peer: number; ratio: number } {
  const turn = (round: number): Own & { peer: number; ratio: number } => {
    const peer = fakeTimersMessagesPerSecond(1_000_000);
    const own = measure(round);
    return { ...own, peer, ratio: own.rate / peer };
  };
  turn(ROUNDS);
  return median(ROUNDS, turn, ({ ratio }) => ratio);
}

const PARTS = {
  kernel: () => besidePeer(() => ({ rate: kernelMessagesPerSecond(4_000_000) })),
  sweep: () => besidePeer(sweepRates),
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

type Part = keyof typeof PARTS;

/** Each part has a process of its own, so that none is compiled for another's code. */
function inChild<Name extends Part>(part: Name): ReturnType<(typeof PARTS)[Name]> {
  return JSON.parse(execFileSync(process.execPath, [__filename, part], { encoding: 'utf8' }));
}

function secondsWithOneAndTwoJobs(): number[] {
  return ['1', '2'].map((jobs) => measurePercolab('sweep', '--seeds', `${SCALING_SEEDS}`, '--jobs', jobs).wallSeconds);
}

function show(name: string, figures: string): void {
  console.log(`${name.padEnd(28)}${figures}`);
}

function showRate(name: string, { rate, peer, ratio }: ReturnType<typeof PARTS.kernel>): void {
  show(name, `${whole(rate)} steps per CPU second, ${ratio.toFixed(2)} times fake-timers' ${whole(peer)} messages`);
}

function report(): void {
  showRate('kernel', inChild('kernel'));
  const sweep = inChild('sweep');
  showRate('default sweep, checks on', sweep);
  show('', `${whole(sweep.commits)} commits per CPU second, ${(100 * sweep.idleShare).toFixed(1)}% of steps idle`);
  const { transactions, steps, megabytes, failed } = inChild('large');
  const size = `${whole(transactions)} transactions, ${whole(steps)} steps, ${whole(megabytes)} MB`;
  show('one run on 1,000 clients', failed ? `${size}, FAILED` : size);
  const [one, two] = median(SCALING_ROUNDS, secondsWithOneAndTwoJobs, ([one, two]) => one / two);
  show('2 jobs against 1', `${(one / two).toFixed(2)} times as fast (${one.toFixed(1)} s and ${two.toFixed(1)} s)`);
  show('percolab --help', `${whole(1000 * median(ROUNDS, () => measurePercolab('--help').wallSeconds))} ms`);
}

const [part] = process.argv.slice(2);
if (part === undefined) report();
else console.log(JSON.stringify(PARTS[part as Part]()));
