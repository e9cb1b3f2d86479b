import { workerData } from 'node:worker_threads';
import { AWAITED_LOOK, installLook, stalledFrame } from '../../run/watchdog/look';
import { InputError, PlacedError } from '../../support/input-error';
import type { Source } from '../../support/modules';
import { type Answer, Channel, type ThreadData } from '../thread/channel';
import { Code } from './code';
import { replaceGlobals } from './globals';
import { ThreadInstance } from './instance';
import type { Order, Question } from './orders';
import { current } from './turn';

/** The program of the realm's thread. It carries out one order at a time, and blocks in between. */

const { memory, pulse, hasNetwork } = workerData as ThreadData & { hasNetwork: boolean };
const channel = new Channel(1, true, memory);
const codes = new Map<number, Code>();
const instances = new Map<number, ThreadInstance>();
/** A loop may be caught in Node's own code, so the watchdog looks again for a while. */
const MOST_LOOKS = 20;
let looks = 0;

function ask<Result>(question: Question): Result {
  channel.send({ question } satisfies Answer<Question>);
  const { result, error, isPlaced } = channel.receive<Answer>()!;
  if (error === undefined) return result as Result;
  throw isPlaced ? new PlacedError(error) : Object.assign(new Error(error), { code: 'MODULE_NOT_FOUND' });
}

const clock = (): number => ask({ kind: 'clock' });
const find = (request: string, importer: string): Source => ask({ kind: 'source', request, importer });

async function carryOut(order: Order): Promise<unknown> {
  switch (order.kind) {
    case 'load': {
      const code = new Code(order.file, order.name, find);
      codes.set(order.code, code);
      return hasNetwork ? undefined : code.tryOut();
    }
    case 'take': {
      const { start, turns, keepsOutput, closed = [] } = order;
      for (const number of closed) {
        instances.get(number)?.close();
        instances.delete(number);
      }
      if (start) instances.set(order.instance, new ThreadInstance(codes.get(start.code)!, start));
      const instance = instances.get(order.instance)!;
      const outputs = [];
      for (const turn of turns) {
        pulse[0]++;
        outputs.push(await instance.take(turn, clock, keepsOutput));
      }
      return outputs;
    }
    case 'where':
      return instances.get(order.instance)!.waitOf(order.transaction);
    case 'global':
      return order.value ? void Reflect.set(globalThis, order.name, order.value) : Reflect.get(globalThis, order.name);
  }
}

async function serve(): Promise<void> {
  for (;;) {
    const order = channel.receive<Order>()!;
    looks = 0;
    try {
      channel.send({ result: await carryOut(order) } satisfies Answer);
    } catch (thrown) {
      const error = thrown instanceof InputError ? thrown.message : String((thrown as Error).stack);
      channel.send({ error } satisfies Answer);
    }
  }
}

// The thread that waits ends this one. To end only its work, as the inspector would, can abort Node within a tick.
installLook(AWAITED_LOOK, (beats) => {
  const frame = stalledFrame(true);
  const isStuck = beats === pulse[0] && (frame !== undefined || (current.turn !== undefined && ++looks >= MOST_LOOKS));
  if (isStuck) channel.send({ hang: { place: frame } } satisfies Answer);
  return false;
});
let ending = 'the thread of the code under test has ended';
process.on('beforeExit', () => {
  ending = `${[...codes.values()].at(-1)!.shownFile} never finished loading: a top-level await waits for ever`;
});
process.on('exit', () => channel.send({ error: ending }));
try {
  replaceGlobals(hasNetwork);
} catch (thrown) {
  ending = String((thrown as Error).stack);
  throw thrown;
}
void serve();
