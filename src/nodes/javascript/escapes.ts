import { AsyncResource, createHook } from 'node:async_hooks';
import { stackAbove } from './places';
import { current, replace } from './turn';

/** Finds code that reaches outside its run other than by calling one of Node's functions that are not safe. */

/** The language itself has two ways to wait for something outside the run. */
export function refuseWaits(): void {
  const { WebAssembly } = globalThis as { WebAssembly?: object };
  for (const name of ['compile', 'instantiate', 'compileStreaming', 'instantiateStreaming']) {
    replace(WebAssembly ?? {}, name, (turn) => {
      throw turn.escaped(`had V8 compile in the background, by WebAssembly.${name}`, 'use new WebAssembly.Instance()');
    });
  }
  for (const name of ['wait', 'waitAsync']) {
    replace(Atomics, name, (turn) => {
      throw turn.escaped(`waited for another thread, by Atomics.${name}`);
    });
  }
}

/** Sees what a safe function, or a native add-on, has Node do later. */
export function refuseBackgroundWork(): void {
  createHook({
    init(_id, type, _trigger, resource) {
      if (type === 'PROMISE' || type === 'TickObject' || !current.turn || resource instanceof AsyncResource) return;
      if (!isSynchronous()) current.turn.escaped(`started work that Node does in the background (${type})`);
    },
  }).enable();
}

/** Calls such as `scryptSync` and `gzipSync` make the same objects as their asynchronous twins. */
function isSynchronous(): boolean {
  return /(?:Sync|\bsyncBufferWrapper|signOneShot|verifyOneShot)\b.*\(node:/.test(stackAbove(isSynchronous).stack);
}
