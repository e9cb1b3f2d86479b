import { showValue } from '../history/run';
import { InputError } from '../support/input-error';
import type { Operation, OperationBody } from './workload';

export const MAX_OPERATIONS = 1_000;

export const BUILT_IN_OPERATIONS: Readonly<Record<string, OperationBody>> = {
  r: (store, { key }) => store.read(key),
  l: (store, { key }) => store.lock(key),
  w: (store, { key, value }) => store.write(key, value),
  d: (store, { key }) => store.delete(key),
  s: (store, { key, to }) => store.scan(key, to),
  append: (store, { key }) => store.append(key),
};

export const NO_LOCKING_READS = "no locking reads ('l KEY'); use 'r KEY', or a model that has them, such as tikv";

const SYNTAX = "write 'r KEY', 'l KEY', 'w KEY', 'w KEY = NUMBER', 'd KEY', 's KEY..KEY', 'append KEY' or 'abort'";

/** Reads a transaction as typed after `--txn`, such as `r a, w b`. */
export function parseTransaction(text: string): Operation[] {
  const parts = text.split(/[,\n]/).filter((part) => part.trim() !== '');
  if (parts.length === 0) throw new InputError(`a transaction needs at least one operation; ${SYNTAX}`);
  if (parts.length > MAX_OPERATIONS)
    throw new InputError(`a transaction may have at most ${MAX_OPERATIONS} operations`);
  const operations = parts.map((part) => parseOperation(part.trim()));
  if (operations.slice(0, -1).some(({ op }) => op === 'abort')) {
    throw new InputError(`nothing can follow 'abort' in ${JSON.stringify(text)}`);
  }
  return operations;
}

function parseOperation(text: string): Operation {
  const [, word, rest] = /^(\S+)\s*(.*)$/s.exec(text)!;
  const op = word.toLowerCase();
  const refuse = (cause: string): InputError => new InputError(`cannot read ${JSON.stringify(text)}: ${cause}`);
  if (op === 'abort' && rest === '') return { op };
  if (!Object.hasOwn(BUILT_IN_OPERATIONS, op) || rest === '') throw refuse(SYNTAX);
  // A key may hold spaces, but this is far more likely a forgotten comma.
  if (/[\s;|&](?:(?:[rwdsl]|append)\s|abort$)/i.test(rest)) throw refuse('put a comma between operations');
  const operation = operationOf(op, rest, refuse);
  const flaw = flawIn(operation) ?? [operation.key, operation.to].map(likelyMistakeIn).find(Boolean);
  if (flaw) throw refuse(flaw);
  return operation;
}

function operationOf(op: string, rest: string, refuse: (cause: string) => InputError): Operation {
  if (op === 's') {
    const ends = rest.split('..').map((end) => end.trim());
    if (ends.length !== 2 || ends.includes('') || rest.includes('...'))
      throw refuse("a scan is written 's FIRST..LAST'");
    if (ends[0] > ends[1]) throw refuse('the first key of a scan must not come after the last');
    return { op, key: ends[0], to: ends[1] };
  }
  const assignment = op === 'w' ? /^(.*?\S)\s*(?<![=:+*-])=\s*(-?\d{1,15})$/s.exec(rest) : null;
  if (assignment) return { op, key: assignment[1], value: Number(assignment[2]) };
  if (/^\S+\s+-?\d+$/.test(rest)) throw refuse("only a write takes a value, as in 'w KEY = NUMBER'");
  // A key may hold an equals sign, but this is far more likely a value that cannot be used.
  if (/\s=|=\s|=-?[\d.]*$/.test(rest))
    throw refuse("only a write takes a value, a whole number of up to 15 digits, as in 'w KEY = NUMBER'");
  return { op, key: rest };
}

/** Typed text that could be a key, but was far more likely meant as something else. */
function likelyMistakeIn(key = ''): string | undefined {
  if (key.endsWith('*')) return "a key has no wildcards; to read many keys, write 's FIRST..LAST'";
  if (/^[a-z]\d*(\s+(and\s+)?[a-z]\d*)+$/i.test(key)) return "an operation takes one key, as in 'r a, r b'";
  if (/^(['"`]).*\1$|^\(.*\)$|^\[.*\]$/.test(key)) return 'write a key without quotes or brackets';
  if (/;$/.test(key)) return 'only a comma goes between operations';
  return undefined;
}

/** The ends of a key such as `a..c`. Dots that are a whole part of a path, as in `../a`, are no range. */
function rangeIn(key: string): string[] | undefined {
  const ends = key.split(/\s*(?:\.{2,}[=<]?|…)\s*|(?<=^\w+)\s+to\s+(?=\w+$)/);
  return ends.length > 1 && !/(^|\/)\.\.\/|\/\.\.$/.test(key) ? ends : undefined;
}

/** Why a built-in operation cannot be what its writer meant, if so. A key that is `listed` is meant as it stands. */
export function flawIn({ op, key, to }: Operation, listed: readonly string[] = []): string | undefined {
  if (!Object.hasOwn(BUILT_IN_OPERATIONS, op)) return undefined;
  if (key === undefined || (op === 's' && to === undefined)) return `a '${op}' lacks a key`;
  if (op === 's') return undefined;
  const range = to !== undefined && to !== key ? [key, to] : listed.includes(key) ? undefined : rangeIn(key);
  if (range === undefined) return undefined;
  const scan = `'s ${range[0] || 'FIRST'}..${range.at(-1) || 'LAST'}'`;
  return `'${op}' takes one key, not a range; ${op === 'r' ? '' : `give each key its own '${op}', or `}read the range with the scan ${scan}`;
}

function showOperation({ op, key, to, value }: Operation): string {
  if (op === 's') return `s ${key}..${to}`;
  const shownValue = value === undefined ? undefined : `${op === 'w' ? '= ' : ''}${showValue(value)}`;
  return [op, key, to, shownValue].filter((part) => part !== undefined).join(' ');
}

export function showTransaction(operations: readonly Operation[]): string {
  return operations.map(showOperation).join(', ');
}

/** Every key that the operations name, in order. */
export function keysOf(transactions: readonly (readonly Operation[])[]): string[] {
  const keys = transactions.flat().flatMap(({ key, to }) => [key, to]);
  return [...new Set(keys)].filter((key) => key !== undefined).sort();
}

export function isSingleRead(operations: readonly Operation[]): boolean {
  return operations.length === 1 && operations[0].op === 'r';
}

/** What a workload's own operation will do is not known, so such an operation may write. */
export function isReadOnly(operations: readonly Operation[]): boolean {
  return operations.every(({ op }) => op === 'r' || op === 's' || op === 'abort');
}
