import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { discard, type Io, prepareFolder, save } from '../api/io';
import { formatJunit, type TestResult } from '../report/junit';
import { closingLine, shellWord } from '../report/terminal';
import type { Verdict } from '../support/verdict';
import { EXIT_STATUS } from './news';
import { clearProgress, showProgress } from './progress';
import { post } from './thread';

export interface OutputOptions {
  readonly json?: boolean;
  readonly out: string;
  readonly junit?: string;
  readonly program?: string;
}

const warnings = new Set<string>();
const writeToStandardOutput = process.stdout.write.bind(process.stdout);
let isOutputLost = false;

export function ioOf({ out, json }: OutputOptions): Io {
  return {
    writesFiles: true,
    out,
    command: commandAsTyped(),
    warn,
    tell,
    progress: showProgress,
    soFar: (...report) => soFar(json, ...report),
    onLoss: loseOutput,
  };
}

/** Leaves out the queue's address, which changes no result, and a program's command. Either may hold a password. */
function commandAsTyped(): string {
  const words = process.argv.slice(2);
  const kept = words.filter((word, index) => !/^--queue(=|$)/.test(word) && words[index - 1] !== '--queue');
  const shown = kept.map((word, index) =>
    kept[index - 1] === '--program' ? 'COMMAND' : word.replace(/^--program=.*/s, '--program=COMMAND'),
  );
  return ['percolab', ...shown].map(shellWord).join(' ');
}

function tell(text: string): void {
  clearProgress();
  process.stderr.write(`${text}\n`);
}

/** Says something on standard error, once, and keeps it for the document's `warnings`. */
export function warn(text: string): void {
  if (!warnings.has(text)) tell(`warning: ${text}`);
  warnings.add(text);
}

/** An error may quote a mistyped word of the command line, such as `--bd=URL`, and with it a password. */
export function withoutPasswords(message: string): string {
  const secrets = process.argv.flatMap((word) => [
    /:\/\/[^:/]*(:.+@)/s.exec(word)?.[1],
    ...Array.from(word.matchAll(/[?&][\w-]*?(password=[^&]+)/gi), ([, secret]) => secret),
  ]);
  return secrets.reduce<string>(
    (text, secret) => (secret ? text.replaceAll(secret, secret.startsWith(':') ? ':***@' : 'password=***') : text),
    message,
  );
}

export function writeError(text: string): void {
  tell(`error: ${withoutPasswords(text)}`);
}

/** Turns the exit status of a pass into 2. */
function loseOutput(): void {
  isOutputLost = true;
  process.exitCode ||= EXIT_STATUS.badInput;
}

function soFar(json: boolean | undefined, ...[document, text, file]: Parameters<Io['soFar']>): void {
  const { verdict } = document;
  const report = json
    ? JSON.stringify({ ...document, warnings: [...warnings, 'interrupted'] })
    : closingLine(verdict, text);
  post({
    soFar: { report, isJson: json === true, status: EXIT_STATUS[verdict] },
    fileSoFar: file && (json ? JSON.stringify(file.report) : file.text),
  });
}

export function withJsonOption(command: Command): Command {
  return command.option('--json', 'print one JSON document instead of text').hook('preAction', () => {
    if (!command.opts<OutputOptions>().json) return;
    const nothingYet = { verdict: 'inconclusive', failures: [] } as const;
    soFar(true, nothingYet, '');
    // What users' code prints, on this thread or a worker's, must not spoil the document.
    process.stdout.write = (...chunk: unknown[]) => Reflect.apply(process.stderr.write, process.stderr, chunk) || true;
  });
}

/**
 * A folder that is found unusable only at the end would lose a long command's files. So it is tried first, if the user
 * named it, if the command `alwaysWrites`, or if it `searches` and the folder is there.
 */
export function withOutputOptions(
  command: Command,
  { alwaysWrites = false, searches = false, junit = false } = {},
): Command {
  command.hook('preAction', () => {
    const { out, junit: earlier } = command.opts<OutputOptions>();
    // However this command ends, CI must not read an earlier one's results as its own.
    if (earlier !== undefined) discard(earlier);
    const isNamed = command.getOptionValueSource('out') === 'cli';
    const isNeeded = alwaysWrites || isNamed || (searches && existsSync(out));
    const trouble = (isNeeded || searches) && prepareFolder(isNeeded ? out : '.');
    if (trouble && isNeeded) command.error(`error: ${trouble}`);
    if (trouble) warn(trouble);
  });
  withJsonOption(command).option('--out <dir>', 'where files are written', 'reports');
  return junit ? command.option('--junit <file>', 'also write the results as JUnit XML') : command;
}

export function writeJunit(options: OutputOptions, command: string, results: readonly TestResult[]): void {
  const { junit, program } = options;
  if (junit === undefined) return;
  // A program's command may hold a secret.
  const hidden = (text: string): string =>
    program === undefined ? text : text.replaceAll(`--program ${shellWord(program)}`, '--program COMMAND');
  const stored = results.map((result) => ({ ...result, details: result.details && hidden(result.details) }));
  save(ioOf(options), junit, () => formatJunit(`percolab ${command}`, stored), { required: true });
}

/**
 * Ends a command: prints the document or its text, and sets the exit status from the verdict. The document's own
 * `warnings` are those that the text tells. They are joined by all that `warn` has said.
 */
export function conclude<Document extends { readonly verdict: Verdict; readonly warnings?: readonly string[] }>(
  options: Pick<OutputOptions, 'json'>,
  document: Document,
  text: string,
): void {
  clearProgress();
  for (const told of document.warnings ?? []) warnings.add(told);
  process.exitCode = EXIT_STATUS[document.verdict];
  if (isOutputLost) loseOutput();
  writeToStandardOutput(`${options.json ? JSON.stringify({ ...document, warnings: [...warnings] }, null, 2) : text}\n`);
}
