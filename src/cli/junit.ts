import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Command } from 'commander';
import { formatJunit, type TestResult } from '../report/junit';
import type { ScenarioSpec } from '../scenario/scenario';

export interface JunitOptions {
  readonly junit?: string;
}

export function withJunitOption(command: Command): Command {
  return command.option('--junit <file>', 'also write the results as JUnit XML');
}

/** Call it after printing, so that a file that cannot be written does not cost the results. */
export function writeJunit({ junit }: JunitOptions, command: string, results: readonly TestResult[]): void {
  if (junit === undefined) return;
  mkdirSync(dirname(junit), { recursive: true });
  writeFileSync(junit, formatJunit(`percolab ${command}`, results));
}

/** Names a test after its scenario, which stays the same from build to build, so that CI can follow it. */
export function describeSpec({ model, set, txn = [], ...named }: ScenarioSpec): string {
  const pairs = Object.entries({ ...named, ...set }).filter(([, value]) => value !== undefined);
  return [model, ...pairs.map((pair) => pair.join('=')), ...txn.map((text) => `[${text}]`)].join(' ');
}
