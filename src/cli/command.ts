import './thread';
import { parentPort } from 'node:worker_threads';
import { Command, CommanderError } from 'commander';
import { describeMistake, describeRejection, lastDuties, mistakeIn, watchCommand } from '../api/supervision';
import { ENDED_EARLY, interrupt } from '../support/interruption';
import { EXIT_STATUS } from './news';
import { withoutPasswords, writeError } from './output';
import { post } from './thread';

const COMMANDS: Readonly<Record<string, string>> = {
  list: 'name the models, bugs, workloads, fault profiles and demos',
  run: 'simulate one seed',
  sweep: 'simulate many seeds and shrink what fails',
  explore: 'check every order of steps, within bounds',
  replay: 'run a saved case and show what happens',
  keep: 'store a failure as a regression case',
  regress: 'run saved cases as tests',
  check: 'judge Jepsen histories',
  record: 'run a workload on a real database and judge it',
  demo: 'tell a scripted scenario',
  bugs: 'hunt every planted bug and print the scoreboard',
  mutate: 'make small wrong changes to a model, and list those that a sweep misses',
  compare: 'run several models on the same seeds, side by side',
  init: 'write a small working example into this folder',
  merge: 'combine the results of sharded sweeps',
  worker: 'run seeds handed out through a Redis queue',
};

async function main(argv: readonly string[]): Promise<void> {
  const program = new Command('percolab')
    .description('Simulate and model-check Percolator-style transactions.')
    .version(require('../../../package.json').version)
    .addHelpText('after', '\nExit status: 0 pass, 1 a violation, 2 bad usage or input, 3 inconclusive.')
    .configureOutput({ outputError: (message, write) => write(withoutPasswords(message)) })
    .exitOverride();
  const named = argv[0] === 'help' ? argv[1] : argv[0];
  for (const [name, summary] of Object.entries(COMMANDS)) {
    const command = program.command(name).description(summary);
    // Only the named command is loaded, which keeps start-up short.
    if (name !== named) continue;
    require(`./commands/${name}`).define(command);
    require('./options').refuseSecondValues(command);
  }
  if (named !== undefined && !named.startsWith('-') && !Object.hasOwn(COMMANDS, named)) {
    program.error(`error: unknown command '${named}'; choose from ${Object.keys(COMMANDS).join(', ')}`);
  }
  await program.parseAsync(argv, { from: 'user' });
}

function report(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT_STATUS.pass : EXIT_STATUS.badInput;
    return;
  }
  const mistake = mistakeIn(error);
  if (mistake === undefined) console.error(error);
  else writeError(mistake);
  // A fault of the bench itself proves nothing about the model, so it must not look like a violation.
  process.exitCode = mistake === undefined ? EXIT_STATUS.inconclusive : EXIT_STATUS.badInput;
}

let isEnding = false;

/** For what nobody caught. Node would print a stack and exit with 1, which here means a violation. */
async function endAbruptly(tell: () => void, hasHung = false): Promise<void> {
  if (isEnding) return;
  isEnding = true;
  const hasFailed = process.exitCode === EXIT_STATUS.fail;
  tell();
  const status = hasFailed ? EXIT_STATUS.fail : process.exitCode;
  if (lastDuties.size > 0 && !hasHung) await Promise.allSettled([...lastDuties].map((duty) => duty()));
  post({ status: Number(status), hasHung });
}

function refuse(mistake: string): void {
  writeError(mistake);
  process.exitCode = EXIT_STATUS.badInput;
}

export const execute = (): Promise<void> => main(process.argv.slice(2)).catch(report);

if (require.main === module) {
  parentPort!.on('message', () => {
    post({ hasDuties: lastDuties.size > 0 });
    interrupt();
  });
  parentPort!.unref();
  process.on('unhandledRejection', (reason) => endAbruptly(() => refuse(describeRejection(reason))));
  process.on('uncaughtException', (error) => endAbruptly(() => report(error)));
  process.on('exit', () => {
    const placed = describeMistake(new Error(ENDED_EARLY));
    if (placed) void endAbruptly(() => refuse(placed));
  });
  watchCommand((mistake) => void endAbruptly(() => refuse(mistake), true));
  // What users' code has left to do at once may yet go wrong.
  void execute().then(() => setTimeout(() => isEnding || post({ status: Number(process.exitCode ?? 0) }), 1));
}
