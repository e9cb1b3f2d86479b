/**
 * Dynamic partial-order reduction, with source sets and sleep sets (Abdulla, Aronis, Jonsson and Sagonas, 2014).
 *
 * A machine's state is fixed by its inputs in their order, so steps on different machines commute, unless one begins a
 * transaction and the other ends one, which the checkers can tell. Of the runs that differ only in the order of such steps,
 * one is made. Wherever a run shows two steps that do not commute and could have come the other way round, that is tried.
 */

import { Script } from '../search/script';

export interface Footprint {
  /** The places in the world of the nodes that it touches. */
  readonly nodes: readonly number[];
  readonly begins: boolean;
  readonly ends: boolean;
  /** Set for a step that is possible only because no other is. */
  readonly waitsForAll: boolean;
}

/** A state on the path of the current run, and the step that the run takes there. */
export class Branching {
  /** The names of the steps that are to be tried here, the current one included. */
  readonly wanted = new Set<string>();
  name: string | undefined = undefined;
  /** How the current step's choices go. */
  script = new Script();
  footprint: Footprint | undefined = undefined;
  /** A vector clock: for each node, one more than the place on the path of its last step that this step depends on. */
  clock: number[] = [];

  /** A step is `asleep` if every run that starts with it has been covered. */
  constructor(
    readonly offered: readonly string[],
    readonly asleep: Map<string, Footprint>,
  ) {}

  /** What stays asleep after the current step. */
  stillAsleep(): Map<string, Footprint> {
    return new Map([...this.asleep].filter(([, footprint]) => !conflicts(footprint, this.footprint!)));
  }

  /** Turns to the next way in which the step can go, or else to another wanted step. Says whether there is either. */
  advance(): boolean {
    const plan = this.script.nextPlan();
    this.script = new Script(plan);
    if (plan) return true;
    if (this.name !== undefined) this.asleep.set(this.name, this.footprint!);
    this.name = [...this.wanted].find((name) => !this.asleep.has(name));
    this.footprint = undefined;
    return this.name !== undefined;
  }
}

function conflicts(a: Footprint, b: Footprint): boolean {
  const isOrdered = (a.begins && b.ends) || (a.ends && b.begins);
  return a.waitsForAll || b.waitsForAll || isOrdered || a.nodes.some((node) => b.nodes.includes(node));
}

/**
 * For each race of the path's last step, marks a step as wanted that reverses the race. `causes` are the places on the
 * path of the steps without which that one could not have been taken.
 */
export function reverseRaces(path: readonly Branching[], causes: readonly number[]): void {
  const last = path.at(-1)!;
  const clock: number[] = [];
  const follows = (later: readonly number[], at: number): boolean => later[path[at].footprint!.nodes[0]] > at;
  const join = (at: number): void =>
    path[at].clock.forEach((count, node) => {
      clock[node] = Math.max(clock[node] ?? 0, count);
    });
  for (const cause of causes) if (cause >= 0) join(cause);
  for (let at = path.length - 2; at >= 0; at--) {
    const earlier = path[at];
    if (follows(clock, at) || !conflicts(earlier.footprint!, last.footprint!)) continue;
    if (!earlier.footprint!.waitsForAll && !last.footprint!.waitsForAll) {
      last.clock = clock;
      // The steps that could come first in a run that has the last step before the earlier one.
      const free: number[] = [];
      const firsts: string[] = [];
      for (let other = at + 1; other < path.length; other++) {
        if (follows(path[other].clock, at)) continue;
        if (!free.some((each) => follows(path[other].clock, each))) firsts.push(path[other].name!);
        free.push(other);
      }
      const possible = firsts.filter((name) => earlier.offered.includes(name));
      if (!possible.some((name) => earlier.wanted.has(name) || earlier.asleep.has(name)))
        for (const name of possible.length > 0 ? [possible[0]] : earlier.offered) earlier.wanted.add(name);
    }
    join(at);
  }
  for (const node of last.footprint!.nodes) clock[node] = path.length;
  last.clock = clock;
}
