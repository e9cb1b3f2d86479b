import { createContext, Script } from 'node:vm';
import type { Violation } from '../check/violation';

const BASE_MILLISECONDS = Number(process.env.PERCOLAB_WATCHDOG_MS ?? 10_000);
const MILLISECONDS_PER_TRANSACTION = 5;

const context = createContext({ work: undefined });
const script = new Script('work()');

export const HUNG = Symbol('the watchdog fired');

export const ENDLESS_LOOP: Violation = {
  property: 'model-error',
  message: 'The model looped without ever waiting for anything, and the watchdog ended it.',
  transactions: [],
};

/**
 * Does `work`, unless it runs far longer than runs with this many transactions in all can need. The clock is kept by
 * another thread, outside the run, which it can only end and never steer.
 */
export function watched<Result>(transactions: number, work: () => Result): Result | typeof HUNG {
  context.work = work;
  try {
    return script.runInContext(context, { timeout: BASE_MILLISECONDS + MILLISECONDS_PER_TRANSACTION * transactions });
  } catch (error) {
    if ((error as NodeJS.ErrnoException)?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return HUNG;
    throw error;
  }
}
