import { isFault, type Step } from '../../kernel/steps';
import type { Operation } from '../../workload/workload';
import { actorOf, type Candidate, isSameMessage } from './edits';

const OPERATION_WEIGHTS: Readonly<Record<string, number>> = { r: 2, w: 2, abort: 2, d: 3, l: 3, s: 5, append: 5 };
/** More than the two reads and two writes that a workload's own operation is often rewritten to. */
const OWN_OPERATION_WEIGHT = 9;

function weight({ op, value }: Operation): number {
  return (OPERATION_WEIGHTS[op] ?? OWN_OPERATION_WEIGHT) + (value === undefined ? 0 : 1);
}

/** What "simpler" means, most important first. */
function sizeOf({ setup, steps }: Candidate): number[] {
  const { transactions, settings, model } = setup;
  const unusualSettings = (model.settings ?? []).filter((setting) => settings[setting.name] !== setting.default);
  const repliesAfterOther = (isOwn: (before: Step, reply: Step) => boolean): number =>
    steps.filter((step, index) => index > 0 && step.do === 'reply' && !isOwn(steps[index - 1], step)).length;
  return [
    transactions.length,
    transactions.flatMap(({ operations }) => operations).reduce((sum, operation) => sum + weight(operation), 0),
    steps.filter(isFault).length,
    setup.keys.length,
    unusualSettings.length,
    unusualSettings.filter(({ choices }) => choices === undefined).length,
    steps.length,
    transactions.length - new Set(transactions.map(({ client }) => client)).size,
    setup.initial.size + (setup.workload ? 1 : 0) + Number(settings.tablets),
    repliesAfterOther(isSameMessage),
    repliesAfterOther((before, reply) => actorOf(before) === actorOf(reply)),
  ];
}

export function isSimpler(candidate: Candidate, best: Candidate): boolean {
  const [ours, theirs] = [sizeOf(candidate), sizeOf(best)];
  const differs = ours.findIndex((measure, index) => measure !== theirs[index]);
  return differs >= 0 && ours[differs] < theirs[differs];
}
