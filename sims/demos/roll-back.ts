import { defineDemo, expectEqual } from '../../src/scripting';
import { bobPaysJoe } from './bob-and-joe';

export const rollBack = defineDemo({
  name: 'roll-back',
  summary: 'the client dies just before the commit point, and a reader undoes its work',
  tell(stage) {
    const run = stage.script(bobPaysJoe('r Joe, r Bob'));
    run.say('T1 moves $7 from Bob to Joe. It prewrites both rows and takes commit timestamp 8.');
    run.begin('T1').proceed('T1', { before: 'commit' });

    run.say("T1's client dies with its commit still in the network. Both rows are locked.");
    run.crash('T1');

    run.say("T2 meets the lock on Joe. T1's session has not run out, so T1 may only be slow, and T2 backs off.");
    run.begin('T2').call('T2', 'timestamp').call('T2', 'get', 'Joe');
    run.call('T2', 'session-check').call('T2', 'status-check', 'Bob');
    expectEqual("Bob's lock", run.row('Bob').lock, ['7: T1, primary']);

    run.say("By the next try the session has run out. T2 erases the primary lock, which settles T1's fate.");
    run.wake('T2').call('T2', 'get', 'Joe');
    run.expire('session', 'T1').call('T2', 'session-check').call('T2', 'status-check', 'Bob');
    expectEqual("Bob's lock", run.row('Bob').lock, []);

    run.say("T1's commit arrives at last. It needs the primary lock, so it changes nothing.");
    run.deliver('T1', 'commit', 'Bob');
    expectEqual("Bob's write column", run.row('Bob').write, ['6: data @ 5']);

    run.say('T2 erases the secondary lock too, and reads the balances as they were.');
    run.call('T2', 'roll-back', 'Joe').call('T2', 'get', 'Joe').call('T2', 'get', 'Bob');
    expectEqual('what T2 has read', Object.fromEntries(run.reads('T2')), { Joe: 2, Bob: 10 });

    expectEqual('the balances', run.finish().final, { Bob: 10, Joe: 2 });
    return 'No part of the transfer took effect. Committer and cleaner both need the primary lock, so only one can win.';
  },
});
