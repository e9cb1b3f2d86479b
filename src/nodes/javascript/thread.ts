import { workerData } from 'node:worker_threads';
import { AWAITED_LOOK, installLook, stalledFrame } from '../../run/watchdog/look';
import { InputError, PlacedError } from '../../support/input-error';
import type { Source } from '../../support/modules';
import type { Output, Turn } from '../runtime';
import { type Answer, Channel, type ThreadData } from '../thread/channel';
import { Code } from './code';
import { replaceGlobals } from './globals';
import { type Start, ThreadInstance } from './instance';
import { current } from './turn';

/** The program of the realm's thread, which carries out one order at a time and blocks in between. */

export type Orders = typeof ORDERS;
export type Order = { readonly kind: keyof Orders; readonly args: object };
/** What the thread may ask in the middle of an order: the instance's clock, or a module's source. */
export type Question = 'clock' | { readonly request: string; readonly importer: string };

interface Taking {
  readonly instance: number;
  /** Given with an instance's first turns. `code` is the number under which the code was loaded. */
  readonly start?: Start & { readonly code: number };
  readonly turns: readonly Turn[];
  readonly keepsOutput: boolean;
  /** Instances that can be forgotten. */
  readonly closed: readonly number[];
}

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

const clock = (): number => ask('clock');
const find = (request: string, importer: string): Source => ask({ request, importer });

const ORDERS = {
  /** Without a name, the adapter is the file's default export. */
  async load({ code, file, name }: { code: number; file: string; name: string | undefined }) {
    codes.set(code, new Code(file, name, find));
    return hasNetwork ? undefined : codes.get(code)!.tryOut();
  },
  async take({ instance, start, turns, keepsOutput, closed }: Taking) {
    for (const number of closed) {
      instances.get(number)?.close();
      instances.delete(number);
    }
    if (start) instances.set(instance, new ThreadInstance(codes.get(start.code)!, start));
    const outputs: Output[] = [];
    for (const turn of turns) {
      pulse[0]++;
      outputs.push(await instances.get(instance)!.take(turn, clock, keepsOutput));
    }
    return outputs;
  },
  where: (asked: { instance: number; transaction: string }) => instances.get(asked.instance)!.waitOf(asked.transaction),
  setGlobal: ({ name, value }: { name: string; value: unknown }) => Reflect.set(globalThis, name, value),
  getGlobal: ({ name }: { name: string }): unknown => Reflect.get(globalThis, name),
};

async function serve(): Promise<void> {
  for (;;) {
    const { kind, args } = channel.receive<Order>()!;
    looks = 0;
    try {
      channel.send({ result: await ORDERS[kind](args as never) } satisfies Answer);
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
