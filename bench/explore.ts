/** The explorer beside Spin, and the searches of docs/performance.md: `node dist/bench/explore.js`. */
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { inScratchFolder, measure, measurePercolab, median, type Usage, whole } from './command';

const PARTICIPANTS = 8;
const ROUNDS = 3;
/** The machine of `two-phase-abstract` in Promela, with `N` participants. The file is not part of this project. */
const PROMELA = resolve(process.env.TWO_PHASE_PROMELA ?? '../shared/peers/twophase.pml');

type Search = Usage & { readonly states: number };

function explore(...args: string[]): Search {
  const usage = measurePercolab('explore', '--json', ...args);
  return { ...usage, states: JSON.parse(usage.output).states };
}

function exploreAbstract(): Search {
  return explore('--model', 'two-phase-abstract', '--set', `participants=${PARTICIPANTS}`, '--no-reduce');
}

function show(name: string, { states, wallSeconds, cpuSeconds, megabytes }: Search): void {
  const time = `${wallSeconds.toFixed(1)} s, ${cpuSeconds.toFixed(1)} s of CPU`;
  console.log(`${name.padEnd(46)}${whole(states)} states, ${time}, ${whole(megabytes)} MB`);
}

/** Spin and percolab take turns, so that both meet the same noise. Compiling Spin's verifier is not counted. */
function compareWithSpin(folder: string): void {
  execFileSync('spin', [`-DN=${PARTICIPANTS}`, '-a', PROMELA], { cwd: folder });
  execFileSync('gcc', ['-O2', '-w', '-DSAFETY', '-DNOREDUCE', '-o', 'pan', 'pan.c'], { cwd: folder });
  const turn = (): { spin: Search; ours: Search } => {
    const usage = measure('./pan', ['-m100', '-w22'], folder);
    const states = Number(/([\d.e+]+) states, stored/.exec(usage.output)![1]);
    return { spin: { ...usage, states }, ours: exploreAbstract() };
  };
  const { spin, ours } = median(ROUNDS, turn, (round) => round.ours.cpuSeconds / round.spin.cpuSeconds);
  if (spin.states !== ours.states) throw new Error(`Spin counts ${spin.states} states, and percolab ${ours.states}`);
  show(`Spin, ${PARTICIPANTS} participants`, spin);
  show(`two-phase-abstract, ${PARTICIPANTS} participants`, ours);
  console.log(`${''.padEnd(46)}${(ours.cpuSeconds / spin.cpuSeconds).toFixed(2)} times Spin's CPU time`);
}

function transactions(...texts: string[]): string[] {
  return texts.flatMap((text) => ['--txn', text]);
}

if (existsSync(PROMELA) && !spawnSync('spin', ['-V']).error) {
  inScratchFolder(compareWithSpin);
} else {
  console.log(`No ratio to Spin: it needs spin, gcc and ${PROMELA} (or TWO_PHASE_PROMELA).`);
  show(`two-phase-abstract, ${PARTICIPANTS} participants`, exploreAbstract());
}
const [AB, BA] = ['r a, r b, w a, w b', 'r b, r a, w b, w a'];
const crashAndDrop = [...transactions(AB, BA), '--crashes', '1', '--drops', '1'];
show('2 transactions, a crash and a drop', explore(...crashAndDrop));
show('the same on TiKV', explore('--model', 'tikv', ...crashAndDrop));
show('4 transactions and a crash', explore(...transactions(AB, BA, AB, BA), '--crashes', '1'));
show('all small workloads', explore());
