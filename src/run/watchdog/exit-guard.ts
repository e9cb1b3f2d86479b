import { isMainThread } from 'node:worker_threads';
import { ENDED_EARLY } from '../../support/interruption';

/** `reallyExit` is undocumented, but would end a program silently and with status 0. */
const WAYS_OUT = ['exit', 'abort', 'reallyExit'];

export function exitRefusal(name: string, status: unknown): Error {
  return new Error(`process.${name}(${status ?? ''}) was called, and only percolab may end the process`);
}

/** Makes an attempt to end the process or thread throw, as any other mistake in a model does. Gives what undoes it. */
export function refuseExit(): () => void {
  const { exitCode } = process;
  const real = Object.fromEntries(WAYS_OUT.map((name) => [name, Reflect.get(process, name)]));
  // Code that took hold of `exit` beforehand does end the process, but not as if all were well.
  const onExit = (): void => {
    if (isMainThread) console.error(`error: ${ENDED_EARLY}`);
    Object.assign(process, real, { exitCode: 2 });
  };
  for (const name of WAYS_OUT)
    Reflect.set(process, name, (status?: unknown): never => {
      throw exitRefusal(name, status);
    });
  process.on('exit', onExit);
  return () => {
    process.off('exit', onExit);
    Object.assign(process, real, { exitCode });
  };
}
