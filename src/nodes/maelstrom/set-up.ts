import { MICROSECONDS_PER_MILLISECOND } from '../../kernel/clocks';
import { type Process, sleep } from '../../kernel/effects';
import type { FairOrder } from '../../kernel/fair-order';
import type { MicroOperation } from '../../model/model';
import { ModelFailure } from '../../model/model-failure';
import type { Settings } from '../../model/settings';
import { STALLED_AFTER_STEPS, settle } from '../../run/progress';
import { InputError } from '../../support/input-error';
import { plural } from '../../support/words';
import { LOADER } from '../messages';
import { type MaelstromClient, submit } from './client';
import { NOT_SUPPORTED, type TxnReply } from './protocol';

/** What happens before a run, without faults. */

/** As in Maelstrom. */
const INIT_SECONDS = 10;
const MOST_STEPS_TO_INIT = 100_000;
const FLUSHED = ', on a line that is ended and flushed';
const RETRY_MILLISECONDS = 100;
/** What is refused so often, with nothing in its way, is taken never to work. */
const MOST_REFUSALS = 20;
const KEY = 'a';

function runAlone(order: FairOrder, settings: Settings, body: (client: MaelstromClient) => Process<void>): boolean {
  const client = order.world.addClient(`${LOADER}-${order.world.nodes.length}`, body, undefined);
  return !settle(order, settings, { progress: () => 0, isReached: () => client.waitsFor === 'nothing', grace: 0 });
}

/** Unlike the bound on progress this is a real time, with no jumps of the clocks, since nothing has gone wrong yet. */
function awaitInit(order: FairOrder): void {
  const { clocks, system } = order.world;
  for (let steps = 0, waited = 0; ; steps++) {
    const starting = system.servers.find(({ machine }) => machine?.isStarting());
    if (starting === undefined) return;
    const before = clocks.now;
    order.isStalled = steps >= STALLED_AFTER_STEPS;
    const hasStepped = steps < MOST_STEPS_TO_INIT && order.step();
    // The millisecond that a stalled order gives each step is no wait of the nodes'.
    waited += (clocks.now - before) / MICROSECONDS_PER_MILLISECOND - Number(order.isStalled);
    if (hasStepped && waited <= 1000 * INIT_SECONDS) continue;
    const bound = steps < MOST_STEPS_TO_INIT ? `${INIT_SECONDS} s` : plural(steps, 'step');
    throw new ModelFailure(
      'model-error',
      `${starting.name} did not answer init within ${bound}, where init_ok was due${FLUSHED}.`,
    );
  }
}

/** Waits for each node's `init_ok`, and then until a read commits, since a run within the first election would test nothing. */
export function awaitService(order: FairOrder, settings: Settings): void {
  awaitInit(order);
  let reply: TxnReply | undefined;
  function* read(client: MaelstromClient): Process<void> {
    for (let refusals = 0; ; yield* sleep(RETRY_MILLISECONDS)) {
      reply = yield* submit(client, { name: LOADER, operations: [{ op: 'r', key: KEY }], writesBy: undefined });
      if (reply.outcome === 'committed') return;
      refusals = reply.code === NOT_SUPPORTED ? refusals + 1 : 0;
      if (refusals === MOST_REFUSALS)
        throw new InputError(`this node does not take txn requests: it answers a read with ${reply.setback}`);
    }
  }
  if (runAlone(order, settings, read)) return;
  throw new ModelFailure(
    'model-error',
    `A first read, alone and with no faults, did not commit: the nodes answered ${reply?.setback ?? 'nothing'}, where txn_ok was due${FLUSHED}.`,
  );
}

/** Writes in one way, and reads. Gives what came in place of the write, unless it shows. */
export function tryWriting(order: FairOrder, settings: Settings, op: 'w' | 'append'): string | undefined {
  let flaw: string | undefined;
  const read: MicroOperation = { op: 'r', key: KEY };
  runAlone(order, settings, function* (client: MaelstromClient) {
    for (let value = 1; value <= MOST_REFUSALS; value++) {
      const submission = { name: LOADER, operations: [{ op, key: KEY, value }, read], writesBy: op };
      const { values, setback } = yield* submit(client, submission);
      flaw = values ? 'it is taken, but no read finds it' : `it gets ${setback}`;
      const later = yield* submit(client, { ...submission, operations: [read] });
      if ([values?.[1], later.values?.[0]].flat().includes(value)) {
        flaw = undefined;
        return;
      }
      yield* sleep(RETRY_MILLISECONDS);
    }
  });
  return flaw;
}
