import { spanner } from '../../../models/spanner';
import { noCommitWait } from '../../../models/spanner/bugs';
import type { Model, Workload } from '../../../src/modelling';
import { defineDemo, everyOrder, expectEqual, overSeeds, type Script, type Stage } from '../../../src/scripting';
import { drawTimeline, type Timeline, timelineOf } from './timeline';

const EPSILON = 4;
const SCENE = { settings: { epsilon: EPSILON }, transactions: ['w a = 1', 'r a'] };

function chooseTimestamp(stage: Stage, model: Model, label: string): Script {
  const run = stage.script({ ...SCENE, model, label });
  run.say(
    "True time is 1000, and any clock may be 4 ms off. The group's shows 1004, so for all it knows the time is 1008. It commits T1 above that, at 1009.",
  );
  return run.skew('group-1', EPSILON).begin('T1').deliver('T1', 'commit');
}

function waitOut(run: Script): void {
  run.say('The group keeps the lock and says nothing until its clock shows 1014, when 1009 has surely passed.');
  run.flow();
  expectEqual('the row', run.row('a').data, ['1009: 1']);
}

/** Gives what T2 reads. */
function readOnSlowClock(run: Script, lag: number): unknown {
  expectEqual("T1's outcome", run.outcome('T1'), 'committed');
  return run.skew('T2', -lag).begin('T2').proceed('T2').reads('T2')[0][1];
}

function withoutTheWait(stage: Stage): Timeline {
  const run = chooseTimestamp(stage, noCommitWait, 'Without commit wait');
  run.say('It tells T1 at once, although 1009 is still in the future.');
  run.flow();
  run.say('Only then does T2 begin. Its clock shows 996, so it reads at 1000, and misses the commit.');
  expectEqual('what T2 reads', readOnSlowClock(run, EPSILON), null);
  return timelineOf(run, run.finish({ breaks: 'strict-serializable' }), EPSILON);
}

function withTheWait(stage: Stage): Timeline {
  const run = chooseTimestamp(stage, spanner, 'With commit wait');
  waitOut(run);
  run.say('T2 begins, on a clock that is as slow as a clock may be. It shows 1006, so T2 reads at 1010, and sees T1.');
  expectEqual('what T2 reads', readOnSlowClock(run, EPSILON), 1);
  return timelineOf(run, run.finish(), EPSILON);
}

function beyondTheBound(stage: Stage): Timeline {
  const run = chooseTimestamp(stage, spanner, 'With commit wait, and a clock beyond the bound');
  waitOut(run);
  run.say("T2's clock is 6 ms slow, and nobody can tell. It shows 1004, so T2 reads at 1008, and misses the commit.");
  expectEqual('what T2 reads', readOnSlowClock(run, EPSILON + 2), null);
  return timelineOf(run, run.finish({ breaks: 'strict-serializable' }), EPSILON);
}

const oneWrite: Workload = { name: 'one-write', summary: '', transaction: ({ key }) => [{ op: 'w', key: key() }] };

function commitLatency(model: Model, epsilon: number): number {
  const settings = { epsilon, clients: 1, transactions: 20 };
  return Math.round(overSeeds({ model, workload: oneWrite, settings }, 3).medianLatencyMs!);
}

export const commitWait = defineDemo({
  name: 'commit-wait',
  summary: 'why Spanner waits before it reveals a commit, and what goes wrong beyond the clock bound',
  tell(stage) {
    stage.say(
      `A clock gives an interval, ${EPSILON} ms either side of what it shows, which should hold true time. T2 reads at the end of its interval, and sees T1 only if that has reached T1's timestamp.`,
    );
    const timelines = {
      'Without commit wait': withoutTheWait(stage),
      'With commit wait': withTheWait(stage),
      'With the wait, beyond the bound': beyondTheBound(stage),
    };
    for (const [title, timeline] of Object.entries(timelines)) stage.figure(drawTimeline(title, timeline));

    const { broken, states } = everyOrder({ ...SCENE, model: spanner });
    expectEqual('what some order breaks within the bound', broken, []);
    stage.say(
      `With the wait, and each clock right or at an end of the bound, no order of steps lets T2 miss an acknowledged T1: ${states.toLocaleString('en-US')} states. The price is a slower commit.`,
    );
    const latencies = [1, 4, 25, 100].map((epsilon) => [
      epsilon,
      commitLatency(noCommitWait, epsilon),
      commitLatency(spanner, epsilon),
    ]);
    stage.table({
      header: ['A clock may be off by', 'median commit, without the wait', 'with the wait'],
      rows: latencies.map((row) => row.map((milliseconds) => `${milliseconds} ms`)),
    });
    for (const [epsilon, without, waiting] of latencies) {
      const excess = waiting - without - 2 * epsilon;
      expectEqual(`the wait being just over twice ${epsilon} ms`, excess >= 0 && excess <= 3, true);
    }
    return 'Spanner waits for just over twice the clock bound, so that whoever begins after a commit gets a higher timestamp. A clock beyond the bound brings the stale read back.';
  },
});
