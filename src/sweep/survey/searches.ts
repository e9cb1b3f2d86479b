import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import type { ExploreOptions } from '../../explore/explore';
import { memoryLimit, type Progress } from '../../explore/search/limits';
import type { Findings } from '../../explore/survey';
import { replay } from '../../replay/replay';
import { ENDLESS_WORK } from '../../run/execution';
import type { Scenario, ScenarioSpec, Setup } from '../../run/scenario';
import { type Plan, Pool } from '../pool/pool';
import { type SearchAnswer, type Searcher, type SearchTask, type SentSetup, searcherOf } from './worker';

/** Worker threads start only after this long, since a short survey would be over before they were ready. */
const ALONE_MILLISECONDS = 200;
const MEGABYTE = 2 ** 20;
/** A search keeps clear of its heap's limit, so that limit has to lie well above the one on memory. */
const HEAP_OVER_MEMORY = 1.5;

/** The searches of one survey, on a pool. Without a `spec`, which is what a worker loads, they keep to this thread. */
export class Searches {
  private readonly startedAt = performance.now();
  private readonly pool: Pool<SearchTask, SearchAnswer, Progress>;
  private here: Searcher | undefined;
  private readonly underWay = new Map<SearchTask, Progress>();
  private states = 0;

  constructor(
    private readonly scenario: Scenario,
    private readonly spec: ScenarioSpec | undefined,
    private readonly options: ExploreOptions,
    jobs: number,
    aloneMilliseconds = ALONE_MILLISECONDS,
  ) {
    const { onProgress: _, ...plain } = options;
    this.here = searcherOf(scenario, options);
    // Unlike the heap of a thread that is running, that of a new one can be made as large as the limit on memory.
    const heap = Math.max(memoryLimit(options) * HEAP_OVER_MEMORY, getHeapStatistics().heap_size_limit);
    this.pool = new Pool({
      jobs,
      module: require.resolve('./worker'),
      setup: { spec, options: plain },
      here: { perform: (task, tell) => this.searchHere(task, tell), milliseconds: aloneMilliseconds },
      // A flag, since one that Node was started with would override a thread's `resourceLimits`.
      beforeStart: () => setFlagsFromString(`--max-old-space-size=${Math.ceil(heap / MEGABYTE)}`),
      onProgress: (progress, task) => {
        this.underWay.set(task, progress);
        this.showProgress(0);
      },
    });
  }

  work(plan: Plan<SearchTask, Findings>): Promise<void> {
    const { maxMilliseconds } = this.options;
    return this.pool.work({
      next: () => {
        const task = plan.next();
        const left = maxMilliseconds && maxMilliseconds - (performance.now() - this.startedAt);
        return task && { ...task, maxMilliseconds: left };
      },
      done: ({ findings }, task, milliseconds) => {
        this.states += findings!.states;
        this.underWay.delete(task);
        this.showProgress(findings!.depth);
        plan.done?.(this.whole(findings!), task, milliseconds);
      },
      accept: ({ findings }, task) => plan.accept(unlessDueToBounds(this.whole(findings!)), task),
    });
  }

  /** Has each thread that is free run its last checks. */
  async finish(): Promise<Findings['failure']> {
    const elsewhere = this.pool.runOnEach({});
    return [this.here?.({}, () => {}), ...(await elsewhere)].find((answer) => answer?.hang)?.hang;
  }

  close(): Promise<void> {
    return this.pool.close();
  }

  private searchHere(task: SearchTask, tell: (progress: Progress) => void): SearchAnswer | Promise<SearchAnswer> {
    const answer = this.here!(task, tell);
    if (!answer.findings!.isHeapFull || this.spec === undefined) return answer;
    this.here!({}, tell);
    this.here = undefined;
    // A thread that only waits would never collect its garbage.
    setFlagsFromString('--expose-gc');
    runInNewContext('gc(), gc()');
    return this.pool.run(task);
  }

  private whole(findings: Findings<SentSetup>): Findings {
    const { model, workloads } = this.scenario;
    const whole = ({ hasWorkload, ...setup }: SentSetup): Setup => ({
      ...setup,
      model,
      workload: hasWorkload ? workloads[0] : undefined,
    });
    return { ...findings, finished: findings.finished.map(whole), last: findings.last && whole(findings.last) };
  }

  private showProgress(lastDepth: number): void {
    let [states, queue, depth] = [this.states, 0, lastDepth];
    for (const progress of this.underWay.values()) {
      states += progress.states;
      queue += progress.queue;
      depth = Math.max(depth, progress.depth);
    }
    const statesPerSecond = (states * 1_000) / (performance.now() - this.startedAt);
    this.options.onProgress?.({ states, statesPerSecond, queue, depth, bytes: process.memoryUsage.rss() });
  }
}

/**
 * A failure may come of the search's bounds. A run that polls looks stuck once the ticks are spent or its loop is cut,
 * and the search's audit goes without endless background work. In a real run, all these go on.
 */
function unlessDueToBounds(result: Findings): Findings {
  const { clocks, failure, last, basis } = result;
  if (failure === undefined || failure.violation.hang) return result;
  const isStuck = failure.violation.property === 'progress';
  if (!isStuck && !basis.bounds.includes(ENDLESS_WORK)) return result;
  const real = replay(last!, failure.steps);
  const bounds = [...new Set([...basis.bounds, ...real.basis.bounds])];
  if (real.verdict !== 'pass' || (bounds.length === 0 && !clocks)) return result;
  const reason = `it fails within the search's bounds, but not in a real run: ${bounds.join('; ')}`;
  return { ...result, failure: undefined, ...(isStuck && clocks ? { limit: 'ticks' } : { limit: 'checker', reason }) };
}
