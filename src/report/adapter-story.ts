import type { MessageStep } from '../kernel/steps';
import type { TraceEntry } from '../kernel/trace';
import type { CallWords, Model } from '../model/model';

/** Puts an adapter's steps into the words of its code: its operations, its pauses and its calls to storage. */

export function callWordsOf({ message }: TraceEntry, model: Model): CallWords | undefined {
  return message && model.wordsFor?.(message.request, message.reply);
}

/** A step of the code's own, such as a pause, which the model makes by a message to itself. */
export function describeInClient(step: MessageStep, { text, result, ending, by = step.by }: CallWords): string {
  if (step.do === 'deliver')
    return `${by} ${text}${result ? `, and ${by === step.by ? '' : `${step.by} `}${result}` : ''}`;
  if (step.do !== 'reply') return `${by} is held up while it ${text}`;
  return ending ? `${step.by}'s ${ending}` : `${step.by} goes on`;
}

/** Whether a story can leave the step out, as one that only hands something on. */
export function isMinor(entry: TraceEntry, model: Model): boolean {
  const { step } = entry;
  if (model.wordsFor === undefined) return false;
  // What a machine has chosen shows in the step that follows.
  if (step.do === 'choose' && model.programs && step.name !== 'to read a segment') return true;
  if (step.do === 'tick' || step.do === 'reply') return true;
  if (step.do === 'drop' || step.do === 'duplicate' || entry.notices.some(({ type }) => type === 'remark'))
    return false;
  const words = callWordsOf(entry, model);
  return words?.isMinor === true && words.result === undefined;
}
