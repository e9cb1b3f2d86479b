import type { Command } from 'commander';
import { DEMO_NAMES, demo, everyDemo } from '../../api/demo';
import { renderDemo, renderDemos } from '../../report/demo';
import { PAINT } from '../../report/terminal';
import { addSetting, DB_OPTION, jobsOption } from '../options';
import { conclude, ioOf, withOutputOptions } from '../output';

export function define(command: Command): void {
  withOutputOptions(command)
    .argument(
      '[name|file]',
      `one of ${DEMO_NAMES}; or a file whose default export is a demo; or none, for every page and an index`,
    )
    .addOption(jobsOption('with no name, how many demos run at once'))
    .option(...DB_OPTION)
    .option('--set <key=value>', 'with --db, innodb_snapshot_isolation=on or off', addSetting)
    .action(async (given, options) => {
      if (options.db === undefined && options.set !== undefined) command.error('error: --set needs --db');
      if (given === undefined && options.db === undefined) {
        const set = await everyDemo(options.jobs, ioOf(options));
        return conclude(options, set, renderDemos(set));
      }
      const { document, telling } =
        options.db === undefined
          ? demo(given, ioOf(options))
          : await (await import('../../api/demo-database.js')).demoOnDatabase(given, options, ioOf(options));
      const conclusion =
        document.verdict === 'inconclusive' ? PAINT.inconclusive(telling.conclusion) : telling.conclusion;
      const text = renderDemo({ ...telling, conclusion });
      conclude(options, document, `${text}${document.report ? `\n\nPage: ${document.report}` : ''}`);
    });
}
