import type { Program, Turn } from '../runtime';

/** What the bench and the thread of the code under test say to each other. */

export interface Start {
  /** The number under which the code was loaded. */
  readonly code: number;
  readonly seed: string;
  readonly inspected: boolean;
  readonly program?: Program | undefined;
}

export type Order =
  /** Without a name, the adapter is the file's default export. */
  | { readonly kind: 'load'; readonly code: number; readonly file: string; readonly name: string | undefined }
  | {
      readonly kind: 'take';
      readonly instance: number;
      readonly start: Start | undefined;
      readonly turns: readonly Turn[];
      readonly keepsOutput: boolean;
      /** Instances that can be forgotten. */
      readonly closed: readonly number[] | undefined;
    }
  | { readonly kind: 'where'; readonly instance: number; readonly transaction: string }
  /** Gives the global variable, and sets it if there is a value. */
  | { readonly kind: 'global'; readonly name: string; readonly value?: unknown };

export type Question =
  { readonly kind: 'clock' } | { readonly kind: 'source'; readonly request: string; readonly importer: string };
