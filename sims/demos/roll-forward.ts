import { defineDemo, expectEqual } from '../../src/scripting';
import { bobPaysJoe } from './bob-and-joe';

export const rollForward = defineDemo({
  name: 'roll-forward',
  summary: 'the client dies just after the commit point, and a reader finishes the commit',
  tell(stage) {
    const run = stage.script(bobPaysJoe('r Joe, r Bob'));
    run.say('T1 moves $7 from Bob to Joe. It prewrites both rows and takes commit timestamp 8.');
    run.begin('T1').proceed('T1', { before: 'commit' });

    run.say("T1's commit reaches the primary, and then its client dies. Joe's row is still locked.");
    run.deliver('T1', 'commit', 'Bob').crash('T1');

    run.say('T2 wants to read Joe at 9 and meets the lock. It cannot read past it: T1 may have committed below 9.');
    run.begin('T2').call('T2', 'timestamp').call('T2', 'get', 'Joe');
    expectEqual('what T2 has read', run.reads('T2'), []);

    run.say("The lock names its primary, so T2 asks Bob's row. The write record there proves that T1 committed at 8.");
    run.expire('session', 'T1').call('T2', 'session-check').call('T2', 'status-check', 'Bob');

    run.say("T2 rolls T1 forward: it makes the very change to Joe's row that T1 would have made.");
    run.call('T2', 'roll-forward', 'Joe');
    expectEqual("Joe's write column", run.row('Joe').write, ['8: data @ 7', '6: data @ 5']);

    run.say('Now T2 can read, and it sees the whole transfer.');
    run.call('T2', 'get', 'Joe').call('T2', 'get', 'Bob');
    expectEqual('what T2 has read', Object.fromEntries(run.reads('T2')), { Joe: 9, Bob: 3 });

    expectEqual('the balances', run.finish().final, { Bob: 3, Joe: 9 });
    return 'The transfer took effect, although its client never learnt so. Any reader can finish a commit.';
  },
});
