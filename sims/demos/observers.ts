import { percolator } from '../../models/percolator';
import { type Observer, withObservers } from '../../models/percolator/observers';
import { defineDemo, expectEqual, type Scene, type Stage } from '../../src/scripting';

/** Not idempotent, so that a run too many would show. */
const count: Observer = {
  name: 'count',
  watches: (key) => key === 'page',
  *run(store) {
    yield* store.write('runs', Number(yield* store.read('runs')) + 1);
  },
};

const ACK = 'page:ack-count';

function scene(label: string, workers: number, transactions: string[]): Scene {
  const workload = { equip: withObservers({ observers: [count], cells: () => ['runs'] }) };
  return { label, model: percolator, workload, settings: { workers }, transactions };
}

function collapse(stage: Stage): void {
  const run = stage.script(scene('Two changes, one run', 1, ['w page = 1', 'w page = 2']));
  run.say(
    'An observer watches page, and counts its own runs. T1 changes page. Its prewrite also sets the notify column.',
  );
  run.begin('T1').proceed('T1');
  expectEqual('the notify column', run.row('page').notify, ['3: changed']);

  run.say('T2 changes page again before any worker has looked. There is still just one notification.');
  run.begin('T2').proceed('T2');
  expectEqual('the notify column', run.row('page').notify, ['5: changed']);

  run.say('A worker scans the notify column, finds page, and takes the advisory lock on it.');
  run.wake('worker-1').proceed('worker-1');

  run.say('Its transaction, W1.1, finds no ack and two changes. It runs the observer once, on the newer value.');
  run.begin('W1.1').proceed('W1.1', { before: 'prewrite' });
  expectEqual("W1.1's reads", run.reads('W1.1'), [
    [ACK, null],
    ['page', 2],
    ['runs', null],
  ]);

  run.say(`It commits the count together with its start timestamp, 7, in the ack column, ${ACK}.`);
  run.proceed('W1.1', { before: 'clear-notify' });

  run.say('Only now does it clear the notification, since page has no lock and no change above 7.');
  run.call('W1.1', 'clear-notify');
  expectEqual('the notify column', run.row('page').notify, []);

  run.say('W1.1 commits its secondary, runs, and gives up the advisory lock. Two changes have cost one run.');
  run.proceed('W1.1');
  expectEqual('the final state', run.finish().final, { page: 2, [ACK]: 7, runs: 1 });
}

function race(stage: Stage): void {
  const run = stage.script(scene('Two workers, one commit', 2, ['w page = 1']));
  run.say('T1 changes page, which sets the notify column.');
  run.begin('T1').proceed('T1');

  run.say('Worker 1 finds the notification on page, and takes the advisory lock.');
  run.wake('worker-1').proceed('worker-1');

  run.say('Its transaction, W1.1, finds no ack and runs the observer, but stalls before it can commit.');
  run.begin('W1.1').proceed('W1.1', { before: 'prewrite' });

  run.say('The advisory lock of worker 1 runs out, and worker 2 takes it.');
  run.expire('advisory lock', 'worker-1').wake('worker-2').proceed('worker-2');

  run.say('Its transaction, W2.1, finds no ack either, and runs the observer as well.');
  run.begin('W2.1').proceed('W2.1', { before: 'prewrite' });

  run.say(`W2.1 commits, with its ack in ${ACK}.`);
  run.proceed('W2.1', { before: 'clear-notify' });
  expectEqual("W2.1's outcome", run.outcome('W2.1'), 'committed');

  run.say('W2.1 clears the notification on page.');
  run.call('W2.1', 'clear-notify');

  run.say('It commits runs, and gives up the advisory lock.');
  run.proceed('W2.1');

  run.say(`Worker 1 comes back. Its prewrite of ${ACK} meets that newer write record, so W1.1 aborts.`);
  run.proceed('W1.1');
  expectEqual("W1.1's outcome", run.outcome('W1.1'), 'aborted');
  expectEqual('the final state', run.finish().final, { page: 1, [ACK]: 6, runs: 1 });
}

export const observers = defineDemo({
  name: 'observers',
  summary: 'two changes collapse into one run, and of two racing workers only one commits',
  tell(stage) {
    collapse(stage);
    race(stage);
    return 'The notify column is a hint, and the advisory lock only saves work. The ack column is what lets at most one run commit for a change.';
  },
});
