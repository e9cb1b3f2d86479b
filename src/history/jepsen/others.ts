import { type Edn, type EdnParser, isMap, printEdn, Token } from './edn';
import { WORKLOADS_JUDGED } from './foreign';
import { isSetUp } from './initial';

const NAMES_SHOWN = 5;

const WORKLOAD_OF_FUNCTION: Readonly<Record<string, string>> = {
  transfer: "Jepsen's bank workload",
  cas: 'a single-register workload, for a linearizability checker such as Knossos or Porcupine',
  write: 'a single-register workload, for a linearizability checker such as Knossos or Porcupine',
  put: 'a key-value workload, for a linearizability checker such as Knossos or Porcupine',
  add: "Jepsen's set or counter workload",
  inc: 'a counter workload',
  enqueue: 'a queue workload',
  dequeue: 'a queue workload',
  acquire: 'a lock workload',
};

/** An `:f` that reads or changes data, so that skipping it would hide something. */
const TOUCHES_DATA = [...Object.keys(WORKLOAD_OF_FUNCTION), 'read', 'get', 'append', 'delete', 'remove'];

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

  /** For an operation that committed. A keyword such as `:done`, or the request itself, tells the client nothing of the data. */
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
    const foreign = names.filter((name) => TOUCHES_DATA.includes(name));
    if (foreign.length > 0) {
      const telling = TOUCHES_DATA.find((name) => foreign.includes(name))!;
      const workload =
        WORKLOAD_OF_FUNCTION[telling] ??
        (this.readsMaps ? WORKLOAD_OF_FUNCTION.transfer : 'a workload without transactions');
      const cause = `this seems to be ${workload} (:f is ${foreign.join(', ')}); ${WORKLOADS_JUDGED}`;
      this.parser.fail(cause, this.firstLines.get(foreign[0]));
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
