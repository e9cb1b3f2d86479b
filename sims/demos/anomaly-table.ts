import { percolator } from '../../models/percolator';
import { twoPhaseCommit } from '../../models/two-phase-commit';
import { defineDemo, type EveryOrder, everyOrder, expectEqual, type Scene } from '../../src/scripting';
import { anomalyTests, seenIn } from './anomalies/tests';
import { unprotected } from './anomalies/unprotected';

interface Column extends Pick<Scene, 'model' | 'settings'> {
  readonly label: string;
  /** What the story expects. The table itself shows only what the explorer finds. */
  readonly allows: readonly string[];
}

const columns: readonly Column[] = [
  { label: 'no transactions', model: unprotected, allows: anomalyTests.map(({ name }) => name) },
  { label: 'percolator', model: percolator, allows: ['write skew'] },
  { label: 'two-phase-commit', model: twoPhaseCommit, allows: [] },
];

function survey({ label, model, settings }: Column): { possible: string[]; states: number } {
  const searches = new Map<string, EveryOrder>();
  const possible: string[] = [];
  for (const { name, transactions, shows } of anomalyTests) {
    const search = searches.get(transactions.join(';')) ?? everyOrder({ model, settings, transactions });
    searches.set(transactions.join(';'), search);
    if (model !== unprotected) expectEqual(`what ${label} breaks in the test of ${name}`, search.broken, []);
    if (search.outcomes.some(({ history }) => shows(seenIn(history)))) possible.push(name);
  }
  return { possible, states: [...searches.values()].reduce((sum, { states }) => sum + states, 0) };
}

export const anomalyTable = defineDemo({
  name: 'anomaly-table',
  summary: 'which isolation anomalies each model prevents, computed by the explorer',
  tell(stage) {
    const surveys = columns.map(survey);
    const states = surveys.reduce((sum, each) => sum + each.states, 0);
    stage.table({
      header: ['', ...columns.map(({ label }) => label)],
      rows: anomalyTests.map(({ name }) => [
        name,
        ...surveys.map(({ possible }) => (possible.includes(name) ? 'POSSIBLE' : 'prevented')),
      ]),
    });
    stage.say(
      `Each cell is a search of every order of steps and expiries for the two transactions below, ${states.toLocaleString('en-US')} ` +
        'states in all. "Prevented" speaks of those two transactions, without crashes or lost messages. Only the reads ' +
        'of committed transactions count. The first column is a control, which shows that every test can fire.',
    );
    stage.table({
      header: ['', 'T1', 'T2', 'possible if'],
      rows: anomalyTests.map(({ name, transactions, sign }) => [name, ...transactions, sign]),
    });
    for (const [index, { label, allows }] of columns.entries()) {
      expectEqual<readonly string[]>(`what ${label} allows`, surveys[index].possible, allows);
    }
    return 'Snapshot isolation prevents all of these but write skew. Two-phase commit, which also locks what it read, prevents that too.';
  },
});
