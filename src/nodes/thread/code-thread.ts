import { Worker } from 'node:worker_threads';
import { pulse, WATCHED_THREAD } from '../../kernel/heartbeat';
import { Hang } from '../../run/watchdog/watchdog';
import { PlacedError } from '../../support/input-error';
import { checkInterruption } from '../../support/interruption';
import { type Answer, Channel } from './channel';

const LOOK_UP_MILLISECONDS = 50;
/** A thread that has run out of memory cannot say so, and neither can the watchdog find it. */
const MOST_MILLISECONDS = 600_000;

/** A thread on which code under test runs while a run waits, so that the code can be ended. */
export class CodeThread<Order extends object, Question = never> {
  hasEnded = false;
  private readonly channel: Channel;
  private readonly worker: Worker;

  /** `program` finds `data` in its `workerData`, beside the `ThreadData`. */
  constructor(program: string, data: object, { spins, execArgv }: { spins: boolean; execArgv?: string[] }) {
    this.channel = new Channel(0, spins);
    this.worker = new Worker(program, {
      workerData: { ...data, memory: this.channel.memory, pulse },
      execArgv,
      // Left to Node, these would be read, and each request for more would land in the middle of some turn.
      stdout: true,
      stderr: true,
    });
    this.worker.on('error', () => {}).unref();
  }

  /** Whatever goes wrong may have left work behind in the thread, which is therefore ended. */
  give<Result>(order: Order, answerTo?: (question: Question) => Answer): Result {
    const watched = pulse[WATCHED_THREAD];
    pulse[WATCHED_THREAD] = this.worker.threadId;
    try {
      let answer = this.exchange(order);
      while (answer.question) answer = this.exchange(answerTo!(answer.question));
      if (answer.hang) throw new Hang(answer.hang.place);
      if (answer.error !== undefined) throw new PlacedError(answer.error);
      return answer.result as Result;
    } catch (thrown) {
      this.hasEnded = true;
      void this.worker.terminate();
      throw thrown;
    } finally {
      pulse[WATCHED_THREAD] = watched;
    }
  }

  private exchange(message: Order | Answer): Answer<Question> {
    this.channel.send(message);
    for (let waited = 0; waited < MOST_MILLISECONDS; waited += LOOK_UP_MILLISECONDS) {
      const answer = this.channel.receive<Answer<Question>>(LOOK_UP_MILLISECONDS);
      if (answer) return answer;
      checkInterruption();
    }
    throw new Hang();
  }
}
