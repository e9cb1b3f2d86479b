import { percolator } from '../../models/percolator';
import type { Workload } from '../../src/modelling';
import { defineDemo, expectEqual, type Scene, type Script, script } from '../../src/scripting';

/** The example of Fekete, O'Neil and O'Neil, "A Read-Only Transaction Anomaly Under Snapshot Isolation" (2004). */

const OVERDRAFT_FEE = 1;

const operations: Workload['operations'] = {
  *withdraw(store, { key, to: other, value }) {
    const balance = Number(yield* store.read(key));
    const total = balance + Number(yield* store.read(other));
    yield* store.write(key, balance - Number(value) - (total < Number(value) ? OVERDRAFT_FEE : 0));
  },
  *deposit(store, { key, value }) {
    yield* store.write(key, Number(yield* store.read(key)) + Number(value));
  },
};

const withoutStatement: Scene = {
  model: percolator,
  level: 'serializable',
  workload: { operations },
  initial: { checking: 0, savings: 0 },
  transactions: [
    [{ op: 'withdraw', key: 'checking', to: 'savings', value: 10 }],
    [{ op: 'deposit', key: 'savings', value: 20 }],
  ],
};

const withStatement: Scene = {
  ...withoutStatement,
  transactions: [...withoutStatement.transactions, 'r checking, r savings'],
};

function play(run: Script, hasStatement: boolean): Script {
  run.say('T1 withdraws $10 from checking. It sees $0 in both accounts together, so it will add a $1 overdraft fee.');
  run.begin('T1').proceed('T1', { before: 'prewrite' });

  run.say('Meanwhile T2 pays $20 into savings, and commits.');
  run.begin('T2').proceed('T2');

  if (hasStatement) {
    run.say('T3 only prints a statement: $0 and $20. To the customer, the deposit came first and no fee is due.');
    run.begin('T3').proceed('T3');
    expectEqual('the statement', Object.fromEntries(run.reads('T3')), { checking: 0, savings: 20 });
  }

  run.say('T1 commits, fee and all. Nobody else wrote checking, so nothing stops it.');
  return run.proceed('T1');
}

export const readOnlyAnomaly = defineDemo({
  name: 'read-only-anomaly',
  summary: 'a read-only transaction sees a state that no serial order allows',
  tell(stage) {
    const { final, violation } = play(stage.script(withStatement), true).finish({ breaks: 'serializable' });
    expectEqual('the balances', final, { checking: -11, savings: 20 });
    expectEqual('the cycle', violation?.anomaly?.edges.map(({ from }) => from).sort(), [1, 2, 3]);
    expectEqual('its name', violation?.message.match(/\((.*)\)/)?.[1], 'read-only anomaly');

    play(script({ ...withStatement, level: percolator.promise }), true).finish();
    expectEqual('the balances without T3', play(script(withoutStatement), false).finish().final, final);
    stage.say(
      'The same steps pass at snapshot isolation. Without T3 they even pass as serializable, with the same balances: ' +
        'the withdrawal simply came first.',
    );
    return 'The fee says that the withdrawal came first, and the statement says that the deposit did. No serial order gives both.';
  },
});
