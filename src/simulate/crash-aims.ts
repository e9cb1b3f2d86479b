import type { Call, Node } from '../kernel/node';
import type { World } from '../kernel/world';
import type { Random } from '../support/random';
import type { Nemesis } from './nemesis';

/** Some seeds have none, since crashes cut short the races that other faults set up. */
const CRASH_COUNTS = [0, 0, 1, 2, 2, 4];
const WINDOW_PROBABILITIES = [0.03, 0.1, 0.4];
const RECOVERY_PROBABILITY = 0.1;
/** So many of a node's steps after a crash count as its recovery. */
const RECOVERY_STEPS = 4;
const LAST_CRASH_PROBABILITY = 0.4;

/**
 * Crashes machines where that does most harm: between a write and its sync, just after an answer, during recovery, again
 * on a node that has crashed before, and everywhere just before the audit.
 */
export class CrashAims {
  private crashesLeft: number;
  private readonly probability: number;
  private readonly window: 'unsynced data' | 'answer';
  /** The node that has sent an answer in the current step. */
  private answering: Node | undefined = undefined;
  private victim: Node | undefined = undefined;
  private recoveryStepsLeft = 0;

  constructor(
    private readonly world: World,
    private readonly random: Random,
    private readonly nemesis: Nemesis,
  ) {
    this.crashesLeft = random.pick(CRASH_COUNTS);
    this.probability = random.pick(WINDOW_PROBABILITIES);
    this.window = random.pick(['unsynced data', 'answer'] as const);
  }

  sent(call: Call): void {
    if (call.isAnswer && !call.isLocal) this.answering = call.state === 'reply' ? call.to : call.from;
  }

  handled(call: Call): void {
    const node = call.to;
    const hasAnswered = this.answering === node || node.isLocal;
    this.answering = undefined;
    if (this.crashesLeft === 0 || !node.server?.machine || !node.up) return;
    const isInWindow = this.window === 'answer' ? hasAnswered : node.server.machine.hasUnsyncedData();
    const isRecovering = node === this.victim && this.recoveryStepsLeft-- > 0;
    const weight = this.victim === undefined ? 1 : node === this.victim ? 2 : 0.5;
    const probability = isRecovering ? RECOVERY_PROBABILITY : isInWindow ? weight * this.probability : 0;
    if (probability === 0 || !this.random.chance(probability)) return;
    this.crashesLeft--;
    this.victim = node;
    this.recoveryStepsLeft = RECOVERY_STEPS;
    this.nemesis.crashServer(node, call, true);
  }

  /** May crash every machine, so that what the audit reads has come from the disks. */
  beforeAudit(): void {
    if (!this.random.chance(LAST_CRASH_PROBABILITY)) return;
    for (const node of this.world.nodes) this.nemesis.crashServer(node, undefined, true);
  }
}
