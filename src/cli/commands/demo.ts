import type { Command } from 'commander';
import { demos } from '../../../sims/demos';
import { InputError, named } from '../../kernel/input-error';
import { isFileName, loadDefault } from '../../project/load';
import { renderDemo } from '../../report/demo';
import { type Demo, tellDemo } from '../../script/demo';
import { conclude, type OutputOptions, withOutputOptions } from '../output';

export function define(command: Command): void {
  const names = demos.map(({ name }) => name).join(', ');
  withOutputOptions(command)
    .argument('[name|file]', `one of ${names}; or a file whose default export is a demo`)
    .action((name: string | undefined, options: OutputOptions) => {
      if (name === undefined) throw new InputError(`name a demo; choose from ${names}`);
      const telling = tellDemo(isFileName(name) ? loadDefault<Demo>('demo', name) : named('demo', name, demos));
      const verdict = telling.wentAsTold ? 'pass' : 'fail';
      conclude(options, { verdict, demo: telling.name, message: telling.conclusion }, () => renderDemo(telling));
    });
}
