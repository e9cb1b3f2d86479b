import { lstatSync, mkdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { writeWhole } from '../support/write-file';

const TEMPLATES = join(__dirname, '../../../templates');

const STARTING_POINTS = {
  variant: ['variant.test.ts', 'variant.ts', 'workload.ts'],
  adapter: ['adapter.ts'],
  program: ['store.py'],
  node: ['node.ts'],
  goNode: ['node.go'],
  cluster: ['cluster', 'oracle', 'shard', 'client', 'rpc', 'log', 'for-real'].map((name) => `cluster/${name}.mjs`),
};

export type StartingPoint = keyof typeof STARTING_POINTS;

/** The `init` command: copies templates into `dir`, and leaves files that exist as they are. */
export function init(dir: string, points: readonly StartingPoint[]) {
  mkdirSync(dir, { recursive: true });
  const written: string[] = [];
  const kept: string[] = [];
  for (const name of points.flatMap((point) => STARTING_POINTS[point])) {
    const path = join(dir, basename(name));
    const isThere = lstatSync(path, { throwIfNoEntry: false });
    if (!isThere) writeWhole(path, readFileSync(join(TEMPLATES, name), 'utf8'));
    (isThere ? kept : written).push(path);
  }
  return { verdict: 'pass' as const, written, kept };
}
