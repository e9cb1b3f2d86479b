import type { Operation, Settings, Workload } from '../../../src/modelling';
import { defineDemo, expectEqual, linePlot, type OverSeeds, overSeeds, type Stage } from '../../../src/scripting';
import { CLOCK_BOUND, type Contender, contenders } from './contenders';
import { worstFate } from './deaths';

const SEEDS = 6;
const SIZE = { keys: 6, tablets: 3, transactions: 32, initial: 'present' };
const CLIENT_COUNTS = [1, 3, 8];
const LOOSE_CLOCK_BOUND = 100;

const REVERSAL = 'real-time order lost';

function nameOf({ anomaly, property }: OverSeeds['violations'][number]): string {
  if (anomaly?.type === 'G2-item') return anomaly.edges.length === 2 ? 'write skew' : 'a longer cycle';
  return anomaly?.type.endsWith('-realtime') ? REVERSAL : (anomaly?.type ?? property);
}

const listed = (names: readonly string[]): string => new Intl.ListFormat('en-GB').format(names);

const mixed: Workload = {
  name: 'mixed',
  summary: 'reads of every key, lone writes, and reads of a pair of keys that write one or both',
  transaction({ random, key, keys }) {
    const one = key();
    const other = keys[keys.length - 1 - keys.indexOf(one)];
    const on = (op: string, ...some: string[]): Operation[] => some.map((each) => ({ op, key: each }));
    const writesOne = [...on('r', one, other), ...on('w', one)];
    return random.pick([on('r', ...keys), on('w', one), writesOne, writesOne, [...writesOne, ...on('w', other)]]);
  },
};

interface Standing {
  readonly name: string;
  readonly promise: string;
  /** For each of `CLIENT_COUNTS`. */
  readonly results: readonly OverSeeds[];
}

function standingOf({ model, settings }: Contender, name: string, more?: Settings): Standing {
  const scene = { model, workload: mixed, level: 'strict-serializable' } as const;
  const withClients = (clients: number): OverSeeds =>
    overSeeds({ ...scene, settings: { ...SIZE, ...settings, ...more, clients } }, SEEDS);
  return { name, promise: model.promise, results: CLIENT_COUNTS.map(withClients) };
}

function anomaliesOf({ results }: Standing): string {
  const found = results.flatMap(({ violations }) => violations).map(nameOf);
  const counted = [...new Set(found)]
    .sort()
    .map((name) => `${name} in ${found.filter((each) => each === name).length}`);
  return counted.join(', ') || 'none';
}

function againstContention(
  stage: Stage,
  standings: readonly Standing[],
  title: string,
  figureOf: (result: OverSeeds) => number,
  format: (figure: number) => string,
): void {
  const html = linePlot({
    title,
    x: { label: 'clients', ticks: CLIENT_COUNTS },
    y: { label: title.toLowerCase(), format },
    series: standings.slice(0, contenders.length).map(({ name, results }) => ({
      name,
      points: results.map((result, index) => [CLIENT_COUNTS[index], figureOf(result)]),
    })),
  });
  stage.figure({ html, text: `The page plots the first ${contenders.length} rows of the table below.` });
  stage.table({
    header: [title, ...CLIENT_COUNTS.map((clients) => `${clients} ${clients === 1 ? 'client' : 'clients'}`)],
    rows: standings.map(({ name, results }) => [name, ...results.map((result) => format(figureOf(result)))]),
  });
}

function onTheSameSeeds(stage: Stage): Standing[] {
  const standings = [
    ...contenders.map((each) => standingOf(each, each.model.name)),
    ...contenders.flatMap((each) =>
      each.clockBound
        ? standingOf(each, `${each.model.name}, ${LOOSE_CLOCK_BOUND} ms clocks`, {
            [each.clockBound]: LOOSE_CLOCK_BOUND,
          })
        : [],
    ),
  ];
  stage.say(
    `Every model meets the same ${SEEDS * CLIENT_COUNTS.length} runs, without faults: ${SIZE.transactions} transactions on ${SIZE.keys} keys, shared among ${new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(CLIENT_COUNTS.map(String))} clients. They are ${mixed.summary}. A message takes 1 to 10 ms, and a clock may be ${CLOCK_BOUND} ms off unless a row says ${LOOSE_CLOCK_BOUND}. TiKV commits asynchronously, CockroachDB orders readers too (uncertainty=reads-too), and Megastore has all keys in one entity group. Only Megastore's messages include replication.`,
  );
  stage.table({
    header: ['Model', 'promises', 'runs that are not strictly serializable'],
    rows: standings.map((standing) => [standing.name, standing.promise, anomaliesOf(standing)]),
  });
  const reversed = standings.filter((each) => anomaliesOf(each).includes(REVERSAL)).map(({ name }) => name);
  expectEqual('the rows that lose real-time order', reversed, [`cockroachdb, ${LOOSE_CLOCK_BOUND} ms clocks`]);
  stage.say(
    `So few runs can miss what is rare: CockroachDB may lose real-time order, as in the demo causal-reverse, but here does so only with ${LOOSE_CLOCK_BOUND} ms clocks. Next, what a lone client pays for each transaction. A round trip counts where the client itself waits for it.`,
  );
  stage.table({
    header: ['Model', 'round trips to commit', 'from the start', 'messages'],
    rows: standings.slice(0, contenders.length).map((standing) => {
      const [{ roundTripsPerCommit, roundTripsPerTransaction, messagesPerCommit }] = standing.results;
      const costs = [roundTripsPerCommit, roundTripsPerTransaction, messagesPerCommit];
      return [standing.name, ...costs.map((cost) => cost!.toFixed(1))];
    }),
  });
  const milliseconds = (figure: number): string => `${figure.toFixed(0)} ms`;
  const percent = (share: number): string => `${(100 * share).toFixed(0)}%`;
  againstContention(stage, standings, 'Median commit latency', (result) => result.medianLatencyMs!, milliseconds);
  againstContention(stage, standings, 'Aborts', (result) => result.abortRate!, percent);
  return standings;
}

/** Gives the models in which a dead client never holds up a reader. */
function afterDeaths(stage: Stage): string[] {
  const fatesOf = (contender: Contender, victim: string): string[] =>
    ['r b', 'w b'].map((newcomer) => worstFate(contender, victim, newcomer));
  const afterClient = contenders.map((each) => [each.model.name, ...fatesOf(each, 'T1')]);
  stage.say(
    'Next, a transaction reads b and writes a and b. A node dies after each of its steps in turn, and stays down. This is the worst that then befalls another transaction on b. A model whose client coordinates its own commit has no row under "The coordinator dies".',
  );
  stage.table({ header: ['The client dies', 'a reader', 'a writer'], rows: afterClient });
  stage.table({
    header: ['The coordinator dies', 'a reader', 'a writer'],
    rows: contenders.flatMap((each) =>
      each.coordinator ? [[`${each.model.name}: ${each.coordinator}`, ...fatesOf(each, each.coordinator)]] : [],
    ),
  });
  stage.say("Omid's oracle has a standby and Spanner's groups are replicated, so for them a restart is a failover.");
  expectEqual('anyone waiting for a dead client for ever', afterClient.flat().includes('waits for the restart'), false);
  return afterClient.flatMap(([name, reader]) => (reader === 'goes on' ? name : []));
}

export const protocols = defineDemo({
  name: 'protocols',
  summary: 'every model on the same seeds: anomalies, round trips, latency, aborts, and who waits when a node dies',
  tell(stage) {
    const standings = onTheSameSeeds(stage).slice(0, contenders.length);
    const skewed = standings.filter((each) => anomaliesOf(each).includes('write skew')).map(({ name }) => name);
    expectEqual('the models with write skew', skewed, ['percolator', 'tikv', 'omid']);
    const abortRate = ({ results }: Standing): number => results.at(-1)!.abortRate!;
    const byAborts = standings.toSorted((a, b) => abortRate(a) - abortRate(b));
    const unhindered = afterDeaths(stage);
    return `Write skew shows in ${listed(skewed)}. With ${CLIENT_COUNTS.at(-1)} clients and ${CLOCK_BOUND} ms clocks, ${byAborts[0].name} aborts least and ${byAborts.at(-1)!.name} most. A dead client holds up no reader in ${listed(unhindered)}.`;
  },
});
