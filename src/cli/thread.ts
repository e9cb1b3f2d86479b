import { basename } from 'node:path';
import { isMainThread, parentPort, workerData } from 'node:worker_threads';
import type { News, Terminal } from './news';

/** Has the command's thread look like a process. A worker's own streams would hold output back while it computes. */

const terminal = workerData as Terminal | null;
const isSupervised = !isMainThread && basename(process.argv[1] ?? '') === 'command.js';

export function post(news: News): void {
  if (isSupervised) parentPort!.postMessage(news);
}

if (isSupervised) {
  const writer =
    (stream: 'output' | 'error') =>
    (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      post({ [stream]: chunk });
      if (typeof rest.at(-1) === 'function') process.nextTick(rest.at(-1) as () => void);
      return true;
    };
  const { columns, isOutput } = terminal!;
  Object.assign(process.stdout, { write: writer('output'), isTTY: isOutput });
  Object.assign(process.stderr, { write: writer('error'), isTTY: columns !== undefined, columns });
  process.stdin.once('newListener', () => post({ wantsInput: true }));
}
