import { accessSync, constants, mkdirSync } from 'node:fs';
import type { Command } from 'commander';
import { InputError } from '../kernel/input-error';

export type Verdict = 'pass' | 'fail' | 'inconclusive';

export const EXIT_STATUS = { pass: 0, fail: 1, badInput: 2, inconclusive: 3 } as const;

export interface OutputOptions {
  readonly json?: boolean;
  readonly out: string;
}

/**
 * A folder that is found unusable only at the end would lose a long command's results. So it is tried first, if the
 * user named it or the command `alwaysWrites`.
 */
export function withOutputOptions(command: Command, { alwaysWrites = false } = {}): Command {
  command.hook('preAction', () => {
    if (alwaysWrites || command.getOptionValueSource('out') === 'cli') prepareFolder(command.opts<OutputOptions>().out);
  });
  return command
    .option('--json', 'print one JSON document instead of text')
    .option('--out <dir>', 'where files are written', 'reports');
}

function prepareFolder(out: string): void {
  try {
    mkdirSync(out || '.', { recursive: true });
    accessSync(out || '.', constants.W_OK);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new InputError(`${out} is not a folder that can be written to (${code}); name another with --out`);
  }
}

/** Ends a command: prints the document or its text, and sets the exit status from the verdict. */
export function conclude<Document extends { readonly verdict: Verdict }>(
  options: Pick<OutputOptions, 'json'>,
  document: Document,
  text: () => string,
): void {
  process.stdout.write(`${options.json ? JSON.stringify(document, null, 2) : text()}\n`);
  process.exitCode = EXIT_STATUS[document.verdict];
}
