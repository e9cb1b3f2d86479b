import type { Command } from 'commander';
import { RECORD_DEFAULTS, type RecordOptions, record } from '../../api/record';
import { renderRecording } from '../../report/database';
import { addSetting, DB_OPTION, ISOLATION_OPTION, wholeNumber } from '../options';
import { conclude, ioOf, type OutputOptions, withOutputOptions, writeJunit } from '../output';

export function define(command: Command): void {
  const { workload, clients, transactions, seed } = RECORD_DEFAULTS;
  withOutputOptions(command, { searches: true, junit: true })
    .requiredOption(...DB_OPTION)
    .option(...ISOLATION_OPTION)
    .option('--level <level>', 'what it is judged by (default: what the server promises at that SQL level)')
    .option('--workload <name|file>', 'what clients do', workload)
    .option(
      '--set <key=value>',
      `fix clients (${clients}), transactions (${transactions}), keys, initial, reconnect or innodb_snapshot_isolation; repeatable`,
      addSetting,
    )
    .option('--seed <number>', 'fixes the transactions, but not how they interleave', wholeNumber(0), seed)
    .option('--history <file>', 'where the Jepsen history goes: .edn, .json or .jsonl (default: a new file in --out)')
    .addHelpText('after', '\nExample:\n  percolab record --db postgres://me@localhost/test --isolation repeatable-read')
    .action(run);
}

async function run(options: RecordOptions & OutputOptions): Promise<void> {
  const report = await record(options, ioOf(options));
  const { verdict, workload, isolation, level, anomalies, failures, warnings } = report;
  const text = renderRecording(report);
  const message = [...failures, ...anomalies][0]?.message ?? warnings[0] ?? '';
  const name = `${workload} isolation=${isolation} level=${level}`;
  writeJunit(options, 'record', [{ name, verdict, message, details: text }]);
  conclude(options, report, text);
}
