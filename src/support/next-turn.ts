import { MessageChannel } from 'node:worker_threads';

/** Lets the event loop turn. A timer would not do, since the calling test may have faked them all. */
export function nextTurn(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.once('close', resolve).once('message', () => port1.close());
    port2.postMessage(undefined);
  });
}
