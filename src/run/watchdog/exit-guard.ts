import { isMainThread } from 'node:worker_threads';

export function exitRefusal(name: string, status: unknown): Error {
  return new Error(`process.${name}(${status ?? ''}) was called, and only percolab may end the process`);
}

/** Makes an attempt to end the process or thread throw, as any other mistake in a model does. Gives what undoes it. */
export function refuseExit(): () => void {
  const { exit, abort, exitCode } = process;
  const refusal =
    (name: string) =>
    (status?: unknown): never => {
      throw exitRefusal(name, status);
    };
  // Code that took hold of `exit` beforehand does end the process, but not as if all were well.
  const onExit = (): void => {
    if (isMainThread) console.error('error: the process was ended before there was a verdict');
    process.exitCode = 2;
  };
  Object.assign(process, { exit: refusal('exit'), abort: refusal('abort') });
  process.on('exit', onExit);
  return () => {
    process.off('exit', onExit);
    Object.assign(process, { exit, abort, exitCode });
  };
}
