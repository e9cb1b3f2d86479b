import type { Command } from 'commander';

export type Verdict = 'pass' | 'fail' | 'inconclusive';

export const EXIT_STATUS = { pass: 0, fail: 1, badInput: 2, inconclusive: 3 } as const;

export interface OutputOptions {
  readonly json?: boolean;
  readonly out: string;
}

export function withOutputOptions(command: Command): Command {
  return command
    .option('--json', 'print one JSON document instead of text')
    .option('--out <dir>', 'where files are written', 'reports');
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
