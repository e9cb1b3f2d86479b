import type { Level } from '../history/levels';
import type { Property } from '../run/properties';
import type { Basis } from '../support/basis';

export type Facts = Readonly<Record<string, string | number | boolean>>;

/** Stands for the value of a setting that varies. */
export const DRAWN = 'drawn by each seed';

/** What a sweep or a search judged, for somebody who has only its result. docs/reports.md describes the fields. */
export interface Evidence {
  /** percolab's. */
  readonly version: string;
  readonly model: string;
  /** Empty for a program, and for a plain state machine, which is part of percolab. */
  readonly files: readonly { readonly file: string; readonly sha256: string }[];
  /** Of all the files together. */
  readonly hash?: string | undefined;
  readonly settings: Facts;
  readonly bounds: Facts;
  readonly properties: readonly Property[];
  /** What the model takes for granted. */
  readonly assumptions: readonly string[];
  /** What else a pass rests on or leaves out, the assumptions included. */
  readonly caveats: readonly string[];
  /** Missing if a search ended too soon to tell. */
  readonly unreached?: { readonly rules: readonly string[]; readonly probes: readonly string[] } | undefined;
  /** Runs the very same again, on any machine. Missing if nothing ran. */
  readonly command?: string | undefined;
}

/** A level's name, for a sentence that says the level was kept. */
export function levelAsChecked(level: Level, { provisos }: Basis): string {
  return provisos.length > 0 ? `${level} in part (${provisos.toSorted().join('; ')})` : level;
}
