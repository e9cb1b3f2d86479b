import { byName, lookUp } from '../support/by-name';
import { InputError } from '../support/input-error';

/** Every rule runs inside a wrapper that counts its calls and refuses a promise. The drivers know nothing of it. */

export type Rule = (...args: unknown[]) => unknown;
type Table = Record<string, unknown>;

/** By the name of the rule. */
export type RuleCalls = Record<string, number>;

interface Counter {
  readonly name: string;
  /** On this thread, since a `CallCounter` last began to count. */
  calls: number;
  /** The rules of the model that this one was first defined for. */
  readonly originals: Table;
  readonly role: 'original' | 'replacement' | 'addition';
  /** 0 in a model, 1 in a variant of it, 2 in a variant of that. */
  readonly generation: number;
  /** The rule whose place a variant gave it. What a workload puts over a rule has none. */
  readonly displaced: Rule | undefined;
}

/** Gives the code that is to run for one call of a replaced rule. */
export type Chooser = (name: string, replacement: Rule, base: Rule) => Rule;

const counters = new WeakMap<object, Counter>();
/** Set within `substituting`: gives the code to run for one call of a replacement. */
let substitute: ((counter: Counter, rule: Rule) => Rule) | undefined;

function counterOf(rule: unknown): Counter | undefined {
  return counters.get(rule as object);
}

function countersOf(rules: object): Counter[] {
  return Object.values(rules).flatMap((rule) => counterOf(rule) ?? []);
}

/** Ends the run with one line. The promise's rejection, if one follows, has then been reported. */
export function refusePromise(subject: string, promise: unknown, advice = ''): never {
  if (promise instanceof Promise) promise.catch(() => {});
  throw new InputError(`${subject} returned a promise, which a run cannot wait for${advice}`);
}

/** `reported` is the counter whose calls stand for the wrapper's. */
function wrap(rule: Rule, counter: Counter, isBuiltIn: boolean, reported: Counter = counter): Rule {
  const { name } = counter;
  const refuse = (promise: unknown): never =>
    refusePromise(`the rule ${name}`, promise, `; to wait, write it as *${name}(...) and use yield*`);
  function* checkingItsEnd(this: unknown, ...args: unknown[]): Generator<unknown> {
    const result = yield* rule.apply(this, args) as Generator<unknown>;
    return result instanceof Promise ? refuse(result) : result;
  }
  const kind = rule.constructor.name;
  const isUsersProcess = kind === 'GeneratorFunction' && !isBuiltIn;
  const body = kind === 'AsyncGeneratorFunction' ? refuse : isUsersProcess ? checkingItsEnd : rule;
  function wrapper(this: unknown, ...args: unknown[]): unknown {
    counter.calls++;
    const result = (substitute && counter.displaced ? substitute(counter, body) : body).apply(this, args);
    return !isBuiltIn && result instanceof Promise ? refuse(result) : result;
  }
  Object.defineProperty(wrapper, 'name', { value: rule.name });
  counters.set(wrapper, reported);
  return wrapper;
}

/** A copy that keeps the methods of a class. */
export function copyOf<Original extends object>(original: Original, changes: Partial<Original> = {}): Original {
  return Object.assign(Object.create(Object.getPrototypeOf(original)), original, changes);
}

/**
 * The rules with each in its wrapper, or the same object if they are so already. Rules that hold all of another
 * model's names and some of its wrappers were spread from it, so whatever differs is a replacement or an addition.
 *
 * `base` is what they were made from, where that is known. With `keepsBase`, a replacement in it still has to run,
 * even if something has been put over it. `isBuiltIn` spares them the check of their results, which takes time.
 */
export function withCounters<Rules extends object>(
  rules: Rules,
  base?: object,
  { keepsBase = false, isBuiltIn = false } = {},
): Rules {
  const given = rules as Table;
  const inherited = countersOf(base ?? rules).find(({ originals }) =>
    Object.keys(originals).every((name) => name in given),
  )?.originals;
  const table = copyOf(given);
  const originals = inherited ?? {};
  const generation = inherited ? generationOf(base ?? rules) + (keepsBase && base ? 0 : 1) : 0;
  let isChanged = false;
  for (const [name, rule] of Object.entries(given)) {
    if (typeof rule !== 'function') continue;
    const known = counterOf(rule);
    const earlier = name in Object.prototype ? lookUp(base as Table, name) : (base as Table | undefined)?.[name];
    if (known?.name === name && known.originals === originals && (base === undefined || rule === earlier)) continue;
    const role = !inherited ? 'original' : Object.hasOwn(originals, name) || earlier ? 'replacement' : 'addition';
    const reported = keepsBase && counterOf(earlier)?.role === 'replacement' ? counterOf(earlier) : undefined;
    const displaced = keepsBase && base ? undefined : ((earlier ?? lookUp(originals, name)) as Rule | undefined);
    table[name] = wrap(rule as Rule, { name, calls: 0, originals, role, generation, displaced }, isBuiltIn, reported);
    isChanged = true;
  }
  if (!inherited) Object.assign(originals, table);
  // A spread gives an object that is quick to read.
  return (isChanged ? (Object.getPrototypeOf(table) === Object.prototype ? { ...table } : table) : rules) as Rules;
}

export function rulesThatAre(role: Counter['role'], rules: object): string[] {
  return countersOf(rules).flatMap((counter) => (counter.role === role ? [counter.name] : []));
}

/** How many variants lie between these rules and those of the model that they come from. */
export function generationOf(rules: object): number {
  return Math.max(0, ...countersOf(rules).map(({ generation }) => generation));
}

/** Does `work`, and asks `choose` at each call of a rule that has been replaced since the generation `base`. */
export function substituting<Result>(rules: object, base: number, choose: Chooser, work: () => Result): Result {
  const newest = generationOf(rules);
  const isLater = (counter: Counter | undefined): counter is Counter & { displaced: Rule } =>
    counter?.displaced !== undefined && counter.generation > base && counter.generation <= newest;
  const baseOf = (rule: Rule, counter = counterOf(rule)): Rule => (isLater(counter) ? baseOf(counter.displaced) : rule);
  substitute = (counter, rule) => (isLater(counter) ? choose(counter.name, rule, baseOf(counter.displaced)) : rule);
  try {
    return work();
  } finally {
    substitute = undefined;
  }
}

/** Does `work` without its calls of these rules being counted. */
export function uncounted<Result>(rules: object, work: () => Result): Result {
  const counted = countersOf(rules).map((counter) => [counter, counter.calls] as const);
  const result = work();
  for (const [counter, calls] of counted) counter.calls = calls;
  return result;
}

/** Counts the calls of each rule in some pieces of work, and not those in between. */
export class CallCounter {
  private readonly counters: readonly Counter[];
  private readonly sums: number[];

  constructor(rules: object) {
    this.counters = countersOf(rules);
    this.sums = this.counters.map(() => 0);
  }

  count<Result>(work: () => Result): Result {
    const { counters, sums } = this;
    for (const counter of counters) counter.calls = 0;
    const result = work();
    for (let at = 0; at < counters.length; at++) sums[at] += counters[at].calls;
    return result;
  }

  /** A rule that was not called has 0. */
  totals(): RuleCalls {
    const calls: RuleCalls = byName();
    for (const [at, { name }] of this.counters.entries()) calls[name] = (calls[name] ?? 0) + this.sums[at];
    return calls;
  }
}
