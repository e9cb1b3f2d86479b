import type { Completed } from '../explore/survey';
import type { Level } from '../history/levels';
import type { RunHistory } from '../history/run';
import type { FaultProfile } from '../model/faults';
import type { Model } from '../model/model';
import type { Settings } from '../model/settings';
import type { ToldDivergence as Divergence } from '../report/cause/divergence';
import type { Verdict } from '../support/verdict';
import type { Workload } from '../workload/workload';

/** The scenario flags of the command line. A string is a built-in name or a file. */
export interface ScenarioOptions {
  readonly model?: string | Model;
  /** In place of `model`: the file of a Maelstrom node, as JavaScript, TypeScript or WebAssembly. */
  readonly node?: string;
  /** In place of `model`: the command of a program that speaks the adapter protocol. */
  readonly program?: string;
  readonly bug?: string;
  readonly workload?: string | Workload;
  readonly faults?: string | FaultProfile;
  readonly level?: Level;
  readonly set?: Settings;
  readonly txn?: readonly string[];
}

export interface RunOptions extends ScenarioOptions {
  readonly seed?: number;
  readonly shrink?: boolean;
}

export interface SweepOptions extends ScenarioOptions {
  /** A number N means 1 to N. A range includes both ends. `random` is 1,000 seeds from a random one. */
  readonly seeds?: number | 'random' | { readonly first: number; readonly last: number };
  /** Worker threads. They load the scenario anew, so more than one needs names or files, not objects. */
  readonly jobs?: number;
  readonly bail?: boolean;
  /** A probe that applies and was never reached makes the sweep inconclusive. */
  readonly requireProbes?: boolean;
  readonly shrink?: boolean;
}

/** Any order and any lease expiry are always tried. Each fault budget is 0 unless given. */
export interface ExploreOptions extends Omit<ScenarioOptions, 'faults'> {
  readonly crashes?: number;
  readonly drops?: number;
  readonly duplicates?: number;
  /** For a model with clocks: how often true time may advance in a run, other than for a wait. The default is 1. */
  readonly ticks?: number;
  readonly maxStates?: number;
  readonly reduce?: boolean;
  /** Also tries other values of the model's settings that `set` leaves open. */
  readonly vary?: boolean;
  /** In milliseconds. */
  readonly time?: number;
  /** Raises the workloads, the settings and the counts of faults that are not given, until `time` or `maxStates`. */
  readonly deepen?: boolean;
  /** Worker threads, as for a sweep. They share the small workloads, or the searches of `vary` and `deepen`. */
  readonly jobs?: number;
}

export type { Divergence };

export interface Failure {
  readonly property: string;
  readonly message: string;
  /** For a variant, where it left its base. */
  readonly divergence?: Divergence | undefined;
  /** The size after shrinking. */
  readonly transactions: number;
  readonly steps: number;
  readonly seed?: number;
  /** In a sweep, how many seeds failed in this way. */
  readonly count?: number;
  /** The violation and the numbered steps, as the command line prints them. */
  readonly story: string;
  /** The text of a saved case. There is none if the model or workload was given as an object: a case names them. */
  readonly savedCase?: string;
}

export interface Result {
  readonly verdict: Verdict;
  readonly failures: readonly Failure[];
  /** Why the verdict is `inconclusive`. */
  readonly reason?: string;
  /** Whatever the command line would warn of. */
  readonly warnings?: readonly string[];
  /** What a pass rests on, and what it leaves out. */
  readonly caveats?: readonly string[];
}

export interface ReplayResult extends Result {
  /** The audit is its last transaction. */
  readonly history: RunHistory;
}

export interface RunResult extends ReplayResult {
  readonly digest: string;
  readonly steps: number;
}

export interface SweepResult extends Result {
  readonly digest: string;
  readonly firstSeed: number;
  readonly seeds: number;
  readonly steps: number;
  readonly transactions: number;
  readonly committed: number;
  readonly faults: Readonly<Record<string, number>>;
  readonly probes: Readonly<Record<string, number>>;
  /** The calls of each rule. */
  readonly rules: Readonly<Record<string, number>>;
}

export interface ExploreResult extends Result {
  readonly states: number;
  readonly complete: boolean;
  /** With `deepen`: the bounds within which everything was tried. A pass claims nothing else. */
  readonly completed?: readonly Completed[];
  /** 0 for a rule that was never called. */
  readonly rules: Readonly<Record<string, number>>;
}

export interface CheckResult {
  readonly verdict: Verdict;
  readonly transactions: number;
  readonly anomalies: readonly { readonly type: string; readonly message: string }[];
  /** Why the verdict is `inconclusive`. */
  readonly reason?: string;
  readonly warnings: readonly string[];
}
