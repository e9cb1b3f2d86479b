import type { Command } from 'commander';
import { init, type StartingPoint } from '../../api/init';
import { conclude, type OutputOptions, withJsonOption } from '../output';

/** Percolator allows write skew, which the default level for a node does not. */
const NODE_LEVEL = '--level strong-snapshot-isolation';

const NEXT_STEPS: Readonly<Record<StartingPoint, readonly string[]>> = {
  variant: [
    'npx percolab sweep --model ./variant.ts --seeds 200',
    'npx percolab sweep --model ./variant.ts --workload ./workload.ts --seeds 200',
    'npx vitest run',
  ],
  cluster: [
    'npx percolab sweep --model ./cluster.mjs --seeds 100',
    "npx percolab explore --model ./cluster.mjs --txn 'w a' --txn 'r a'",
    'node for-real.mjs',
  ],
  node: [`npx percolab sweep --node ./node.ts ${NODE_LEVEL} --seeds 100`],
  goNode: [
    'GOOS=wasip1 GOARCH=wasm go build -o node.wasm node.go',
    `npx percolab sweep --node ./node.wasm ${NODE_LEVEL} --seeds 100`,
  ],
  adapter: tryingOut('--model ./adapter.ts'),
  program: tryingOut("--program 'python3 store.py'"),
};

const LANGUAGES = new Map<string, StartingPoint>([
  ['ts', 'node'],
  ['typescript', 'node'],
  ['go', 'goNode'],
  ['golang', 'goNode'],
]);
const OTHER_LANGUAGE = /^(c|c\+\+|cpp|rust|rs|js|javascript|python|py|java|ruby|clojure|zig)$/i;

function tryingOut(subject: string): string[] {
  return [`npx percolab sweep ${subject} --seeds 100`, `npx percolab explore ${subject} --txn 'w a' --txn 'r a, w a'`];
}

export function define(command: Command): void {
  withJsonOption(command)
    .argument('[dir]', 'where to write it; files that exist are left as they are (default: .)')
    .option('--cluster', 'write cluster.mjs and its servers, a start for testing whole Node programs')
    .option('--node [language]', 'write node.ts, or with go node.go: a Percolator as a Maelstrom node')
    .option('--adapter', 'write adapter.ts, a start for testing your own TypeScript or JavaScript')
    .option('--program', 'write store.py, a start for testing a program in any language')
    .action(run);
}

interface InitOptions extends Pick<OutputOptions, 'json'>, Partial<Record<'cluster' | 'adapter' | 'program', boolean>> {
  readonly node?: string | true;
}

function run(given: string | undefined, options: InitOptions, command: Command): void {
  const word = options.node === true ? 'ts' : options.node;
  const language = word === undefined ? undefined : LANGUAGES.get(word.trim().toLowerCase());
  // As after the other flags, what follows may be the folder.
  const isFolder = word !== undefined && language === undefined;
  if (isFolder && (given !== undefined || OTHER_LANGUAGE.test(word)))
    command.error(`error: there is no starting point in ${word}; choose ts or go, or write a folder as ./${word}`);
  const dir = isFolder ? word : (given ?? '.');
  const asked: StartingPoint[] = (['cluster', 'adapter', 'program'] as const).filter((point) => options[point]);
  if (word !== undefined) asked.push(language ?? 'node');
  const points = asked.length > 0 ? asked : (['variant'] as const);
  const document = init(dir, points);
  const next = points.flatMap((point) => NEXT_STEPS[point]).map((command) => `  ${command}`);
  const files = [
    ...document.written.map((path) => `wrote ${path}`),
    ...document.kept.map((path) => `kept ${path}, which was already there`),
  ];
  conclude(options, document, [...files, '', dir === '.' ? 'Next:' : `Next, in ${dir}:`, ...next].join('\n'));
}
