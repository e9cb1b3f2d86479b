import { canonical } from '../../kernel/data';
import { InputError } from '../../support/input-error';
import { sameItems } from '../search/interning';

const MAX_RECHECKS = 1_000;
/** The first steps are all kept, and then one in this many. */
const [FIRST_STEPS, STRIDE] = [16, 16];
const CONTEXT_CHARACTERS = 70;

/** What a step did, as words and interned objects. Two lists have the same items exactly when the steps did the same. */
export type Outputs = readonly Output[];

export type Output = string | number | undefined | { text: string } | { request: { text: string }; to: number } | Spawn;
type Spawn = { id: number; task: string | undefined; body: unknown; args: unknown };

function isSpawn(output: Output): output is Spawn {
  return typeof output === 'object' && 'task' in output;
}

function show(output: Output): string {
  if (typeof output !== 'object') return String(output ?? '');
  if (isSpawn(output)) return `spawn of ${output.task} (process ${output.id}) with ${canonical(output.args)}`;
  return 'request' in output ? `${output.request.text} to server ${output.to}` : output.text;
}

/** Caching a step is sound only if the same input always gives the same output. Says where that is not so. */
export function requireSame(place: () => string, first: Outputs, second: Outputs): void {
  if (sameItems(first, second)) return;
  const at = first.findIndex((output, index) => output !== second[index]);
  const [one, other] = [first[at], second[at]];
  // A function's variables cannot be read, so two functions with one text may still behave differently.
  if (isSpawn(one) && isSpawn(other) && one.body !== other.body && String(one.body) === String(other.body)) {
    throw new InputError(
      `explore cannot follow the task ${JSON.stringify(one.task)}, since each spawn() makes a new function for it; declare that function at the top level, and pass what it needs in its arguments`,
    );
  }
  const textOf = (outputs: Outputs): string => outputs.map(show).filter(Boolean).join(' ');
  refuse(place(), textOf(first), textOf(second));
}

export function refuse(place: string, first: string, second: string): never {
  let common = 0;
  while (common < first.length && first[common] === second[common]) common++;
  const start = Math.max(0, common - CONTEXT_CHARACTERS);
  const excerpt = (text: string): string =>
    `${start > 0 ? '...' : ''}${text.slice(start, common + CONTEXT_CHARACTERS)}`;
  throw new InputError(
    `the model keeps state outside the world or is not deterministic: ${place} gave ${excerpt(first)} once and ${excerpt(second)} another time`,
  );
}

/** A sample of steps to run again once the search is over, when any state outside the world has had time to change. */
export class Rechecks {
  private readonly pending: (() => void)[] = [];
  private offered = 0;

  add(recheck: () => void): void {
    const isSampled = this.offered < FIRST_STEPS || this.offered % STRIDE === 0;
    this.offered++;
    if (isSampled && this.pending.length < MAX_RECHECKS) this.pending.push(recheck);
  }

  run(): void {
    for (const recheck of this.pending) recheck();
  }
}
