import { type MessageStep, messageName } from '../../kernel/steps';
import type { TracedMessage, TraceEntry } from '../../kernel/trace';
import type { RunNotice } from '../../scenario/journal';
import type { Model } from '../../scenario/model';
import type { Mark, StepView } from './view';

/** A step as the diagram draws it, with its lanes still given by name. */
export type Drawn = Omit<StepView, 'from' | 'to'> & { readonly from: string; readonly to: string };

export function drawStep(entry: TraceEntry, model: Model): Drawn {
  const { step, node } = entry;
  const here = (shape: Drawn['shape'], label: string, sentence: string): Drawn => {
    return { shape, from: node, to: node, label, sentence };
  };
  switch (step.do) {
    case 'begin':
      return { ...here('event', 'begins', `${step.by} begins on ${node}.`), actor: step.by };
    case 'wake': {
      const sentence = `${step.by}${step.task ? `'s ${step.task}` : ''} wakes from a wait.`;
      return { ...here('event', `${step.task ?? ''} wakes`.trim(), sentence), actor: step.by };
    }
    case 'expire':
      return here(
        'expiry',
        `${step.of}'s ${step.lease} expires`,
        `${step.of}'s ${step.lease} runs out, as ${node} sees it.`,
      );
    case 'crash':
      return here('crash', `${step.node} crashes`, `${node} crashes${step.node === node ? '' : ` in ${step.node}`}.`);
    case 'restart':
      return here('event', `${node} restarts`, `${node} restarts from its durable state.`);
    case 'disturb':
      return here('fault', step.fault, `${node} suffers a fault: ${step.fault}.`);
    default:
      return { ...drawMessage(step, entry.message!, model), actor: step.by, key: step.key };
  }
}

function drawMessage(step: MessageStep, message: TracedMessage, model: Model): Drawn {
  const { from, to, request, reply, wasHandled } = message;
  const words = model.describe?.(request, reply);
  const detail = words?.request ? ` (${words.request})` : '';
  const answer = words?.reply ?? (typeof reply === 'string' ? reply : JSON.stringify(reply));
  const asked = [step.copy && 'duplicate', step.request, step.key].filter(Boolean).join(' ');
  const name = messageName(step);
  const out = { from, to };
  const back = { from: to, to: from };
  switch (step.do) {
    case 'deliver': {
      const sentence = `${to} handles ${name}${detail}${answer === undefined ? '' : ` and answers: ${answer}`}.`;
      return { shape: 'request', ...out, label: asked + detail, sentence };
    }
    case 'reply':
      return {
        shape: 'reply',
        ...back,
        label: answer ?? 'done',
        sentence: `The answer to ${name} arrives: ${answer ?? 'done'}.`,
      };
    case 'drop':
      return wasHandled
        ? { shape: 'lost', ...back, label: `answer to ${asked} lost`, sentence: `The answer to ${name} is lost.` }
        : { shape: 'lost', ...out, label: `${asked} lost`, sentence: `${name}${detail} is lost on its way to ${to}.` };
    case 'duplicate':
      return { shape: 'duplicate', ...out, label: `${asked} duplicated`, sentence: `The network copies ${name}.` };
    case 'timeout':
      return { shape: 'expiry', from, to: from, label: `${asked} times out`, sentence: `${name} times out.` };
  }
}

export function marksOf({ notices }: TraceEntry): Mark[] {
  return (notices as RunNotice[]).flatMap((notice): Mark[] => {
    if (notice.type === 'commit-point') return [{ kind: 'commit-point', text: `${notice.transaction} commit point` }];
    if (notice.type !== 'outcome') return [];
    const { outcome, transaction } = notice;
    return [{ kind: outcome, text: `${transaction} ${outcome === 'unknown' ? 'outcome unknown' : outcome}` }];
  });
}
