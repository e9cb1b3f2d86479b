/**
 * Which catalogued bugs `explore --deepen` finds with no hint: `node dist/bench/deepen.js [BUG…] [-- OPTION…]`. The
 * options replace `--time 60s`. With `--max-states`, a busy machine finds the same bugs as an idle one.
 */
import { catalogue } from '../models';
import { CLI, inScratchFolder, measure, whole } from './command';

const args = process.argv.slice(2);
const at = args.indexOf('--');
const [names, options] = at < 0 ? [args, ['--time', '60s']] : [args.slice(0, at), args.slice(at + 1)];

let [found, tried] = [0, 0];
for (const { name: model, bugs } of catalogue) {
  for (const { name } of bugs.filter((bug) => names.length === 0 || names.includes(bug.name))) {
    const command = [CLI, 'explore', '--deepen', '--json', '--model', model, '--bug', name, ...options];
    const { status, output, cpuSeconds, megabytes } = inScratchFolder((folder) =>
      measure(process.execPath, command, folder, [0, 1, 3]),
    );
    const cost = `${whole(JSON.parse(output).states)} states, ${cpuSeconds.toFixed(1)} s of CPU, ${whole(megabytes)} MB`;
    console.log(`${status === 1 ? 'found ' : 'missed'}  ${model.padEnd(18)}${name.padEnd(42)}${cost}`);
    found += Number(status === 1);
    tried++;
  }
}
console.log(`${found} of ${tried} found`);
