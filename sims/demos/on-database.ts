import { percolator } from '../../models/percolator';
import type { RunHistory } from '../../src/modelling';
import { everyOrder, type Figure, type Scene, type Stage } from '../../src/scripting';
import { anomalyTests, NOTATION, seenIn } from './anomalies/tests';
import { lockingBoth, OFF_CALL, unfixed } from './write-skew';

/** The demos that `--db` can put on a real database. */

/** Transactions that may show an anomaly. A database runs those of the scene in place of its model. */
export interface Experiment {
  readonly anomaly: string;
  readonly scene: Scene;
  /** The history ends with the audit. */
  shows(history: RunHistory): boolean;
}

/** What came of an experiment at one of a database's isolation levels. */
export interface Observation {
  readonly isolation: string;
  readonly anomaly: string;
  readonly occurred: boolean;
  /** The orders of statements that were tried. */
  readonly orders: number;
  /** Whether in any of them a statement waited for a lock, there was a deadlock, or the server aborted for another cause. */
  readonly waited: boolean;
  readonly deadlocked: boolean;
  readonly aborted: boolean;
  /** The order that showed it or, failing that, the first in which a statement waited. */
  readonly sql?: Figure;
}

/** A demo whose story is told once a real database has run its experiments. */
interface DatabaseDemo {
  readonly name: string;
  readonly experiments: readonly Experiment[];
  /** Observations come level by level, weakest first. Returns the moral. */
  tell(stage: Stage, found: { readonly product: string; readonly observations: readonly Observation[] }): string;
}

function onModel({ scene, shows }: Experiment): boolean {
  return everyOrder(scene, { expiries: false }).outcomes.some(({ history }) => shows(history));
}

function isolationsOf(observations: readonly Observation[]): string[] {
  return [...new Set(observations.map(({ isolation }) => isolation))];
}

function listed(items: readonly string[]): string {
  return new Intl.ListFormat('en-GB').format(items);
}

function nobodyOnCall({ transactions }: RunHistory): boolean {
  return transactions.at(-1)!.accesses.every(({ value }) => value === OFF_CALL);
}

const plainReads: Experiment = { anomaly: 'write-skew', scene: unfixed, shows: nobodyOnCall };
const lockingReads: Experiment = { anomaly: 'write-skew-despite-for-update', scene: lockingBoth, shows: nobodyOnCall };

function howItWent({ occurred, waited, deadlocked, aborted }: Observation): string {
  if (occurred) return 'BOTH LEFT';
  const means = [...(waited ? ['waits'] : []), ...(deadlocked ? ['deadlocks'] : []), ...(aborted ? ['aborts'] : [])];
  return `one stayed${means.length > 0 ? ` (${means.join(', ')})` : ''}`;
}

const writeSkew: DatabaseDemo = {
  name: 'write-skew',
  experiments: [plainReads, lockingReads],
  tell(stage, { product, observations }) {
    const of = ({ anomaly }: Experiment): Observation[] => observations.filter((each) => each.anomaly === anomaly);
    const [plain, locking] = [of(plainReads), of(lockingReads)];
    stage.say(
      'The rule: one doctor must stay on call. Alice and Bob each read both rows, and go off call if both are on call. ' +
        'Their statements are tried in every order, to see whether one leaves nobody on call.',
    );
    stage.table({
      header: ['', 'with SELECT', 'with SELECT ... FOR UPDATE'],
      rows: [
        ['Percolator', onModel(plainReads) ? 'BOTH LEFT' : 'one stayed', 'has no locking reads'],
        ...plain.map((each, index) => [`${product}, ${each.isolation}`, howItWent(each), howItWent(locking[index])]),
      ],
    });
    stage.say('In brackets is how the server kept the rule: a statement waits for a lock, or it aborts a transaction.');
    const skewed = plain.filter(({ occurred }) => occurred);
    if (skewed.length === 0) return `${product} showed no write skew at any level.`;
    const strongest = skewed.at(-1)!;
    stage.say(`This is what happened at ${strongest.isolation}. Paste it into two terminals to see it again.`);
    stage.figure(strongest.sql!);
    const fixed = locking[plain.indexOf(strongest)];
    if (fixed.sql && !fixed.occurred) {
      stage.say('The fix, at the same level: each locks both rows as it reads them, so the second has to wait.');
      stage.figure(fixed.sql);
    }
    const despite = isolationsOf(locking.filter(({ occurred }) => occurred));
    const fix = despite.length === 0 ? 'stopped it at every level' : `did not stop it at ${listed(despite)}`;
    return `${product} showed write skew at ${listed(isolationsOf(skewed))}. Reading both rows with SELECT ... FOR UPDATE ${fix}.`;
  },
};

const experiments = anomalyTests.map(
  ({ name, transactions, shows }): Experiment => ({
    anomaly: name.replaceAll(' ', '-'),
    scene: { model: percolator, transactions },
    shows: (history) => shows(seenIn(history)),
  }),
);

const anomalyTable: DatabaseDemo = {
  name: 'anomaly-table',
  experiments,
  tell(stage, { product, observations }) {
    const isolations = isolationsOf(observations);
    stage.table({
      header: ['', 'Percolator', ...isolations],
      rows: experiments.map((experiment, index) => [
        anomalyTests[index].name,
        onModel(experiment) ? 'POSSIBLE' : 'prevented',
        ...observations
          .filter(({ anomaly }) => anomaly === experiment.anomaly)
          .map(({ occurred }) => (occurred ? 'OCCURRED' : 'not seen')),
      ]),
    });
    const orders = observations.reduce((sum, each) => sum + each.orders, 0);
    stage.say(
      "For each of the server's cells, the statements of the two transactions below ran on an empty table in every " +
        `order: ${orders.toLocaleString('en-US')} orders in all. Only the reads of ` +
        "committed transactions count. Percolator's column comes from a search of the model.",
    );
    stage.say(NOTATION);
    stage.table({
      header: ['The tests', 'T1', 'T2', 'occurred if'],
      rows: anomalyTests.map(({ name, transactions, sign }) => [name, ...transactions, sign]),
    });
    const clean = isolations.filter((level) => !observations.some((each) => each.isolation === level && each.occurred));
    return clean.length > 0
      ? `${product} showed none of these anomalies at ${listed(clean)}.`
      : `${product} showed some anomaly at each of its levels.`;
  },
};

export const databaseDemos: readonly DatabaseDemo[] = [writeSkew, anomalyTable];
