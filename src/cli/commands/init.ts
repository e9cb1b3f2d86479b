import { constants, copyFileSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { conclude } from '../output';

const TEMPLATES = join(__dirname, '../../../../templates');

const NEXT_STEPS = `\
  npx percolab sweep --model ./variant.ts --seeds 200
  npx percolab sweep --model ./variant.ts --workload ./workload.ts --seeds 200
  npx vitest run`;

export function define(command: Command): void {
  command
    .argument('[dir]', 'where to write it; files that exist are left as they are', '.')
    .option('--json', 'print one JSON document instead of text')
    .action((dir: string, options: { json?: boolean }) => {
      mkdirSync(dir, { recursive: true });
      const written: string[] = [];
      const kept: string[] = [];
      for (const name of readdirSync(TEMPLATES)) {
        const path = join(dir, name);
        (copyIfAbsent(join(TEMPLATES, name), path) ? written : kept).push(path);
      }
      conclude(options, { verdict: 'pass', written, kept }, () =>
        [
          ...written.map((path) => `wrote ${path}`),
          ...kept.map((path) => `kept ${path}, which was already there`),
          '',
          dir === '.' ? 'Next:' : `Next, in ${dir}:`,
          NEXT_STEPS,
        ].join('\n'),
      );
    });
}

function copyIfAbsent(from: string, to: string): boolean {
  try {
    copyFileSync(from, to, constants.COPYFILE_EXCL);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}
