import colors from 'picocolors';
import { grouped, plural } from '../support/words';
import { linesOf } from './terminal';

export interface SweepTotals {
  readonly seeds: number;
  readonly steps: number;
  readonly transactions: number;
  readonly committed: number;
  readonly digest: string;
  readonly faults: Readonly<Record<string, number>>;
  readonly probes: Readonly<Record<string, number>>;
}

export function showTotals({ seeds, steps, transactions, committed, digest, faults, probes }: SweepTotals): string {
  const section = (title: string, rows: readonly string[]) => rows.length > 0 && ['', title, ...rows];
  const counted = ([name, count]: [string, number]): string => `${grouped(count).padStart(12)}  ${name}`;
  const reached = Object.entries(probes).filter(([, count]) => count > 0);
  const unreached = Object.keys(probes).flatMap((name) => (probes[name] === 0 ? `${' '.repeat(14)}${name}` : []));
  return linesOf(
    `${plural(seeds, 'seed')}, ${plural(steps, 'step')}, ${plural(transactions, 'transaction')} (${grouped(committed)} committed); digest ${digest}`,
    section('Faults injected', Object.entries(faults).map(counted)),
    section('Probes reached', reached.map(counted)),
    section(colors.yellow('Probes never reached'), unreached),
  );
}
