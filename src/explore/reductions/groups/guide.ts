import type { Space, Successors } from '../../search/search';
import type { StateStore } from '../../search/store';
import { FIRST_SERVER } from '../encoding';

/** Groups find that a failure exists, but not its steps. This narrows the search of single states that then finds those. */
export interface Guide {
  /** The servers' data in each group that led there. */
  readonly servers: StateStore;
  /** Set if the failure is a state that cannot finish. */
  readonly isStuck: ((state: Int32Array) => boolean) | undefined;
}

/** The single states whose servers are as in a group that led to the failure. A stuck state counts as failed there. */
export function along({ servers, isStuck }: Guide, space: Space): Space {
  const narrowed = (successors: Successors): Successors => ({
    add(state, isFault) {
      if (servers.indexOf(state.subarray(FIRST_SERVER)) >= 0) successors.add(state, isFault);
    },
  });
  return {
    width: space.width,
    mustFinish: false,
    start: (successors) => space.start(narrowed(successors)),
    expand: (state, successors) => (isStuck?.(state) ? 'failed' : space.expand(state, narrowed(successors))),
  };
}
