/** The two starting points beside the built-in model and a bare echo: `node dist/bench/adapters.js`. Needs python3. */

import { join } from 'node:path';
import { resolveScenario } from '../src/load/resolve';
import type { Model } from '../src/model/model';
import { adapterModel } from '../src/nodes/model';
import { Pipes } from '../src/nodes/program/pipes';
import { Program } from '../src/nodes/program/program';
import { shellWord } from '../src/support/words';
import { runRange } from '../src/sweep/range';
import { median, whole } from './command';
import { cpuSeconds } from './peer';

const ROUNDS = 5;
const TEMPLATES = join(__dirname, '../../templates');
const BARE_ECHO = `
import sys
for line in sys.stdin.buffer:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()`;
/** The least that any program must do. */
const JSON_ECHO = `
import json, sys
for line in sys.stdin.buffer:
    request = json.loads(line)
    response = {"jsonrpc": "2.0", "id": request["id"], "result": request["params"]}
    sys.stdout.buffer.write(json.dumps(response).encode() + b"\\n")
    sys.stdout.buffer.flush()`;
const PROGRAM_SEEDS = 60;

function sweep(model: string | Model, round: number, seeds: number): number {
  const range = { first: round * seeds + 1, last: (round + 1) * seeds };
  const { steps, causes } = runRange(resolveScenario({ model }), range);
  if (Object.keys(causes).length > 0) throw new Error('a starting point failed');
  return steps;
}

function perSecond(seconds: (work: () => void) => number, count: () => number): number {
  let counted = 0;
  const taken = seconds(() => {
    counted = count();
  });
  return counted / taken;
}

/** Two processes take turns, so only wall time counts the work of both. */
function wallSeconds(work: () => void): number {
  const start = performance.now();
  work();
  return (performance.now() - start) / 1000;
}

/** The first turn warms up. */
function compare(name: string, unit: string, own: (round: number) => number, peer: (round: number) => number): void {
  const turn = (round: number) => ({ own: own(round), peer: peer(round) });
  turn(ROUNDS);
  const rates = median(ROUNDS, turn, (each) => each.own / each.peer);
  console.log(
    `${name.padEnd(44)}${whole(rates.own)} ${unit}, ${(rates.own / rates.peer).toFixed(3)} of ${whole(rates.peer)}`,
  );
}

compare(
  'adapter.ts against the built-in Percolator',
  'steps per CPU second',
  (round) => perSecond(cpuSeconds, () => sweep(join(TEMPLATES, 'adapter.ts'), round, 100)),
  (round) => perSecond(cpuSeconds, () => sweep('percolator', round, 1_000)),
);

const program = new Program(`exec python3 ${shellWord(join(TEMPLATES, 'store.py'))}`);
const model = adapterModel(program.manifest, { runtime: () => program, output: '', assumptions: [] });

/** The requests of a sweep, for the echoes. The sweep also warms percolab up. */
function recordedRequests(): string[] {
  const lines: string[] = [];
  const { exchange } = Pipes.prototype;
  Pipes.prototype.exchange = function (line) {
    lines.push(line);
    return exchange.call(this, line);
  };
  sweep(model, ROUNDS + 1, PROGRAM_SEEDS);
  Pipes.prototype.exchange = exchange;
  return lines;
}

const requests = recordedRequests();

function compareWithEcho(name: string, source: string, read: (answer: string) => unknown): void {
  const echo = new Pipes(`exec python3 -c ${shellWord(source)}`);
  compare(
    `store.py against ${name}`,
    'inputs per second',
    (round) =>
      perSecond(wallSeconds, () => {
        const before = program.requests;
        sweep(model, round, PROGRAM_SEEDS);
        return program.requests - before;
      }),
    () =>
      perSecond(wallSeconds, () => {
        for (const line of requests) read(echo.exchange(line) as string);
        return requests.length;
      }),
  );
}

compareWithEcho('a bare echo', BARE_ECHO, String);
compareWithEcho('an echo that parses', JSON_ECHO, JSON.parse);
