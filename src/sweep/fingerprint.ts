import { readdirSync } from 'node:fs';
import { sep } from 'node:path';
import { hash, hashOfText } from '../load/hash';
import { PROGRAM, resolveScenario } from '../load/resolve';
import { filesNamedIn, importedFiles, textOf } from '../load/source/files';
import { COMPILED_ROOT } from '../load/sources';
import type { ScenarioSpec } from '../run/scenario';

const BENCH_FOLDERS = ['src', 'models', 'sims'].map((folder) => COMPILED_ROOT + folder + sep);

/** A process runs a file as it was when loaded, so each is read once, whatever happens to it later. */
const fileHashes = new Map<string, string>();

/**
 * Identifies the code that a scenario runs: the bench, its source of random numbers, and the user's files with all
 * that they import. Contents alone count, so checkouts in different places or with different line ends agree.
 */
export function fingerprint(spec: ScenarioSpec): string {
  // Loading the scenario is what tells Node which files it imports. A program has none that we can see.
  resolveScenario(spec.model === PROGRAM ? { workload: spec.workload, faults: spec.faults } : spec);
  return hashOfFiles([...benchFiles(), require.resolve('seedrandom'), ...importedFiles(filesNamedIn(spec))]);
}

/** Identifies the bench alone, so that another release can be told from other files of the user's. */
export function benchFingerprint(): string {
  return hashOfFiles(benchFiles());
}

function benchFiles(): string[] {
  const inFolder = (folder: string): string[] =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) => folder + file.replaceAll(sep, '/'));
  // The pages' script varies with the version of the bundler, and takes no part in a run.
  const counts = (file: string): boolean => /\.m?js$/.test(file) && !file.endsWith('browser/main.js');
  return BENCH_FOLDERS.flatMap((folder) => inFolder(folder).sort()).filter(counts);
}

function hashOfFiles(files: readonly string[]): string {
  for (const file of files) if (!fileHashes.has(file)) fileHashes.set(file, hashOfText(textOf(file)));
  return hash(files.map((file) => fileHashes.get(file)).join(), 16);
}
