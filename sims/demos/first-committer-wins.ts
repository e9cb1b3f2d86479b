import { percolator } from '../../models/percolator';
import { defineDemo, expectEqual } from '../../src/scripting';
import { counters } from '../workloads/counters';

const increment = [{ op: 'increment', key: 'visits' }];

export const firstCommitterWins = defineDemo({
  name: 'first-committer-wins',
  summary: 'the lost update that does not happen',
  tell(stage) {
    const run = stage.script({
      model: percolator,
      workload: counters,
      transactions: [increment, increment, increment],
    });
    run.say('T1 and T2 each mean to count one visit. Both find no count yet, so both will write 1.');
    run.begin('T1').proceed('T1', { before: 'prewrite' });
    run.begin('T2').proceed('T2', { before: 'prewrite' });

    run.say('T1 commits first, at 5.');
    run.call('T1', 'prewrite').call('T1', 'timestamp').call('T1', 'commit');
    expectEqual("T1's outcome", run.outcome('T1'), 'committed');

    run.say(
      "T2's prewrite finds that write record above its snapshot, 4. Going on would lose T1's visit, so T2 aborts.",
    );
    run.call('T2', 'prewrite');
    expectEqual("T2's outcome", run.outcome('T2'), 'aborted');

    run.say('The application tries again, as T3. A fresh snapshot shows 1, so T3 writes 2.');
    run.begin('T3').proceed('T3');

    expectEqual('the count', run.finish().final, { visits: 2 });
    return 'Both visits were counted. Of two overlapping transactions that write one key, only the first can commit.';
  },
});
