import { setFlagsFromString } from 'node:v8';

/**
 * For commands that compute for seconds. Their time is spread over hundreds of functions, so the optimiser's costliest
 * habits do not pay, and what is young dies too soon to be worth collecting on several threads. The flags slow the
 * loading of Node's own modules, so other commands do without.
 */
export function tuneEngine(): void {
  setFlagsFromString('--no-turbo-loop-peeling --max-inlined-bytecode-size-cumulative=500 --no-parallel-scavenge');
  // To optimise what has only just become warm would be two fifths of a short sweep. Later engines have no such flag.
  if (process.versions.node.startsWith('20.')) setFlagsFromString('--interrupt-budget=300000');
}
