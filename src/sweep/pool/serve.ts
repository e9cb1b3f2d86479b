import { parentPort } from 'node:worker_threads';
import { describeRejection, mistakeIn } from '../../support/mistakes';
import { nextTurn } from '../../support/next-turn';

/** The program of a worker, on a thread or in a process. All that crosses is plain data. */

/** Does one task, and may tell of its progress meanwhile. */
export type Performer<Task, Result, Progress = never> = (task: Task, tell: (progress: Progress) => void) => Result;

/** A worker's first order names a module whose `performer(setup)` gives a `Performer`. */
export type Order = { readonly module: string; readonly setup: unknown } | { readonly task: unknown };

export interface Report<Result = unknown> {
  readonly progress?: unknown;
  readonly result?: Result;
  /** An error loses its class on the way, so a user's mistake travels as text, and a fault of the bench as its stack. */
  readonly mistake?: string | undefined;
  readonly fault?: string;
}

const send = (report: Report): unknown => (parentPort ? parentPort.postMessage(report) : process.send!(report));
let perform: Performer<unknown, unknown, unknown>;
let rejection: string | undefined;

process.on('unhandledRejection', (reason) => {
  rejection ??= describeRejection(reason);
});
// The command ends its workers, once it has said what they found. A timer must not keep an orphan alive.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
process.on('disconnect', () => process.exit());

async function obey(order: Order): Promise<void> {
  rejection = undefined;
  try {
    if ('module' in order) perform = require(order.module).performer(order.setup);
    const result = 'task' in order ? perform(order.task, (progress) => send({ progress })) : undefined;
    // Node reports a stray rejection only once the event loop turns.
    await nextTurn();
    send({ result, mistake: rejection });
  } catch (thrown) {
    const mistake = mistakeIn(thrown);
    send(mistake === undefined ? { fault: String(Object(thrown).stack ?? thrown) } : { mistake });
  }
}

let lastOrder = Promise.resolve();
(parentPort ?? process).on('message', (order: Order) => {
  lastOrder = lastOrder.then(() => obey(order));
});
