import type { Answers } from './decisions';
import type { Call, Coroutine, Node } from './node';
import type { Deadline } from './server';
import type { World } from './world';

/**
 * Answers "which step next?". The world says what is enabled and what a step does, so a strategy only picks, and settles
 * what a step leaves open. Unless it says otherwise, no lease ends and each choice takes its first option.
 */
export abstract class Strategy implements Answers {
  /** A new strategy takes the world over from any earlier one. */
  constructor(readonly world: World) {
    world.strategy = this;
  }

  /** Has the world take a step, and says whether there was one. */
  abstract step(): boolean;

  /** For a strategy that keeps a queue: the call has entered a state other than `done`. */
  callChanged(_call: Call): void {}

  /** Likewise: the coroutine has begun to wait for `begin` or `wake`. */
  coroutineIdle(_coroutine: Coroutine): void {}

  /** `of` is whose lease it is. */
  leaseIsDue(_lookingNode: Node, _deadline: Deadline, _of: string): boolean {
    return false;
  }

  /** `holder` is missing when it belongs to the world that this one was forked from. */
  sessionIsDue(_lookingNode: Node, _holder: Node | undefined, _microseconds: number): boolean {
    return false;
  }

  /** Which of so many options is taken. If the choice `isRare`, the first is that nothing happens. */
  choice(_name: string, _count: number, _isRare: boolean): number {
    return 0;
  }

  /** A chance to set the clocks, once in a step that reads this node's or has waited for it to show `awaited`. */
  clockIsRead(_node: Node, _awaited: number | undefined): void {}
}
