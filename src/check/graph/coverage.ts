import type { RecordedHistory } from '../../history/jepsen/read';
import { type Level, rulesOf } from '../../history/levels';
import { isUninvoked, isWrite, type ObservedTransaction } from '../../history/observed';

/** What a history gave the checker to test. A history with nothing in it keeps every level, and proves none. */
export class Coverage {
  /** Committed transactions that did something. */
  private readonly tested: readonly ObservedTransaction[];

  constructor(private readonly history: RecordedHistory) {
    this.tested = history.transactions.filter((one) => one.outcome === 'committed' && one.operations.length > 0);
  }

  /** Why finding no anomaly at this level is no pass. */
  whyInconclusive(level: Level): string | undefined {
    const { transactions, unreadableTimeLine: line, uncheckedAnswer } = this.history;
    if (!transactions.some(({ outcome }) => outcome === 'committed'))
      return 'No transaction committed, so nothing was tested.';
    if (this.tested.length === 0) return 'No committed transaction reads or writes anything, so nothing was tested.';
    if (orderOf(level) === 'realtime' && this.tested.every(isUninvoked)) {
      return 'No committed transaction has an invocation, so real-time order could not be checked.';
    }
    if (orderOf(level) === 'process' && !this.tested.some(isInSession)) {
      return 'No committed transaction has a :process or an invocation, so the order of sessions could not be checked.';
    }
    if (orderOf(level) === 'realtime' && line !== undefined) {
      return `The :time on line ${line} is neither a number nor a date, so it may run backwards. Remove :time if the lines are in order.`;
    }
    return uncheckedAnswer;
  }

  /** Why a pass at this level says less than it seems to. */
  limits(level: Level): string[] {
    const limits = [];
    if (this.tested.every(({ operations }) => operations.every(isWrite)))
      limits.push('No committed transaction reads anything, and only reads can show an anomaly.');
    if (!this.history.transactions.some(({ outcome, operations }) => outcome !== 'aborted' && operations.some(isWrite)))
      limits.push('No write committed, so the reads had nothing to disagree about.');
    const processes = orderOf(level) === 'process' && this.tested.filter(isInSession).map(({ process }) => process);
    if (processes && new Set(processes).size === processes.length) {
      limits.push('No process committed two transactions, so the order of sessions was hardly tested.');
    }
    if (level === 'read-uncommitted' && this.history.workload === 'rw-register') {
      limits.push(
        'Registers do not show the order of writes, so read-uncommitted checks only that each value read was written.',
      );
    }
    return limits;
  }

  /** Set if the level orders transactions by time, and some cannot be placed. */
  missingInvocations(level: Level): string | undefined {
    const uninvoked = orderOf(level) === 'realtime' ? this.tested.filter(isUninvoked) : [];
    if (uninvoked.length === 0) return undefined;
    const count = `${uninvoked.length} of ${this.tested.length}`;
    return `Some committed transactions have no invocation (${count}), so real-time order passes only if it holds whenever they began.`;
  }
}

const isInSession = (one: ObservedTransaction): boolean => !isUninvoked(one) || one.listedAt !== undefined;

function orderOf(level: Level): 'realtime' | 'process' | undefined {
  const { realTime, within } = rulesOf(level);
  if (!realTime) return undefined;
  return within === 'process' ? 'process' : 'realtime';
}
