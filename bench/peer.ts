import { createClock } from '@sinonjs/fake-timers';
import { alea } from 'seedrandom';

export const NODES = 16;

export function cpuSeconds(work: () => void): number {
  const before = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6;
}

/** The peer: each node keeps one request in flight to a random other, 1 to 10 ms each way, with bare callbacks. */
export function fakeTimersMessagesPerSecond(messages: number): number {
  const clock = createClock(0, messages * 2);
  const random = alea('peer');
  const handled: number[] = new Array(NODES).fill(0);
  const latency = (): number => 1 + Math.floor(random() * 10);
  let moved = 0;
  function request(from: number): void {
    const to = (from + 1 + Math.floor(random() * (NODES - 1))) % NODES;
    clock.setTimeout(() => {
      handled[to]++;
      clock.setTimeout(() => {
        moved += 2;
        if (moved < messages) request(from);
      }, latency());
    }, latency());
  }
  const seconds = cpuSeconds(() => {
    for (let node = 0; node < NODES; node++) request(node);
    clock.runAll();
  });
  return moved / seconds;
}
