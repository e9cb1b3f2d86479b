import { availableParallelism } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { DEFAULT_MODEL, LEVELS } from '../api/scenario';
import { MAX_JOBS, MAX_SEED, MAX_SHARDS } from '../api/seeds';
import type { Settings } from '../model/settings';
import type { SeedRange } from '../sweep/range';
import type { Shard } from '../sweep/shards/shards';

/** The options that commands share, and the parsers of their values. */

export const DB_OPTION = [
  '--db <url>',
  'a real database, as postgres://, postgresql://, mysql:// or mariadb://USER:PASSWORD@HOST:PORT/DATABASE',
] as const;

export const ISOLATION_OPTION = [
  '--isolation <level>',
  'the SQL level that it is asked for: read-uncommitted, read-committed, repeatable-read or serializable',
] as const;

export function withScenarioOptions(command: Command, { takesSeveral = false } = {}): Command {
  const model = new Option(
    '--model <name|file>',
    'the protocol, or a file that exports a model, an adapter or a cluster; see `percolab list`',
  );
  const program = programOption('in place of --model: a program that speaks the adapter protocol', takesSeveral);
  const node = nodeOption('in place of --model: a Maelstrom node, as JavaScript, TypeScript or .wasm', takesSeveral);
  return command
    .addOption(takesSeveral ? model.argParser(repeated) : model.default(DEFAULT_MODEL))
    .addOption(takesSeveral ? node.argParser(repeated) : node)
    .addOption(takesSeveral ? program.argParser(repeated) : program)
    .option('--bug <name>', "switch on one of the model's planted bugs")
    .option('--workload <name|file>', 'what clients do (default: varies by seed)')
    .option('--faults <name|file>', 'a fault profile, such as none or duplicates (default: varies by seed)')
    .option('--level <level>', `${LEVELS.join(', ')} (default: what the model or the database promises)`)
    .option(
      '--set <key=value>',
      "fix clients, tablets, keys, transactions or a model's setting; repeatable",
      addSetting,
    )
    .option(
      '--txn <operations>',
      "a transaction on its own client, such as 'r a, w b': r reads, w writes, d deletes, l reads and locks, s a..c scans, abort gives up; repeatable",
      repeated,
    );
}

export function programOption(meaning: string, goesWithModel = false): Option {
  return new Option('--program <command>', meaning).conflicts(goesWithModel ? [] : 'model');
}

export function nodeOption(meaning: string, goesWithOthers = false): Option {
  return new Option('--node <file>', meaning).conflicts(goesWithOthers ? [] : ['model', 'program']);
}

export function jobsOption(meaning = 'worker threads'): Option {
  return new Option('--jobs <count>', meaning).argParser(wholeNumber(1, MAX_JOBS)).default(availableParallelism());
}

/** These options do not say what is tested, so a script may override them, as `npm run sweep -- --seeds 10` does. */
const OVERRIDABLE = ['jobs', 'out', 'seeds', 'time'];

/** Commander would let the last value replace the others. No value is quoted, since one may hold a password. */
export function refuseSecondValues(command: Command): void {
  const repeatable: unknown[] = [repeated, addSetting];
  for (const option of command.options.filter(({ parseArg }) => !repeatable.includes(parseArg))) {
    if (OVERRIDABLE.includes(option.name())) continue;
    let first: unknown;
    command.on(`option:${option.name()}`, () => {
      const value = command.getOptionValue(option.attributeName());
      first ??= value;
      if (!isDeepStrictEqual(value, first)) command.error(`error: ${option.long} is given twice; it takes one value`);
    });
  }
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

export function addSetting(text: string, earlier: Settings = {}): Settings {
  const equals = text.indexOf('=');
  if (equals < 1) throw new InvalidArgumentError('Write it as KEY=VALUE.');
  const [name, value] = [text.slice(0, equals).trim(), text.slice(equals + 1).trim()];
  const isSame = (a: unknown, b: string): boolean => String(a).toLowerCase() === b.toLowerCase();
  if (Object.entries(earlier).some(([other, old]) => isSame(other, name) && !isSame(old, value))) {
    throw new InvalidArgumentError(`${name} is given twice; it takes one value.`);
  }
  return { ...earlier, [name]: value };
}

/** A parser for an option that takes a whole number. */
export function wholeNumber(min: number, max: number = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const value = Number(text);
    if (/^\s*\d+\s*$/.test(text) && value >= min && value <= max) return value;
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

const MILLISECONDS: Readonly<Record<string, number>> = { ms: 1, s: 1_000, m: 60_000, h: 3_600_000 };

/** Reads a time such as 30s as milliseconds. A bare number is seconds. */
export function duration(text: string): number {
  const [, amount, unit = 's'] = /^\s*(\d+(?:\.\d+)?)\s*(ms|s|m|h)?\s*$/i.exec(text) ?? [];
  if (!(Number(amount) > 0)) throw new InvalidArgumentError('Give a time such as 500ms, 30s, 5m or 1h.');
  return Number(amount) * MILLISECONDS[unit.toLowerCase()];
}

export const seedNumber: (text: string) => number = wholeNumber(0, MAX_SEED);

/** N means 1..N. */
export function seedRange(text: string): SeedRange {
  const match = /^\s*(?:(\d+)\s*\.\.\s*)?(\d+)\s*$/.exec(text);
  const [first, last] = [Number(match?.[1] ?? 1), Number(match?.[2])];
  if (!(first <= last && last <= MAX_SEED)) {
    throw new InvalidArgumentError(
      `Give a count such as 1000, or a rising range such as 5000..6000, up to ${MAX_SEED}.`,
    );
  }
  return { first, last };
}

export function shardNumber(text: string): Shard {
  const [, index, count] = (/^\s*(\d+)\s*\/\s*(\d+)\s*$/.exec(text) ?? []).map(Number);
  if (index >= 1 && index <= count && count <= MAX_SHARDS) return { index, count };
  throw new InvalidArgumentError(`Write it as I/N, such as 2/8, with I from 1 to N and N up to ${MAX_SHARDS}.`);
}
