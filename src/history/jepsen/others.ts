import { type Edn, type EdnParser, isMap, printEdn, Token } from './edn';
import { describeForeignWorkload, isForeignFunction, WORKLOADS_JUDGED } from './foreign';
import { isSetUp } from './initial';

const NAMES_SHOWN = 5;

/** Keeps account of the clients' operations that are not transactions, so that none is skipped in silence. */
export class OtherOperations {
  /** Set once an operation has returned data. Such an operation may have been a read that showed an anomaly. */
  uncheckedAnswer: string | undefined = undefined;
  /** By `:f`. */
  private readonly firstLines = new Map<string, number>();
  private readsMaps = false;

  constructor(private readonly parser: EdnParser) {}

  note(f: string, value: Edn, line: number): void {
    if (isSetUp(f) && (value === null || isMap(value))) return;
    if (!this.firstLines.has(f)) this.firstLines.set(f, line);
    this.readsMaps ||= f === 'read' && isMap(value);
  }

  /** For one that committed. A keyword such as `:done`, or the request itself, tells the client nothing of the data. */
  noteAnswer(f: string, request: Edn, answer: Edn, line: number): void {
    const isKeyword = answer instanceof Token && answer.kind === 'keyword';
    // JSON has no keywords.
    const isStatus = answer === null || isKeyword || answer === 'ok' || answer === 'done';
    if (isSetUp(f) || isStatus || printEdn(answer) === printEdn(request)) return;
    this.uncheckedAnswer ??= `The operation on line ${line} returned ${printEdn(answer, 40)}, which went unchecked. Write it as a transaction, or remove it if it reads no key.`;
  }

  /** Refuses the history of another workload, and otherwise gives the warnings. */
  finish(hasTransactions: boolean): string[] {
    const names = [...this.firstLines.keys()];
    const foreign = names.filter(isForeignFunction);
    if (foreign.length > 0) {
      this.parser.fail(describeForeignWorkload(foreign, this.readsMaps), this.firstLines.get(foreign[0]));
    }
    const listed = `${names.slice(0, NAMES_SHOWN).join(', ').replace(/\s/g, ' ')}${names.length > NAMES_SHOWN ? ', …' : ''}`;
    if (!hasTransactions) {
      const only = names.length === 0 ? '' : `, only operations whose :f is ${listed}; ${WORKLOADS_JUDGED}`;
      this.parser.fail(`the history has no transactions${only}`);
    }
    if (names.length === 0) return [];
    const first = this.firstLines.get(names[0]);
    return [`Operations whose :f is ${listed} are not transactions, and were skipped (first on line ${first}).`];
  }
}
