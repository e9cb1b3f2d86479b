import { cockroachdb } from '../../models/cockroachdb';
import { megastore } from '../../models/megastore';
import { omid } from '../../models/omid';
import { percolator } from '../../models/percolator';
import { spanner } from '../../models/spanner';
import { tikv } from '../../models/tikv';
import { twoPhaseCommit } from '../../models/two-phase-commit';
import type { RunHistory, Settings } from '../../src/modelling';
import { defineDemo, everyOrder, expectEqual, overSeeds, type Scene, type Stage } from '../../src/scripting';
import { anomalyTests, NOTATION, seenIn } from './anomalies/tests';
import { unprotected } from './anomalies/unprotected';

interface Column extends Pick<Scene, 'model' | 'settings'> {
  readonly label: string;
  /** What the story expects. The table itself shows only what the explorer finds. */
  readonly allows: readonly string[];
  /** Set if a search would take minutes. Seeds stand in for it, and the table says so. */
  readonly isSampled?: boolean;
}

const SEEDS = 100;

const models: readonly Column[] = [
  { label: 'no transactions', model: unprotected, allows: anomalyTests.map(({ name }) => name) },
  { label: 'percolator', model: percolator, allows: ['write skew'] },
  { label: 'two-phase-commit', model: twoPhaseCommit, allows: [] },
];

/** Clocks that are exact keep these searches small. */
const neighbours: readonly Column[] = [
  { label: 'omid', model: omid, allows: ['write skew'], settings: { conflictMapSize: 2 } },
  { label: 'spanner', model: spanner, allows: [], settings: { epsilon: 0 } },
  { label: 'cockroachdb', model: cockroachdb, allows: [], settings: { clockBound: 0, uncertainty: 'values' } },
  { label: 'megastore', model: megastore, allows: [], settings: { sites: 3 }, isSampled: true },
];

function tikvIn(mode: string, allows: readonly string[], settings: Settings = {}): Column {
  return { label: mode, model: tikv, settings: { mode, ...settings }, allows };
}

const tikvModes: readonly Column[] = [
  tikvIn('optimistic', ['write skew']),
  tikvIn('pessimistic', ['lost update', 'write skew']),
  tikvIn('pipelined', ['lost update', 'write skew']),
  tikvIn('async-commit', ['write skew']),
  // Over two regions it would commit asynchronously instead.
  tikvIn('one-phase', ['write skew'], { tablets: 1 }),
];

interface Runs {
  readonly histories: readonly RunHistory[];
  readonly states: number;
}

function runsOf({ label, model, settings, isSampled }: Column, transactions: readonly string[]): Runs {
  const scene = { model, settings: { ...settings, initial: 'absent' }, transactions };
  if (isSampled) return { histories: overSeeds(scene, SEEDS).histories, states: 0 };
  const { outcomes, broken, states } = everyOrder(scene, { expiries: false, ticks: 0 });
  if (model !== unprotected) expectEqual(`what ${label} breaks with ${transactions.join(' and ')}`, broken, []);
  return { histories: outcomes.map(({ history }) => history), states };
}

function survey(column: Column): { possible: string[]; states: number } {
  const done = new Map<string, Runs>();
  const possible: string[] = [];
  for (const { name, transactions, shows } of anomalyTests) {
    const runs = done.get(transactions.join(';')) ?? runsOf(column, transactions);
    done.set(transactions.join(';'), runs);
    if (runs.histories.some((history) => shows(seenIn(history)))) possible.push(name);
  }
  return { possible, states: [...done.values()].reduce((sum, { states }) => sum + states, 0) };
}

/** Adds the table, and returns how many states it took. */
function tabulate(stage: Stage, title: string, columns: readonly Column[]): number {
  const surveys = columns.map(survey);
  stage.table({
    header: [title, ...columns.map(({ label }) => label)],
    rows: anomalyTests.map(({ name }) => [
      name,
      ...surveys.map(({ possible }, index) => {
        if (possible.includes(name)) return 'POSSIBLE';
        return columns[index].isSampled ? 'not seen' : 'prevented';
      }),
    ]),
  });
  for (const [index, { label, allows }] of columns.entries()) {
    expectEqual<readonly string[]>(`what ${label} allows`, surveys[index].possible, allows);
  }
  return surveys.reduce((sum, { states }) => sum + states, 0);
}

export const anomalyTable = defineDemo({
  name: 'anomaly-table',
  summary: 'which isolation anomalies each model prevents, computed by the explorer',
  tell(stage) {
    const states =
      tabulate(stage, 'By model', models) +
      tabulate(stage, "Percolator's neighbours", neighbours) +
      tabulate(stage, 'TiKV, by mode', tikvModes);
    stage.say(
      'A pessimistic transaction locks a key when it writes it, at a fresh timestamp, so a plain read before that write ' +
        'can be out of date. A read that locks the key, written "l a", loses no update.',
    );
    stage.say(
      `Each cell but Megastore's is a search of every order of steps of the two transactions below, ${states.toLocaleString('en-US')} ` +
        'states in all. "Prevented" speaks of those two, without faults or expiries, and only the reads of committed ' +
        'transactions count. "No transactions" is a control, which shows that every test can fire.',
    );
    stage.say(
      'Spanner and CockroachDB (with uncertainty=values) have exact clocks here; the demo causal-reverse shows what tells them apart. Two writers in ' +
        `Megastore's Paxos have too many orders for a demo, so "not seen" speaks only of ${SEEDS} simulated runs of each test.`,
    );
    stage.say(NOTATION);
    stage.table({
      header: ['The tests', 'T1', 'T2', 'possible if'],
      rows: anomalyTests.map(({ name, transactions, sign }) => [name, ...transactions, sign]),
    });
    return 'Snapshot isolation prevents all of these but write skew. The serializable models, which lock or check what they read, do not show that either. Pessimistic TiKV, pipelined or not, also allows a lost update.';
  },
});
