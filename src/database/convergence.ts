import { setTimeout as delay } from 'node:timers/promises';
import type { Conclusion } from '../check/checklist';
import { type Level, readsAreFresh } from '../history/levels';

const MORE_AUDITS = 10;
const PAUSE_MILLISECONDS = 300;

/**
 * Checks a history that ends with its audit. A level without real-time order lets that audit be stale, as when a proxy
 * sends reads to a replica. So before a write is called lost, the audit is taken again.
 */
export async function checkOnceConverged(
  level: Level,
  check: () => Conclusion,
  auditAgain: () => Promise<void>,
): Promise<Conclusion> {
  for (let audits = 0; ; audits++) {
    const conclusion = check();
    const { violation } = conclusion;
    if (!violation?.mayConverge || readsAreFresh(level)) return conclusion;
    if (audits === MORE_AUDITS) {
      const bound = `It was still so after ${MORE_AUDITS} more audits, ${PAUSE_MILLISECONDS} ms apart.`;
      return { ...conclusion, violation: { ...violation, message: `${violation.message} ${bound}` } };
    }
    await delay(PAUSE_MILLISECONDS);
    await auditAgain();
  }
}
