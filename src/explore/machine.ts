import type { Violation } from '../check/violation';
import type { Setting, Settings } from '../model/settings';
import { sameItems } from './search/interning';
import { type Limit, type Limits, LimitTracker } from './search/limits';
import { Search, type Space } from './search/search';

/** A plain state machine over vectors of integers. It has no transactions, so it can be explored but not simulated. */
export interface Machine {
  readonly name: string;
  readonly summary: string;
  readonly settings: readonly Setting[];
  build(settings: Settings): MachineRules;
}

export interface MachineRules {
  readonly initial: Int32Array;
  /** Calls `move` with each successor, and the action that leads there. One buffer may serve for all. */
  successors(state: Int32Array, move: (next: Int32Array, action: string) => void): void;
  /** The invariant that a state breaks, if any. */
  check(state: Int32Array): Pick<Violation, 'property' | 'message'> | undefined;
  /** The one state that stands for all that are symmetric to this one. */
  representative?(state: Int32Array): Int32Array;
}

export interface MachineExploration {
  readonly states: number;
  readonly depth: number;
  readonly complete: boolean;
  readonly limit: Limit | undefined;
  readonly failure: (Pick<Violation, 'property' | 'message'> & { readonly actions: readonly string[] }) | undefined;
}

export function exploreMachine(
  rules: MachineRules,
  options: Limits & { readonly reduce?: boolean } = {},
): MachineExploration {
  const fold = (options.reduce !== false && rules.representative) || ((state: Int32Array): Int32Array => state);
  const move = (next: Int32Array): void => search.add(fold(next), false);
  const space: Space = {
    width: rules.initial.length,
    mustFinish: false,
    start: () => move(rules.initial),
    expand(state) {
      if (rules.check(state)) return 'failed';
      rules.successors(state, move);
      return 'open';
    },
  };
  const search = new Search(space, new LimitTracker(options));
  const { states, depth, limit, failure } = search.run();
  return { states, depth, limit, complete: !limit && !failure, failure: failure && retrace(rules, fold, failure.path) };
}

/** Walks the real states whose representatives are the path, so that the actions follow from one another. */
function retrace(
  rules: MachineRules,
  fold: (state: Int32Array) => Int32Array,
  path: readonly Int32Array[],
): MachineExploration['failure'] {
  const actions: string[] = [];
  let state = rules.initial;
  path.slice(1).forEach((target, position) => {
    rules.successors(state, (next, action) => {
      if (actions.length > position || !sameItems(fold(next), target)) return;
      actions.push(action);
      state = next.slice();
    });
  });
  return { ...rules.check(state)!, actions };
}
