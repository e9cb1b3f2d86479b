/** A page as plain data, which Node writes and the browser draws. */

import type { Change, StoreView } from '../../replay/store-changes';
import type { Verdict } from '../../support/verdict';
import type { Child, Tag, Term } from './tags';

export type Tone = Verdict;

export interface Page {
  readonly title: string;
  readonly tone?: Tone;
  readonly verdict: string;
  /** Sentences under the verdict, such as warnings. */
  readonly notes?: readonly string[];
  readonly command: string;
  /** The body of a page that has no steps to go through. */
  readonly content?: Child;
  readonly runs?: readonly RunView[];
  /** Paragraphs, tables and figures above and below the runs. */
  readonly before?: readonly Passage[];
  readonly after?: readonly Passage[];
  /** Whether the page can be shown as a lecture. */
  readonly hasLecture?: boolean;
  readonly links?: Links;
}

/** A page of a set, by its address relative to the others. */
export interface Link {
  readonly name: string;
  readonly href: string;
  readonly hasLecture?: boolean;
}

export interface Links {
  readonly index: Link;
  readonly previous?: Link;
  readonly next?: Link;
}

/** What a demo has to say besides its runs. The first cell of a table's row is its heading. */
export type Passage = (
  | { readonly kind: 'paragraph'; readonly text: string }
  | { readonly kind: 'table'; readonly header: readonly string[]; readonly rows: readonly (readonly string[])[] }
  /** Goes into the page as markup, though no script in it runs. */
  | { readonly kind: 'figure'; readonly html: string }
) & {
  /** How many runs a lecture shows before this passage. */
  readonly runsBefore?: number;
};

/** Steps are numbered from 1. Step 0 is the state before anything has happened. */
export interface RunView {
  readonly label: string;
  readonly about: string;
  readonly lanes: readonly Lane[];
  readonly steps: readonly StepView[];
  /** Any steps after this one are those of the checks that follow the run, such as the audit. */
  readonly lastOwnStep: number;
  readonly captions: readonly Caption[];
  readonly store: StoreView;
  readonly transactions: readonly TransactionView[];
  readonly finding?: Finding;
  /** In a stuck run the steps end with one round of its loop, which begins at `first`. */
  readonly loop?: { readonly first: number; readonly sentence: string };
  /** The name of the model's closing job, which has a lane if the run got that far. */
  readonly closingJob?: string;
  /** How to read the model's cells and messages, by column or by type of request. */
  readonly notation: Readonly<Record<'columns' | 'requests', readonly Term[]>>;
}

/** A scene of a demo: the steps from `step` to `last`, by the end of which all that the text tells has happened. */
export interface Caption {
  readonly step: number;
  readonly last: number;
  readonly text: string;
}

export interface Lane {
  readonly name: string;
  readonly isServer: boolean;
  /** Each runs from a crash to a restart or, without one, to the end. */
  readonly outages: { readonly from: number; to?: number }[];
}

export interface Mark {
  readonly kind: 'commit-point' | 'committed' | 'aborted' | 'unknown' | 'bad' | 'note';
  readonly text: string;
}

export interface StepView {
  readonly shape: 'request' | 'reply' | 'lost' | 'duplicate' | 'crash' | 'expiry' | 'fault' | 'event';
  /** The names of lanes, which are equal for something that happens in one place. */
  readonly from: string;
  readonly to: string;
  readonly actor?: string;
  readonly label: string;
  readonly sentence: string;
  /** The keys of the rows that the step's handler took. */
  readonly keys?: readonly string[];
  /** The step at which this message set out. */
  readonly sentAt?: number;
  readonly marks?: readonly Mark[];
  readonly changes?: readonly Change[];
}

export interface TransactionView {
  readonly name: string;
  readonly begin: number;
  readonly end: number;
  readonly outcome: 'committed' | 'aborted' | 'unknown' | 'crashed' | 'unfinished';
  readonly commitPoints: readonly number[];
  readonly timestamps: string;
  readonly isInvolved: boolean;
  readonly accesses: readonly AccessView[];
}

export interface AccessView {
  readonly kind: 'read' | 'write';
  readonly text: string;
  readonly step: number;
  readonly isBad?: true;
}

/** Where a variant left its base. The sentence comes first, and the step is marked. */
export interface Lead {
  /** Missing if the sentence says why there is no such step. */
  readonly step?: number;
  readonly sentence: string;
}

export interface Finding {
  readonly name: string;
  readonly message: string;
  readonly key?: string;
  readonly lead?: Lead;
  /** For a stuck run: who waits for what, and why for ever. */
  readonly waits: readonly string[];
  /** The few steps that led to the violation, in order. */
  readonly causes: readonly CauseStep[];
  readonly cycle?: CycleView;
  /** The step that the page opens at. */
  readonly step: number;
}

export interface CauseStep {
  readonly step: number;
  /** What the step changed or saw. */
  readonly effect: string;
  /** The step's part in the failure. */
  readonly note: string;
}

export interface CycleView {
  /** Such as G-single. */
  readonly type?: string;
  readonly edges: readonly EdgeView[];
  /** Missing for a cycle too long to draw. */
  readonly graph?: Tag;
  readonly sentences: Tag;
}

export interface EdgeView {
  readonly from: string;
  readonly to: string;
  readonly kind: string;
  readonly key?: string;
  readonly sentence: string;
  readonly step?: number;
  /** For a real-time edge, the step at which the earlier transaction ended. */
  readonly endedAt?: number;
}
