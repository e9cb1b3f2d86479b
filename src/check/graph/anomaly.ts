import type { Atom } from '../../history/observed';

/** Anomalies that a few operations show by themselves, with no cycle. */
export type FlawType =
  | 'garbage-read'
  | 'G1a'
  | 'dirty-update'
  | 'G1b'
  | 'future-read'
  | 'duplicate-elements'
  | 'incompatible-order'
  | 'internal'
  | 'lost-update';

export type CycleType = `${'G0' | 'G1c' | 'G-single' | 'G-nonadjacent' | 'G2-item'}${'' | '-process' | '-realtime'}`;

export type DependencyKind = 'ww' | 'wr' | 'rw' | 'realtime' | 'process';

/** `from` and `to` are indexes into the history. */
export interface Dependency {
  readonly from: number;
  readonly to: number;
  readonly kind: DependencyKind;
  /** An edge of real time has one only if the level orders just the transactions that share a key. */
  readonly key?: Atom;
  /** No read fixes the order of writes behind this edge. Under any other order there is another cycle. */
  readonly assumed?: true;
}

export interface AnomalyEdge extends Dependency {
  readonly sentence: string;
}

export interface Anomaly {
  readonly type: FlawType | CycleType;
  readonly message: string;
  /** Indexes into the history: the transactions at fault, then those whose operations prove it. */
  readonly transactions: readonly number[];
  /** The cycle, in order. Empty if the anomaly is not a cycle. */
  readonly edges: readonly AnomalyEdge[];
  /** For an anomaly that is not a cycle: the key, and the values or elements that show the anomaly. */
  readonly about?: { readonly key: Atom; readonly values: readonly Atom[] };
}

/** The facts behind an anomaly without a cycle. sentences.ts says what the fields mean for each type. */
export interface Flaw {
  readonly type: FlawType;
  readonly transactions: readonly number[];
  readonly key: Atom;
  readonly value: Atom | null | readonly Atom[];
  readonly other?: Atom | null | readonly Atom[];
}

export interface Cycle {
  readonly type: CycleType;
  /** Set for a G2-item cycle that is not write skew, because transactions that miss each other also write one key. */
  readonly hidesConflict?: boolean;
  readonly edges: readonly Dependency[];
}

/** The same anomaly, with other numbers for its transactions. */
export function renumbered(anomaly: Anomaly, numberOf: (transaction: number) => number): Anomaly {
  const edges = anomaly.edges.map((edge) => ({ ...edge, from: numberOf(edge.from), to: numberOf(edge.to) }));
  return { ...anomaly, transactions: anomaly.transactions.map(numberOf), edges };
}

export function oneOfEachType(anomalies: readonly Anomaly[]): Anomaly[] {
  return [...new Map(anomalies.map((anomaly) => [anomaly.type, anomaly])).values()];
}
