import type { Step } from '../../kernel/steps';
import { h } from '../../report/html/browser/dom';
import type { Child } from '../../report/html/tags';
import type { Offer } from '../offers';

const HEADINGS: Record<Offer['kind'], string> = {
  next: 'Take a step',
  lease: 'End a lease',
  clock: 'Move a clock',
  loss: 'Lose a message',
  crash: 'Crash a node',
  other: 'Other faults',
};

/** Whose step it is. */
export function actorOf(steps: readonly Step[]): string | undefined {
  const step = steps.at(-1);
  return step && 'by' in step ? step.by : undefined;
}

export function offerList(offers: readonly Offer[], take: (offer: Offer) => void): Child {
  const button = (offer: Offer): Child =>
    h('button', { class: offer.kind, 'data-actor': actorOf(offer.steps), click: () => take(offer) }, offer.text);
  // By actor, so that a transaction's button stays where it is while the reader steps through that transaction.
  const sorted = offers.toSorted((a, b) =>
    (actorOf(a.steps) ?? '').localeCompare(actorOf(b.steps) ?? '', 'en', { numeric: true }),
  );
  const groups = Map.groupBy(sorted, ({ kind }) => kind);
  const absences: Partial<typeof HEADINGS> = {
    next: 'Nothing is under way. Finish and check.',
    lease: 'This is offered when a step would look at one.',
  };
  return (Object.keys(HEADINGS) as Offer['kind'][]).map((kind) => {
    const content = groups.get(kind)?.map(button) ?? (absences[kind] && h('p', { class: 'note' }, absences[kind]));
    return content && h('div', { role: 'group', 'aria-label': HEADINGS[kind] }, h('h2', {}, HEADINGS[kind]), content);
  });
}
