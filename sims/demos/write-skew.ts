import { percolator } from '../../models/percolator';
import { tikv } from '../../models/tikv';
import type { Model, Process, Store } from '../../src/modelling';
import { defineDemo, everyOrder, expectEqual, type Scene, type Script, type Stage, script } from '../../src/scripting';
import { doctors } from '../workloads/doctors';

const ON_CALL = 'on call';
export const OFF_CALL = 'off call';

type Leave = (store: Store, doctor: string, other: string) => Process<void>;

function* leave(store: Store, doctor: string, other: string): Process<void> {
  const onCall = [yield* store.read(doctor), yield* store.read(other)];
  if (onCall.every((status) => status === ON_CALL)) yield* store.write(doctor, OFF_CALL);
}

function* leaveWritingBoth(store: Store, doctor: string, other: string): Process<void> {
  const onCall = [yield* store.read(doctor), yield* store.read(other)];
  if (!onCall.every((status) => status === ON_CALL)) return;
  yield* store.write(doctor, OFF_CALL);
  yield* store.write(other, ON_CALL);
}

function* leaveLockingBoth(store: Store, doctor: string, other: string): Process<void> {
  // Everyone locks in the same order, so that nobody deadlocks.
  const [first, second] = [doctor, other].sort();
  const onCall = [yield* store.lock(first), yield* store.lock(second)];
  if (onCall.every((status) => status === ON_CALL)) yield* store.write(doctor, OFF_CALL);
}

/** Alice asks to leave in T1, and Bob in T2. */
function bothAsk(label: string, model: Model, how: Leave): Scene {
  return {
    label,
    model,
    level: 'serializable',
    workload: { ...doctors, operations: { leave: (store, { key, to }) => how(store, key, to) } },
    transactions: [[{ op: 'leave', key: 'Alice', to: 'Bob' }], [{ op: 'leave', key: 'Bob', to: 'Alice' }]],
  };
}

export const unfixed = bothAsk('Write skew', percolator, leave);
const writingBoth = bothAsk('Fix: write what was read', percolator, leaveWritingBoth);
export const lockingBoth: Scene = {
  ...bothAsk('Fix: lock what is read (TiKV)', tikv, leaveLockingBoth),
  settings: { mode: 'pessimistic' },
};

function skew(run: Script): Script {
  run.say('The rule: one doctor must stay on call. Alice (T1) and Bob (T2) each check, and each sees two on call.');
  run.begin('T1').proceed('T1', { before: 'prewrite' }).begin('T2').proceed('T2', { before: 'prewrite' });

  run.say('Alice goes off call.');
  run.proceed('T1');

  run.say('So does Bob. The two wrote different rows, so neither meets a conflict. Nobody is on call.');
  return run.proceed('T2');
}

function fixByWriting(stage: Stage): void {
  const run = stage.script(writingBoth);
  run.say("Both check as before, but each will also write the other doctor's row back, unchanged.");
  run.begin('T1').proceed('T1', { before: 'prewrite' }).begin('T2').proceed('T2', { before: 'prewrite' });

  run.say('Alice goes off call, and leaves a write record on both rows.');
  run.proceed('T1');

  run.say("Bob's prewrite meets that record above his snapshot. The first committer wins, and Bob stays on call.");
  run.proceed('T2');
  expectEqual("T2's outcome", run.outcome('T2'), 'aborted');
  expectEqual('the rota', run.finish().final, { Alice: OFF_CALL, Bob: ON_CALL });
}

function fixByLocking(stage: Stage): void {
  const run = stage.script(lockingBoth);
  run.say(
    "TiKV's pessimistic mode has locking reads, as in SELECT FOR UPDATE. Alice locks both rows as she checks them.",
  );
  run.begin('T1').proceed('T1', { before: 'prewrite' });

  run.say("Bob's first read meets her lock, and waits.");
  run.begin('T2').proceed('T2');
  expectEqual('what T2 has read', run.reads('T2'), []);

  run.say('Alice goes off call, and her commit releases both locks.');
  run.proceed('T1');

  run.say('A locking read sees the newest commit, not the snapshot. Bob finds Alice gone and stays, with no abort.');
  run.wake('T2').proceed('T2');
  expectEqual('what T2 has read', Object.fromEntries(run.reads('T2')), { Alice: OFF_CALL, Bob: ON_CALL });
  expectEqual("T2's outcome", run.outcome('T2'), 'committed');
  expectEqual('the rota', run.finish().final, { Alice: OFF_CALL, Bob: ON_CALL });
}

/** A row of the explorer's table. */
function explored(scene: Scene, { isSafe, expiries }: { isSafe: boolean; expiries: boolean }): string[] {
  const { states, outcomes, broken } = everyOrder(scene, { expiries });
  const leaving = outcomes.map(
    ({ history }) => history.transactions.at(-1)!.accesses.filter(({ value }) => value === OFF_CALL).length,
  );
  const mostLeaving = Math.max(...leaving);
  expectEqual(`what "${scene.label}" can break`, broken, isSafe ? [] : ['serializable']);
  expectEqual(`the most doctors off call under "${scene.label}"`, mostLeaving, isSafe ? 1 : 2);
  return [
    scene.label!,
    expiries ? 'at any time' : 'never',
    states.toLocaleString('en-US'),
    String(mostLeaving),
    broken.length === 0 ? 'always' : 'not always',
  ];
}

export const writeSkew = defineDemo({
  name: 'write-skew',
  summary: 'two doctors both go off call, which snapshot isolation allows; and how to stop them',
  tell(stage) {
    const { final, violation } = skew(stage.script(unfixed)).finish({ breaks: 'serializable' });
    expectEqual('the rota', final, { Alice: OFF_CALL, Bob: OFF_CALL });
    expectEqual('the anomaly', violation?.anomaly?.type, 'G2-item');
    skew(script({ ...unfixed, level: percolator.promise })).finish();
    stage.say("Write skew is no bug of Percolator's: the same steps pass every check at snapshot isolation.");

    fixByWriting(stage);
    fixByLocking(stage);

    stage.say('One run proves little, so the explorer tries every order of steps, without crashes or lost messages.');
    stage.table({
      header: ['In every order of steps', 'leases expire', 'states', 'most doctors off call', 'serializable'],
      rows: [
        explored(unfixed, { isSafe: false, expiries: true }),
        explored(writingBoth, { isSafe: true, expiries: true }),
        // With expiries this search is complete too, but takes longer than a demo should. docs/demos.md has the command.
        explored(lockingBoth, { isSafe: true, expiries: false }),
      ],
    });
    return 'Snapshot isolation stops only writers of the same row. To keep a rule over several rows, write or lock every row that you read.';
  },
});
