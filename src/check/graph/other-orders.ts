import type { OtherOrder, RecordedHistory } from '../../history/jepsen/read';
import { implies, includesSomeRealTime, type Level } from '../../history/levels';
import type { ObservedTransaction } from '../../history/observed';
import { type Anomaly, oneOfEachType, renumbered } from './anomaly';
import { Excerpts } from './excerpt';
import { checkIndexed, type IsolationOptions, type IsolationResult } from './isolation';
import { indexByKey } from './keys';

export interface LevelResult extends IsolationResult {
  readonly level: Level;
  /** Why the verdict is `inconclusive`. */
  readonly reason?: string;
}

export const OUT_OF_STEPS = 'The search for an order of writes ran out of steps; raise --search-budget.';
const LINES_NAMED = 6;

/** Holds verdicts that were reached by the order of a file's lines against another order that the file may mean. */
export class OrderComparison {
  readonly warnings = new Set<string>();
  private readonly passed: Level[] = [];
  private excerpts: Excerpts | undefined = undefined;

  constructor(
    private readonly history: RecordedHistory,
    private readonly order: OtherOrder,
    private readonly options: IsolationOptions,
  ) {}

  /** Withholds a verdict that the other order does not share. Ask of strong levels first: their pass settles the rest. */
  confirm(result: LevelResult): LevelResult {
    const { level, verdict } = result;
    if (verdict === 'inconclusive' || !(includesSomeRealTime(level) || this.order.mattersAtEveryLevel)) return result;
    // An excerpt that fails is a proof, so a failure seldom needs the whole history judged again.
    const shared = result.anomalies.filter((anomaly) => this.failsHereToo(anomaly, level));
    if (shared.length > 0) return { ...result, anomalies: shared };
    const other = this.judge(level);
    const withheld = (reason: string): LevelResult => ({ level, verdict: 'inconclusive', anomalies: [], reason });
    if (other.verdict === 'inconclusive') return withheld(OUT_OF_STEPS);
    if (other.verdict !== verdict) {
      const lines = this.linesOf([...result.anomalies, ...other.anomalies][0]);
      return withheld(`${this.order.cause}, and the verdict on lines ${lines} depends on it. ${this.order.remedy}`);
    }
    if (verdict === 'pass') return result;
    const anomalies = this.anomaliesByLines(other.anomalies, level);
    if (anomalies.length > 0) return { ...result, anomalies };
    this.warnings.add(`${this.order.cause}. Both orders fail, in different places; those of the lines are shown.`);
    return result;
  }

  /** Made only if some level needs the other order. */
  private get other(): Excerpts {
    this.excerpts ??= new Excerpts(indexByKey(this.order.transactions));
    return this.excerpts;
  }

  private judge(level: Level): IsolationResult {
    if (this.passed.some((stronger) => implies(stronger, level))) return { verdict: 'pass', anomalies: [] };
    const result = checkIndexed(this.other.history, level, this.options);
    if (result.verdict === 'pass') this.passed.push(level);
    return result;
  }

  private failsHereToo(anomaly: Anomaly, level: Level): boolean {
    const excerpt = this.other.indexed(membersIn(this.order.transactions, anomaly));
    return checkIndexed(excerpt, level, this.options, false).verdict === 'fail';
  }

  /** What the order of lines makes of the transactions that fail in the other order. One anomaly of each type. */
  private anomaliesByLines(anomalies: readonly Anomaly[], level: Level): Anomaly[] {
    const { transactions } = this.history;
    const excerpts = new Excerpts(indexByKey(transactions));
    const told = anomalies.flatMap((anomaly) => {
      const members = membersIn(transactions, anomaly);
      const found = checkIndexed(excerpts.indexed(members), level, this.options).anomalies;
      return found.map((each) => renumbered(each, (at) => members[at]));
    });
    return oneOfEachType(told);
  }

  private linesOf(anomaly: Anomaly): string {
    const { transactions, lines, invocationLines } = this.history;
    const spans = membersIn(transactions, anomaly).map((member) =>
      [...new Set([invocationLines[member] || lines[member], lines[member]])].join('-'),
    );
    return spans.slice(0, LINES_NAMED).join(', ') + (spans.length > LINES_NAMED ? ', …' : '');
  }
}

/** Set-ups come last in a history, and one may count as a transaction in only one of the orders. */
function membersIn(transactions: readonly ObservedTransaction[], anomaly: Anomaly): number[] {
  return anomaly.transactions.filter((member) => member < transactions.length).sort((a, b) => a - b);
}
