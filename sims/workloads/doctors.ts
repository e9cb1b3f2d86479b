import { isSerializable, type PlannedTransaction, type RunHistory, type Workload } from '../../src/modelling';

const ON_CALL = 'on call';
const OFF_CALL = 'off call';

function checkCover({ transactions }: RunHistory, planned: readonly PlannedTransaction[]): string | undefined {
  const final = new Map(transactions.at(-1)!.accesses.map(({ key, value }) => [key, value]));
  const uncovered = planned
    .flatMap(({ operations }) => operations)
    .find(({ op, key, to }) => op === 'leave' && final.get(key!) === OFF_CALL && final.get(to!) === OFF_CALL);
  return uncovered && `Doctors ${uncovered.key} and ${uncovered.to} cover for each other, and both are off call.`;
}

export const doctors: Workload = {
  name: 'doctors',
  summary: 'pairs of doctors, each leaving only while the other is on call: write skew at snapshot isolation',
  initial: () => ON_CALL,
  transaction({ random, keys }) {
    const index = random.below(keys.length);
    const [key, partner] = [keys[index], keys[index ^ 1]];
    return [
      partner !== undefined && random.chance(0.6)
        ? { op: 'leave', key, to: partner }
        : { op: 'w', key, value: ON_CALL },
    ];
  },
  operations: {
    *leave(store, { key, to: partner }) {
      const isOnCall = (yield* store.readForUpdate(key)) === ON_CALL;
      if (isOnCall && (yield* store.read(partner)) === ON_CALL) yield* store.write(key, OFF_CALL);
    },
  },
  invariants: [{ name: 'doctor-on-call', appliesAt: isSerializable, check: checkCover }],
};
