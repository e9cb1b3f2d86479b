import type { Anomaly } from '../check/graph/isolation';
import { showList } from '../check/graph/sentences';
import type { Atom, ObservedOperation, ObservedTransaction } from '../history/observed';

const OPERATIONS_SHOWN = 10;

/** The keys that an anomaly concerns, each with the values that prove it. */
type Evidence = ReadonlyMap<Atom, ReadonlySet<Atom>>;

export function evidenceOf({ edges, about, transactions }: Anomaly, history: readonly ObservedTransaction[]): Evidence {
  const evidence = new Map<Atom, Set<Atom>>();
  for (const { key } of edges) if (key !== undefined) evidence.set(key, new Set());
  if (about !== undefined) evidence.set(about.key, new Set(about.values));
  for (const member of transactions) {
    for (const operation of history[member].operations) {
      if (operation.kind === 'append') evidence.get(operation.key)?.add(operation.value);
    }
  }
  return evidence;
}

/** A transaction in one line. What is cut from a long one, or from a long list, is never the evidence. */
export function showOperations({ operations, outcome }: ObservedTransaction, evidence: Evidence): string {
  const relevant = operations.length > OPERATIONS_SHOWN ? operations.filter(({ key }) => evidence.has(key)) : [];
  const shown = relevant.length > 0 ? relevant : operations.slice(0, OPERATIONS_SHOWN);
  const show = (operation: ObservedOperation): string => {
    const { kind, key } = operation;
    if (kind === 'append' || kind === 'write') return `${kind} ${key} ${operation.value}`;
    if (outcome !== 'committed') return `read ${key}`;
    return `read ${key} ${kind === 'read' ? (operation.value ?? 'nil') : showList(operation.values, evidence.get(key))}`;
  };
  return [...shown.map(show), ...(shown.length < operations.length ? ['…'] : [])].join(', ');
}
