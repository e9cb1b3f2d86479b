import type { Command } from 'commander';
import { type ExploreRequest, explore, MAX_FAULTS_OF_A_KIND, MAX_TICKS } from '../../api/explore';
import { describeSpec, specOf } from '../../api/scenario';
import { showSurvey } from '../../report/survey';
import { closingLine } from '../../report/terminal';
import type { NamedSpec } from '../../run/scenario';
import { tuneEngine } from '../engine';
import { DB_OPTION, duration, ISOLATION_OPTION, jobsOption, wholeNumber, withScenarioOptions } from '../options';
import { conclude, ioOf, type OutputOptions, withOutputOptions, writeJunit } from '../output';
import { keepingTime } from '../time-limit';

export function define(command: Command): void {
  const faultCount = wholeNumber(0, MAX_FAULTS_OF_A_KIND);
  withOutputOptions(withScenarioOptions(command), { searches: true, junit: true })
    .option('--crashes <count>', 'crashes of clients and servers, and failovers, in one run (default: 0)', faultCount)
    .option('--drops <count>', 'calls that time out in one run, lost or just late (default: 0)', faultCount)
    .option('--duplicates <count>', 'requests that arrive twice in one run (default: 0)', faultCount)
    .option(
      '--ticks <count>',
      "how often time may advance in one run, besides a model's waits (default: 1)",
      wholeNumber(0, MAX_TICKS),
    )
    .option('--max-states <count>', 'give up after this many states', wholeNumber(1))
    .option('--time <time>', 'give up after this long, such as 30s', duration)
    .option(
      '--max-memory <MB>',
      "give up at this much memory (default: half the machine's, up to 8192)",
      wholeNumber(1),
    )
    .option('--no-reduce', 'visit every state, and so find a shortest counterexample')
    .option('--vary', "also try other values of the model's settings")
    .option('--deepen', 'raise operations, faults and settings together, cheapest first, until --time ends')
    .addOption(jobsOption('threads that share the small workloads, or the searches of --vary and --deepen'))
    .option(...DB_OPTION)
    .option(...ISOLATION_OPTION)
    .addHelpText(
      'after',
      "\nWithout --txn or --workload, every small workload is explored, classic conflicts first.\n\nExamples:\n  percolab explore --deepen --time 60s\n  percolab explore --txn 'r a, w a, w b' --txn 'r b, w a' --crashes 1\n  percolab explore --db URL --isolation repeatable-read --level serializable --txn 'r a, w b' --txn 'r b, w a'",
    )
    .hook('preAction', tuneEngine)
    .action(({ db, isolation }) => {
      if (db !== undefined) return require('./explore-database').run(command);
      return isolation === undefined ? run(command.opts()) : command.error('error: --isolation needs --db');
    });
}

async function run(options: ExploreRequest & NamedSpec & OutputOptions): Promise<void> {
  const search = await keepingTime(options, () => explore(options, ioOf(options)));
  const { document, sentence } = search;
  const { verdict, failures, report } = document;
  const text = [
    ...accountOf(search),
    ...(report ? [`The search's page is ${report}`, ''] : []),
    closingLine(verdict, sentence),
  ].join('\n');
  const { deepen } = options;
  const counts = (['crashes', 'drops', 'duplicates'] as const).map(
    (kind) => `${kind}=${options[kind] ?? (deepen ? 'raised' : 0)}`,
  );
  const name = [describeSpec(specOf(options)), ...counts, ...(deepen ? ['deepen'] : [])].join(' ');
  writeJunit(options, 'explore', [{ name, verdict, message: failures[0]?.message ?? sentence, details: text }]);
  conclude(options, document, text);
}

function accountOf(search: Awaited<ReturnType<typeof explore>>): readonly string[] {
  if ('actions' in search) return search.actions;
  const { published, scenario, survey, settings, budget, document } = search;
  const workloads = `Workloads: ${document.bounds.workloads}`;
  if (published.length > 0) return [published[0].text(), '', workloads, ''];
  return [workloads, ...showSurvey(scenario, survey, settings, budget), ...document.caveats, ''];
}
