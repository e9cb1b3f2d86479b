import { workerData } from 'node:worker_threads';
import { AWAITED_LOOK, installLook } from '../../run/watchdog/look.js';
import { TIME_ORIGIN } from '../readings.js';
import type { Output, Turn } from '../runtime.js';
import { type Answer, Channel, type ThreadData } from '../thread/channel.js';
import type { Binary } from './binary.js';
import { functionIn } from './endings.js';
import { Guest } from './guest.mjs';
import type { Order } from './runtime.js';

/** The program of a guest's thread, which blocks wherever the guest asks for the next turn. */

const { memory, pulse, binary } = workerData as ThreadData & { binary: Binary };
const channel = new Channel(1, false, memory);
/** Unwinds the stack of an instance that is no longer wanted. */
const REPLACED = Symbol('replaced');

let order = channel.receive<Order>()!;
let outputs: Output[] = [];
let guest: Guest;

/** Ends a turn, unless there has been none yet, and waits for the next. */
function nextTurn(output: Output | undefined): Turn & { readonly keepsOutput: boolean } {
  if (output && outputs.push(output) === order.turns.length) {
    channel.send({ result: outputs } satisfies Answer);
    outputs = [];
    order = channel.receive<Order>()!;
    if (order.seed !== undefined) throw REPLACED;
  }
  pulse[0]++;
  const { inputs, clock, isRepeat } = order.turns[outputs.length];
  return { inputs, clock, keepsOutput: order.keepsOutput && !isRepeat };
}

let bytesSeen = 0;
installLook(AWAITED_LOOK, (beats) => {
  // The watchdog looks early at code that takes memory, but here the cap ends that.
  const isGrowing = guest.memoryBytes !== bytesSeen;
  bytesSeen = guest.memoryBytes;
  if (beats !== pulse[0] || isGrowing) return false;
  const place = [guest.name, functionIn(new Error())].filter(Boolean).join(', ');
  channel.send({ hang: { place } } satisfies Answer);
  return false;
});

// The disk takes its files' times from here.
Date.now = () => TIME_ORIGIN + Math.floor((guest?.microseconds ?? 0) / 1000);
Error.stackTraceLimit = 50;

for (;;) {
  try {
    guest = new Guest(binary, order.seed!, nextTurn);
    guest.serve();
  } catch (thrown) {
    if (thrown === REPLACED) continue;
    channel.send({ error: String((thrown as Error).stack) } satisfies Answer);
    break;
  }
}
