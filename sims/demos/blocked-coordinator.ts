import { percolator } from '../../models/percolator';
import { twoPhaseCommit } from '../../models/two-phase-commit';
import { defineDemo, expectEqual, type Scene, type Script, type Stage } from '../../src/scripting';

const ACCOUNTS = [...'abcdefghi'];
const [PAYER, ...PAYEES] = ACCOUNTS;
const BEFORE = Object.fromEntries(ACCOUNTS.map((account) => [account, 100]));
/** Four rounds of a reader's retry and a participant's inquiry. Each round ends in the state that it began in. */
const STEPS_OF_WAITING = 28;
/** One more such round, which now gets its answer. */
const STEPS_OF_ONE_INQUIRY = 7;

const nineTablets: Omit<Scene, 'model'> = {
  initial: BEFORE,
  transactions: [[`w ${PAYER} = 20`, ...PAYEES.map((payee) => `w ${payee} = 110`)].join(), 's a..i'],
};

const lockedRows = (run: Script): number => ACCOUNTS.filter((account) => run.row(account).lock.length > 0).length;

/** Returns how things stand once every lease has run out. */
function underTwoPhaseCommit(stage: Stage): string[] {
  const run = stage.script({ ...nineTablets, model: twoPhaseCommit, label: 'Classic two-phase commit' });
  run.say('In T1, account a pays $10 to each of eight others. All nine tablets lock their rows and vote yes.');
  run.begin('T1').deliver('T1', 'commit').proceed('coordinator', { before: 'log-decision' });

  run.say('The coordinator crashes, one step short of its commit point.');
  run.crash('coordinator').timeout('T1', 'commit');

  run.say('T2 wants to read every account, and meets the lock on a.');
  run.begin('T2').call('T2', 'get', PAYER);

  run.say(
    'Every lease runs out, to no effect. The tablet can only ask the coordinator, which may have logged a commit.',
  );
  run.idle(STEPS_OF_WAITING);
  const found = [String(lockedRows(run)), run.outcome('T2')];
  expectEqual('the locked rows and T2', found, ['9', 'unfinished']);

  run.say(
    'It stays frozen until that one machine is back. Its log holds no decision, so the tablet of a is told to abort.',
  );
  run.restart('coordinator').idle(STEPS_OF_ONE_INQUIRY);
  expectEqual('the locked rows', lockedRows(run), 8);

  run.say('Each other tablet asks in its turn, and is told the same. Every lock goes, and T2 finishes its read.');
  expectEqual('the balances', run.finish().final, BEFORE);
  return found;
}

function underPercolator(stage: Stage): string[] {
  const run = stage.script({ ...nineTablets, model: percolator, label: 'Percolator' });
  run.say("The same transfer. T1's own client coordinates it, and prewrites all nine rows.");
  run.begin('T1').proceed('T1', { before: 'commit' });

  run.say('That client crashes, one step short of its commit point. It never comes back.');
  run.crash('T1').drop('T1', 'commit');
  expectEqual('the locked rows', lockedRows(run), 9);

  run.say("T2 wants to read every account, and meets T1's lock on a.");
  run.begin('T2').proceed('T2', { before: 'session-check' });

  run.say("T1's lease still holds, and its primary, a, is undecided. So T2 waits.");
  run.proceed('T2');
  expectEqual("T2's outcome", run.outcome('T2'), 'unfinished');

  run.say(
    'The lease runs out. The decision lives in the primary row, not in the dead client, so T2 can make it: abort.',
  );
  run.expire('session', 'T1').wake('T2').call('T2', 'get', PAYER);
  run.call('T2', 'session-check').call('T2', 'status-check', PAYER);

  run.say('T2 erases each of the other locks as it meets them, and finishes its read.');
  run.proceed('T2');
  const found = [String(lockedRows(run)), run.outcome('T2')];
  expectEqual('the locked rows and T2', found, ['0', 'committed']);
  expectEqual('the balances', run.finish().final, BEFORE);
  return found;
}

export const blockedCoordinator = defineDemo({
  name: 'blocked-coordinator',
  summary: 'one nine-tablet transfer and one crash, under classic two-phase commit and under Percolator',
  tell(stage) {
    const rows = [
      ['classic two-phase commit', ...underTwoPhaseCommit(stage)],
      ['Percolator', ...underPercolator(stage)],
    ];
    stage.table({ header: ['coordinator down, leases run out', 'rows locked', 'the reader'], rows });
    return 'Classic two-phase commit stays frozen while its coordinator is down. Percolator recovers once the lease ends.';
  },
});
