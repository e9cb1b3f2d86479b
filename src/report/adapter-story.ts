import type { MessageStep } from '../kernel/steps';
import type { TraceEntry } from '../kernel/trace';
import type { CallWords, Model } from '../model/model';

/** Puts an adapter's steps into the words of its code: its operations, its pauses and its calls to storage. */

export function callWordsOf({ message }: TraceEntry, model: Model): CallWords | undefined {
  return message && model.wordsFor?.(message.request, message.reply);
}

/** Gives nothing for a step that is told as in any other model. */
export function describeAdapterStep(entry: TraceEntry, model: Model): string | undefined {
  const { message } = entry;
  const words = callWordsOf(entry, model);
  if (words === undefined) return undefined;
  const step = entry.step as MessageStep;
  const { text, result, by = step.by } = words;
  if (words.isInClient) {
    if (step.do === 'deliver')
      return `${by} ${text}${result ? `, and ${by === step.by ? '' : `${step.by} `}${result}` : ''}`;
    if (step.do !== 'reply') return `${by} is held up while it ${text}`;
    return words.ending ? `${step.by}'s ${words.ending}` : `${step.by} goes on`;
  }
  if (words.sentences) return words.sentences[step.do];
  const name = `${by}'s ${step.copy ? 'duplicate ' : ''}${text}`;
  return {
    deliver: `${message!.to} handles ${name}${result ? `: ${result}` : ''}`,
    reply: `the answer to ${name} arrives`,
    drop: `${message!.wasHandled ? `the answer to ${name}` : name} is lost`,
    duplicate: `the network duplicates ${name}`,
    timeout: `${name} times out`,
  }[step.do];
}

/** Whether a story can leave the step out, as one that only hands something on. */
export function isMinor(entry: TraceEntry, model: Model): boolean {
  const { step } = entry;
  if (model.wordsFor === undefined) return false;
  // What a machine has chosen shows in the step that follows.
  if (step.do === 'choose' && model.programs && step.name !== 'to read a segment') return true;
  if (step.do === 'tick' || step.do === 'reply') return true;
  const words = callWordsOf(entry, model);
  const hasRemarks = entry.notices.some(({ type }) => type === 'remark');
  return (
    words?.isMinor === true &&
    words.result === undefined &&
    !hasRemarks &&
    step.do !== 'drop' &&
    step.do !== 'duplicate'
  );
}
