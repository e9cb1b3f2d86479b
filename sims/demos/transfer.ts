import { defineDemo, expectEqual } from '../../src/scripting';
import { bobPaysJoe } from './bob-and-joe';

export const transfer = defineDemo({
  name: 'transfer',
  summary: "the paper's Bob and Joe, through begin, prewrite, commit point and secondary commit",
  tell(stage) {
    const run = stage.script(bobPaysJoe());
    run.say('Bob has $10 and Joe has $2. A write record, such as "6: data @ 5", says which data is committed.');

    run.say('T1 will move $7. It takes start timestamp 7 and reads both balances at that snapshot.');
    run.begin('T1').call('T1', 'timestamp').call('T1', 'get', 'Bob').call('T1', 'get', 'Joe');

    run.say("Prewrite: T1 stores Bob's new balance at 7 and locks the row. This first lock is the primary.");
    run.call('T1', 'prewrite', 'Bob');

    run.say("Joe's row is prewritten in the same way. Its lock is a secondary, which points at the primary.");
    run.call('T1', 'prewrite', 'Joe');

    run.say('The commit point: T1 takes commit timestamp 8 and swaps the primary lock for a write record.');
    run.call('T1', 'timestamp').call('T1', 'commit', 'Bob');
    expectEqual("T1's outcome", run.outcome('T1'), 'committed');
    expectEqual("Joe's lock", run.row('Joe').lock, ['7: T1, primary is Bob']);

    run.say('T1 has been reported committed already. The secondary lock becomes a write record in the background.');
    run.call('T1', 'secondary-commit', 'Joe');

    expectEqual('the balances', run.finish().final, { Bob: 3, Joe: 9 });
    return "Bob has $3 and Joe has $9. One atomic change to one row, Bob's, committed both.";
  },
});
