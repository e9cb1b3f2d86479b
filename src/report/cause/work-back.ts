import { isDeepStrictEqual } from 'node:util';
import { isDecision, isFault } from '../../kernel/steps';
import type { RunIndex } from './run-index';
import type { Selection } from './selection';
import { addSources, rowsAt } from './sources';

/** How many times the search may move on to rows that a decision rested on, such as a primary. */
const WIDENINGS = 2;

interface Suspects {
  readonly transactions: readonly string[];
  readonly keys: readonly string[];
  /** What others do after this step has no bearing. */
  readonly until: number;
  /** A suspect that only witnessed the failure, so that nothing it does after `until` has a bearing either. */
  readonly witness?: string | undefined;
}

/**
 * Adds what the suspects did to the rows at fault, who removed what they had put there, the answers on which that was
 * done, and the faults that let it happen.
 */
export function workBack(index: RunIndex, suspects: Suspects, selection: Selection): void {
  const { transactions, until, witness } = suspects;
  const own = index.steps((_, step) => {
    const owner = index.ownerOf(step);
    return transactions.includes(owner) && (owner !== witness || step <= until);
  });
  const seen = new Set<string>();
  let keys = suspects.keys;
  for (let round = 0; round <= WIDENINGS && keys.length > 0; round++) {
    for (const key of keys) seen.add(key);
    addOwnSteps(index, own, keys, round === 0, selection);
    const removals = keys.flatMap((key) => addRemovals(index, suspects, key, selection));
    const decisiveKeys = removals.flatMap((step) => addDecision(index, step, selection));
    keys = [...new Set(decisiveKeys)].filter((key) => !seen.has(key));
  }
  for (const name of transactions.filter((each) => each !== witness)) {
    for (const step of index.milestones(name).commitPoints) {
      selection.add(step, 'write');
      selection.add(index.deliveryOf(step), 'context');
    }
  }
  addFaults(index, suspects, own, seen, selection);
}

function addOwnSteps(
  index: RunIndex,
  own: readonly number[],
  keys: readonly string[],
  withReads: boolean,
  selection: Selection,
): void {
  const firstServers = new Map<string, string>();
  for (const step of own) {
    const { step: taken, message, node } = index.entry(step);
    if (index.cells.keysChangedAt(step).some((key) => keys.includes(key))) {
      // A request that goes to every replica is told once.
      const request = JSON.stringify([taken.do, message?.request]);
      if ((firstServers.get(request) ?? node) !== node) continue;
      firstServers.set(request, node);
      selection.add(step, 'write');
      addRequest(index, step, selection);
    } else if (withReads && index.keysAt(step).some((key) => keys.includes(key))) {
      // A poll is told once.
      selection.addFirst([index.ownerOf(step), message?.request.type, message?.reply], step, 'context');
    }
  }
}

/** Gives the steps that removed a suspect's cell, the suspect's own among them if they left nothing in its place. */
function addRemovals(index: RunIndex, { transactions, until }: Suspects, key: string, selection: Selection): number[] {
  const removals: number[] = [];
  /** Steps whose cells took the place of a suspect's, as when its lock is rolled forward, and so are the suspect's too. */
  const replacedAt = new Set<number>();
  for (const put of index.cells.of(key)) {
    const { addedAt, removedAt, column } = put;
    const author = index.authorOf(put);
    const isOfSuspect = transactions.includes(author);
    if (!(isOfSuspect || replacedAt.has(addedAt)) || removedAt === undefined || removedAt > until) continue;
    const { added } = index.cells.edits.get(removedAt)!;
    const remover = index.ownerOf(removedAt);
    if (remover === author) {
      if (added.length === 0) removals.push(removedAt);
      continue;
    }
    if (isOfSuspect && added.some((cell) => cell.column !== column)) replacedAt.add(removedAt);
    const siblings = index.cells.edits.get(addedAt)?.added.filter((cell) => cell.key === key) ?? [];
    const isPart = siblings.some((cell) => (cell.removedAt ?? Infinity) > removedAt && index.authorOf(cell) === author);
    const what = isPart ? `the ${column} cell that` : 'what';
    selection.add(removedAt, 'removal', `This removes ${what} ${author} put in ${key} at step ${addedAt}.`);
    removals.push(removedAt);
  }
  return removals;
}

/** A server may change a row by a message to itself. Gives the request that made it do so, or else the step. */
function addRequest(index: RunIndex, step: number, selection: Selection): number {
  const { message } = index.entry(step);
  const sentAt = message?.from === message?.to ? index.sentAt(step) : undefined;
  if (sentAt === undefined || index.entry(sentAt).step.do !== 'deliver') return step;
  selection.accompany(step, sentAt, `This completes step ${sentAt}.`);
  return sentAt;
}

/** Adds the answer that a step's sender acted on, and how the rows behind that answer came to be. Gives their keys. */
function addDecision(index: RunIndex, step: number, selection: Selection): readonly string[] {
  const request = addRequest(index, step, selection);
  const sentAt = index.sentAt(request);
  if (sentAt === undefined) return [];
  const note = `${index.ownerOf(step)} then sends the request of step ${request}.`;
  if (isFault(index.entry(sentAt).step)) selection.add(sentAt, 'fault', note);
  let decision = index.deliveryOf(sentAt);
  // A request that was turned away and sent again rests on the answer before the first try.
  const isSameRequest = (other: number): boolean =>
    isDeepStrictEqual(index.entry(other).step, index.entry(request).step);
  while (decision !== undefined && index.keysAt(decision).length === 0 && isSameRequest(decision)) {
    decision = index.deliveryOf(index.sentAt(decision) ?? 0);
  }
  const keys = decision === undefined ? [] : index.keysAt(decision);
  // An answer that rests on many rows, such as a scan's, says little of any one.
  if (keys.length === 0 || keys.length > 2) return [];
  selection.add(decision, 'decision', `On this answer, ${index.ownerOf(step)} sends the request of step ${request}.`);
  addSources(index, decision, 'context', selection, rowsAt(index, decision!));
  return keys;
}

function addFaults(
  index: RunIndex,
  { transactions, until }: Suspects,
  own: readonly number[],
  keys: ReadonlySet<string>,
  selection: Selection,
): void {
  const chosen = selection.steps();
  const addExpiry = (step: number): void => selection.addFirst(index.entry(step).step, step, 'fault');
  // A decision is recorded just before the step that looks at it.
  for (const step of chosen) {
    for (let at = step - 1; at > 0 && isDecision(index.entry(at).step); at--) {
      if (index.entry(at).step.do === 'expire') addExpiry(at);
      else if (index.entry(at).step.do === 'choose') selection.add(at, 'context');
    }
  }
  // A clock stays as it was set, so all that its node does later rests on that.
  for (const node of new Set(chosen.map((step) => index.entry(step).node))) {
    const last = chosen.findLast((step) => index.entry(step).node === node)!;
    const at = index.entries.findLastIndex((each, at) => at < last && each.node === node && each.step.do === 'skew');
    if (at >= 0) selection.add(at + 1, isFault(index.entries[at].step) ? 'fault' : 'context');
  }
  for (const number of own) {
    const { step, message, notices } = index.entry(number);
    if (!isFault(step)) continue;
    if (step.do === 'expire') {
      if (number <= until && !transactions.includes(index.ownerOf(number + 1))) addExpiry(number);
    } else if (!message || keys.has(message.request.key!) || notices.some(({ type }) => type === 'outcome')) {
      selection.add(number, 'fault');
    }
  }
  const ownVisits = chosen.filter(
    (step) => index.keysAt(step).length > 0 && transactions.includes(index.ownerOf(step)),
  );
  for (const server of index.run.servers) {
    const visits = ownVisits.filter((step) => index.entry(step).node === server);
    const faults = serverFaults(index, server, visits[0], visits.at(-1)!);
    for (const [at, visit] of visits.entries()) {
      // Of several faults in a row, only the first has any state to lose.
      const first = faults.find((step) => step > visit && step < visits[at + 1]);
      if (first && index.cells.edits.has(first)) selection.add(first, 'fault');
      // A fault may also lose something that the model does not describe.
      else if (faults.length === 1) selection.add(first, 'context');
    }
  }
}

/** A server's crashes and failovers between two steps. */
export function serverFaults(index: RunIndex, server: string, after: number, before: number): number[] {
  return index.steps(
    ({ step }, at) =>
      at > after && at < before && (step.do === 'crash' || step.do === 'disturb') && step.node === server,
  );
}
