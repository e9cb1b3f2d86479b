/** Go nodes in a sweep, against a bare loop and against real time: `node dist/bench/nodes.js`. Needs `go`. */

import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { FairOrder } from '../src/kernel/fair-order';
import { nodeModel } from '../src/load/node-file';
import { resolveScenario } from '../src/load/resolve';
import { STORES } from '../src/nodes/maelstrom/stores';
import { CodeThread } from '../src/nodes/thread/code-thread';
import type { Order } from '../src/nodes/wasi/runtime';
import { Execution } from '../src/run/execution';
import { plainSetup, type Setup } from '../src/run/scenario';
import { drawSetup } from '../src/simulate/draw';
import { runRange } from '../src/sweep/range';
import { whole } from './command';
import { cpuSeconds } from './peer';

const [ROUNDS, SEEDS, IDLE_SECONDS] = [3, 60, 300];
const [EBADF, EAGAIN, NONBLOCK] = [8, 6, 4];
const DONE = Symbol('done');
const folder = mkdtempSync(join(tmpdir(), 'percolab-bench-'));

function built(source: string, name: string): string {
  const env = { ...process.env, GOOS: 'wasip1', GOARCH: 'wasm' };
  execFileSync('go', ['build', '-o', join(folder, name), join(__dirname, '../..', source)], { env });
  return join(folder, name);
}

/** Runs the setups' transactions through one Go node on this thread, under a minimal WASI host. Gives the count of messages. */
function bareLoop(module: WebAssembly.Module, setups: Setup[]): number {
  const stores = { 'lin-kv': STORES['lin-kv'](), 'lin-tso': STORES['lin-tso']() };
  const inbox: object[] = [
    { src: 'c0', dest: 'n1', body: { type: 'init', msg_id: 1, node_id: 'n1', node_ids: ['n1'] } },
  ];
  let waiting: object[] = [];
  let [unread, messages, open, nanoseconds] = [Buffer.alloc(0), 0, 1, 1n];
  const hear = ({ dest, body }: { dest: string; body: Record<string, unknown> }): void => {
    const store = stores[dest as 'lin-kv'];
    if (store) {
      inbox.push({ src: dest, dest: 'n1', body: { ...store(body, undefined as never), in_reply_to: body.msg_id } });
      return;
    }
    if (--open === 0 && waiting.length === 0) {
      const { transactions, keys } = setups.pop() ?? {};
      if (!transactions) throw DONE;
      waiting = transactions.map(({ id, operations }) => {
        const txn = operations.map(({ op, key }) => [
          op,
          100 * setups.length + keys!.indexOf(key!),
          op === 'r' ? null : 10 * id,
        ]);
        return { src: 'c1', dest: 'n1', body: { type: 'txn', msg_id: id, txn } };
      });
    }
    for (; open < 4 && waiting.length > 0; open++) inbox.push(waiting.shift()!);
  };
  const view = (): DataView => new DataView(instance.exports.memory.buffer);
  const span = (iovec: number): Buffer =>
    Buffer.from(view().buffer, view().getUint32(iovec, true), view().getUint32(iovec + 4, true));
  const calls: Record<string, (...args: number[]) => number | undefined> = {
    clock_time_get(_id, _precision, at) {
      nanoseconds += 1000n;
      return void view().setBigUint64(at, nanoseconds, true);
    },
    fd_prestat_get: () => EBADF,
    fd_fdstat_get: (fd, at) => void view().setUint16(at + 2, fd === 0 ? NONBLOCK : 0, true),
    fd_read(_fd, iovec, _count, at) {
      if (unread.length === 0) return EAGAIN;
      const length = unread.copy(span(iovec));
      unread = unread.subarray(length);
      return void view().setUint32(at, length, true);
    },
    fd_write(fd, iovec, _count, at) {
      if (fd === 1) hear(JSON.parse(span(iovec).toString()));
      return void view().setUint32(at, span(iovec).length, true);
    },
    poll_oneoff(subscriptions, events, count, at) {
      const timeout = view().getUint8(subscriptions + 8) === 0 ? view().getBigUint64(subscriptions + 24, true) : -1n;
      const hasInput = timeout !== 0n && inbox.length > 0;
      if (hasInput) [unread, messages] = [Buffer.from(`${JSON.stringify(inbox.shift())}\n`), messages + 1];
      else nanoseconds += timeout;
      const ready = subscriptions + (hasInput ? 48 * (count - 1) : 0);
      view().setBigUint64(events, view().getBigUint64(ready, true), true);
      view().setUint8(events + 10, view().getUint8(ready + 8));
      return void view().setUint32(at, 1, true);
    },
  };
  const imports = { wasi_snapshot_preview1: new Proxy(calls, { get: (_, name: string) => calls[name] ?? (() => 0) }) };
  const instance = new WebAssembly.Instance(module, imports);
  try {
    instance.exports._start();
  } catch (thrown) {
    if (thrown !== DONE) throw thrown;
  }
  return messages;
}

/** Counts the messages that nodes take, but not those that are given again to check that they repeat themselves. */
function countMessages(): () => number {
  let count = 0;
  const { give } = CodeThread.prototype;
  CodeThread.prototype.give = function <Result>(this: CodeThread<Order>, order: Order): Result {
    for (const { inputs, isRepeat } of order.turns) if ('text' in inputs[0] && !isRepeat) count++;
    return give.call(this, order) as Result;
  };
  return () => count;
}

function againstBareLoop(): void {
  const file = built('templates/node.go', 'node.wasm');
  const module = new WebAssembly.Module(readFileSync(file));
  const set = { clients: 4, keys: 8, transactions: 40 };
  const scenario = resolveScenario({ model: nodeModel(file), level: 'strong-snapshot-isolation', faults: 'none', set });
  const taken = countMessages();
  // The first round warms both up.
  for (let round = 0; round <= ROUNDS; round++) {
    const [first, before] = [round * SEEDS + 1, taken()];
    const seconds = cpuSeconds(() => runRange(scenario, { first, last: first + SEEDS - 1 }));
    const simulated = (taken() - before) / seconds;
    const setups = Array.from({ length: SEEDS }, (_, at) => drawSetup(scenario, first + at));
    let bare = 0;
    const bareSeconds = cpuSeconds(() => {
      bare = bareLoop(module, setups);
    });
    bare /= bareSeconds;
    if (round > 0)
      console.log(
        `${whole(simulated)} messages per CPU second, ${(simulated / bare).toFixed(2)} times ${whole(bare)} in a bare loop`,
      );
  }
}

function againstRealTime(): void {
  const scenario = resolveScenario({ model: nodeModel(built('test/maelstrom/guests/raft.go', 'raft.wasm')) });
  const execution = new Execution(plainSetup(scenario, []));
  const order = new FairOrder(execution.world);
  execution.start();
  const start = performance.now();
  while (execution.world.clocks.now < IDLE_SECONDS * 1e6 && order.step());
  const ratio = execution.world.clocks.now / 1e3 / (performance.now() - start);
  console.log(
    `An idle Raft cluster of three, with a heartbeat each 100 ms, runs ${whole(ratio)} times faster than real time`,
  );
}

try {
  againstBareLoop();
  againstRealTime();
} finally {
  rmSync(folder, { recursive: true });
}
