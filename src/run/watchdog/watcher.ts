export interface WatcherData {
  readonly pulse: Int32Array;
  /** The thread to watch. */
  readonly threadId: number;
  /** The name of that thread's global function that decides, from its stack, whether to end its work. */
  readonly look: string;
  /** The place in `pulse` of a thread that it is waiting for, and the name of that thread's function. */
  readonly awaited: { readonly place: number; readonly look: string };
  readonly patienceMilliseconds: number;
}

/**
 * The watchdog's own thread. It is started from this function's text, so that it runs alike from compiled code and
 * under a test runner, and so it can use nothing but its arguments.
 */
export function keepWatch(load: NodeJS.Require, data: WatcherData): void {
  const { pulse, threadId, look, awaited, patienceMilliseconds } = data;
  const TICK_MILLISECONDS = 100;
  const MILLISECONDS_PER_ITEM = 1;
  /** Code that blocks uses no processor time, so time in which this thread runs counts too, for this much. */
  const WAITING_SHARE = 0.05;
  /** A loop that fills memory would end the process long before patience ran out. */
  const MOST_GROWTH_BYTES = 256 * 2 ** 20;
  const BYTES_PER_ITEM = 20_000;

  type Reply = { result?: { value?: unknown } };
  type Post = (method: string, params?: object) => Promise<Reply | undefined>;

  /** The inspector interrupts running code. It reaches a worker thread by way of the main one. */
  async function interrupt(threadId: number, work: (post: Post) => Promise<void>): Promise<void> {
    const session = new (load('node:inspector/promises') as typeof import('node:inspector/promises')).Session();
    session.connectToMainThread();
    try {
      if (threadId === 0) return await work((method, params) => session.post(method, params) as never);
      let sessionId: string | undefined;
      let answer: (reply?: Reply) => void = () => {};
      session.on('NodeWorker.attachedToWorker', ({ params }) => {
        if (params.workerInfo.title.startsWith(`[worker ${threadId}]`)) sessionId = params.sessionId;
      });
      session.on('NodeWorker.receivedMessageFromWorker', ({ params }) => answer(JSON.parse(params.message).result));
      // The thread may end at any moment, and must not leave this one waiting.
      session.on('NodeWorker.detachedFromWorker', ({ params }) => {
        if (params.sessionId !== sessionId) return;
        sessionId = undefined;
        answer();
      });
      await session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });
      await work(
        (method, params) =>
          new Promise((resolve) => {
            if (sessionId === undefined) return resolve(undefined);
            answer = resolve;
            const message = JSON.stringify({ id: 1, method, params });
            session.post('NodeWorker.sendMessageToWorker', { sessionId, message }).catch(() => answer());
          }),
      );
    } finally {
      session.disconnect();
    }
  }

  function processorMilliseconds(): number {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
  }

  let beats = pulse[0];
  let used = processorMilliseconds();
  let stalled = 0;
  let bytes = 0;
  let isLooking = false;
  // A pause of the whole process, however long, is one tick without processor time.
  setInterval(() => {
    const worked = processorMilliseconds() - used;
    used += worked;
    if (pulse[0] !== beats) {
      beats = pulse[0];
      stalled = 0;
      return;
    }
    if (stalled === 0) bytes = process.memoryUsage.rss();
    stalled += Math.min(TICK_MILLISECONDS, Math.max(worked, TICK_MILLISECONDS * WAITING_SHARE));
    if (isLooking || pulse[2] === 0) return;
    const patience = ((patienceMilliseconds + MILLISECONDS_PER_ITEM * pulse[1]) * pulse[2]) / 100;
    const growth = process.memoryUsage.rss() - bytes;
    if (stalled < patience && growth < MOST_GROWTH_BYTES + BYTES_PER_ITEM * pulse[1]) return;
    isLooking = true;
    const [thread, looker] = pulse[awaited.place] === 0 ? [threadId, look] : [pulse[awaited.place], awaited.look];
    void interrupt(thread, async (post) => {
      const answer = await post('Runtime.evaluate', { expression: `${looker}(${beats}, ${stalled})` });
      if (answer?.result?.value === true) await post('Runtime.terminateExecution');
    }).finally(() => {
      isLooking = false;
    });
  }, TICK_MILLISECONDS);
}
