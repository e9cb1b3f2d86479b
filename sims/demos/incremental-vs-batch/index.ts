import { defineDemo, expectEqual, linePlot } from '../../../src/scripting';
import { batchDelay } from './batch';
import * as costs from './costs';
import { BUSY, incrementalFreshness } from './incremental';

/** In percent of the repository per hour. */
const CRAWL_RATES = [1, 10, 20, 30, 40, 50, 60, 80, 100];

function showDelay(milliseconds: number): string {
  const units = [
    ['h', costs.HOUR],
    ['min', 60_000],
    ['s', 1000],
  ] as const;
  const [unit, size] = units.find(([, each]) => milliseconds >= each) ?? ['ms', 1];
  return `${Number((milliseconds / size).toPrecision(2))} ${unit}`;
}

const percent = (share: number): string => `${Math.round(share * 100)}%`;

const microseconds = (milliseconds: number): string => `${Math.round(milliseconds * 1000)} µs`;

export const incrementalVsBatch = defineDemo({
  name: 'incremental-vs-batch',
  summary: 'delay from crawl to index against crawl rate, for observers and for a full rebuild',
  tell(stage) {
    stage.say(
      `${costs.MACHINES} machines hold ${(costs.DOCUMENTS_PER_MACHINE / 1e6).toFixed(1)} million documents each, and every crawled document has to join ${costs.CLUSTERING_KEYS} clusters. Observers do that a document at a time, with the real protocol, on tablets that serve one request at a time. The batch system rebuilds the whole index on the same machines, over and over.`,
    );
    stage.table({
      header: ['Assumed cost', 'Time', 'Basis'],
      rows: [
        ['Reading a row', microseconds(costs.ROW_READ), "one tablet server, in the paper's Figure 8"],
        ['Changing a row', microseconds(costs.ROW_CHANGE), 'a read and a write, from the same figure'],
        ['Crossing the network', microseconds(costs.NETWORK_LATENCY), 'one data centre'],
        ['Streaming a document once', microseconds(costs.STREAMED_DOCUMENT), '10 kB at 100 MB a second'],
        ['Timestamps, advisory locks, observer code', '0', 'not counted'],
      ],
    });

    const results = CRAWL_RATES.map((rate) => ({ rate, batch: batchDelay(rate), ...incrementalFreshness(rate) }));
    const html = linePlot({
      title: 'Median delay from crawl to index',
      x: { label: 'repository crawled per hour', format: (rate) => `${rate}%` },
      y: { label: 'delay', log: true, ticks: [10, 1000, 60_000, costs.HOUR, 24 * costs.HOUR], format: showDelay },
      series: [
        {
          name: 'observers (projected over a day once they fall behind)',
          points: results.map(({ rate, delay }) => [rate, delay]),
        },
        { name: 'full rebuild', points: results.map(({ rate, batch }) => [rate, batch]) },
      ],
    });
    stage.figure({ html, text: 'The page plots the table below.' });
    stage.table({
      header: ['Crawled per hour', 'Observers', 'Busiest tablet', 'Full rebuild'],
      rows: results.map(({ rate, delay, fallsBehind, utilisation, batch }) => [
        `${rate}%`,
        fallsBehind ? `falling behind: ${showDelay(delay)} over a day` : showDelay(delay),
        `${percent(utilisation)} busy`,
        showDelay(batch),
      ]),
    });

    const [slowest] = results;
    expectEqual('observers being over 100 times fresher at the lowest rate', slowest.batch > 100 * slowest.delay, true);
    const busy = results.find(({ utilisation }) => utilisation > BUSY)!;
    const behind = results.findIndex(({ fallsBehind }) => fallsBehind);
    const keepingUp = results[behind - 1];
    expectEqual(
      'the rates at which the rebuild is fresher',
      results.filter(({ batch, delay }) => batch < delay).map(({ rate }) => rate),
      CRAWL_RATES.slice(behind),
    );
    return `At ${slowest.rate}% an hour observers index a document in ${showDelay(slowest.delay)}, and a rebuild in ${showDelay(slowest.batch)}. But each document costs them many random accesses: at ${busy.rate}% an hour a tablet is already ${percent(busy.utilisation)} busy. They still keep up at ${keepingUp.rate}%. From ${results[behind].rate}% on they fall behind, and the rebuild wins.`;
  },
});
