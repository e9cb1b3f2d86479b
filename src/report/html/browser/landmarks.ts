import type { Caption, RunView } from '../view';

/** The steps that a reader is led to: those behind a failure, and the ends of a demo's scenes. */

export function starredSteps({ finding }: RunView): number[] {
  return (finding?.causes ?? []).map(({ step }) => step);
}

export function causeAfter(run: RunView, step: number): number | undefined {
  return starredSteps(run).find((each) => each > step);
}

export function causeBefore(run: RunView, step: number): number | undefined {
  return starredSteps(run).findLast((each) => each < step);
}

/** At the last step of a scene, the panels show what the whole scene did, since that is what its caption tells. */
export function sceneEndingAt({ captions }: RunView, step: number): Caption | undefined {
  return captions.findLast(({ last }) => last === step);
}

/** Whether the caption has this key or transaction as a word. */
export function isNamedIn(scene: Caption | undefined, name: string): boolean {
  return scene?.text.split(/(?:'s)?[.,:;!?)"`]*(?:\s[("`]*|$)/).includes(name) === true;
}
