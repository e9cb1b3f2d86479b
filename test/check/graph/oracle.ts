import { includesRealTime, isSerializable } from '../../../src/history/levels';

const isWrite = ({ kind }) => kind === 'append' || kind === 'write';
const contentOf = (read) => (read.kind === 'read-list' ? read.values : read.value === null ? [] : [read.value]);
const same = (a, b) => a.length === b.length && a.every((value, i) => value === b[i]);
const applied = (content = [], write) => (write.kind === 'append' ? [...content, write.value] : [write.value]);

/** Judges by running the transactions in every order against a store. It knows nothing of dependency graphs. */
export function holdsByBruteForce(history, level) {
  let outcomes = [history.filter(({ outcome }) => outcome === 'committed')];
  for (const unknown of history.filter(({ outcome }) => outcome === 'unknown')) {
    const blind = { ...unknown, completedAt: Infinity, operations: unknown.operations.filter(isWrite) };
    outcomes = outcomes.flatMap((committed) => [committed, [...committed, blind]]);
  }
  return outcomes.some((committed) => canFinish(committed, [], [{}], level));
}

/** `states[i]` is the store after the first i transactions of `done`. */
function canFinish(waiting, done, states, level) {
  if (waiting.length === 0) return true;
  return waiting.some((next) => {
    if (includesRealTime(level) && waiting.some((other) => other.completedAt < next.invokedAt)) return false;
    if (!(level === 'read-committed' ? readsCommitted(next, states) : hasSnapshot(next, done, states, level))) {
      return false;
    }
    const state = { ...states.at(-1) };
    for (const write of next.operations.filter(isWrite)) state[write.key] = applied(state[write.key], write);
    const rest = waiting.filter((other) => other !== next);
    return canFinish(rest, [...done, next], [...states, state], level);
  });
}

function hasSnapshot(transaction, done, states, level) {
  const written = transaction.operations.filter(isWrite).map(({ key }) => key);
  return states.some((snapshot, at) => {
    const missed = done.slice(at);
    if (isSerializable(level) && missed.length > 0) return false;
    if (includesRealTime(level) && missed.some((other) => other.completedAt < transaction.invokedAt)) return false;
    if (missed.some((other) => other.operations.some((one) => isWrite(one) && written.includes(one.key)))) return false;
    const view = { ...snapshot };
    return transaction.operations.every((operation) => {
      if (!isWrite(operation)) return same(contentOf(operation), view[operation.key] ?? []);
      view[operation.key] = applied(view[operation.key], operation);
      return true;
    });
  });
}

/** Each read shows some committed state, or the latest with some of the reader's own earlier writes. */
function readsCommitted({ operations }, states) {
  const views = [...states];
  return operations.every((operation) => {
    const { key } = operation;
    if (!isWrite(operation)) return views.some((view) => same(contentOf(operation), view[key] ?? []));
    views.push({ ...views.at(-1), [key]: applied(views.at(-1)[key], operation) });
    return true;
  });
}
