export const PARTS_OF_A_BASIS = [
  /** The properties that were checked. */
  'checked',
  /** The invariants that were not, because they do not apply. */
  'leftOut',
  /** The invariants of a variant's base that it broke. */
  'leads',
  /** Where a pass promises less than the name of its level, each as a clause. */
  'provisos',
  /** Likewise, the bounds that cut some run short. */
  'bounds',
  /** The kinds of fault that reached the code. */
  'struck',
  /** The operations that at least once were refused, and those that at least once returned in a transaction that failed. */
  'refused',
  'returned',
  /** The operations of transactions that failed with no rival or fault to blame, and of those that committed. */
  'failedAlone',
  'committed',
] as const;

/** What a verdict rests on, as the checks, faults and operations that happened have reported it. No item comes twice. */
export type Basis = Readonly<Record<(typeof PARTS_OF_A_BASIS)[number], string[]>>;

export function emptyBasis(): Basis {
  const ofOperations = { refused: [], returned: [], failedAlone: [], committed: [] };
  return { checked: [], leftOut: [], leads: [], provisos: [], bounds: [], struck: [], ...ofOperations };
}

export function addOnce(list: string[], item: string): void {
  if (!list.includes(item)) list.push(item);
}

export function addBasis(basis: Basis, more: Basis): Basis {
  for (const part of PARTS_OF_A_BASIS) for (const item of more[part]) addOnce(basis[part], item);
  return basis;
}

/** A copy that does not show in which order the runs were made. */
export function sortedBasis(basis: Basis): Basis {
  const copy = addBasis(emptyBasis(), basis);
  for (const part of PARTS_OF_A_BASIS) copy[part].sort();
  return copy;
}
