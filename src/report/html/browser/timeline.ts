import { legend, panel, type Tag } from '../tags';
import type { RunView, TransactionView } from '../view';
import type { Cursor } from './cursor';
import { clamp, classes, counted, fill, h } from './dom';

const MOST_TRANSACTIONS = 10;
const MOST_STEPS = 400;
const MOST_ACCESSES = 12;

/** A bar for each transaction, from its first step to its outcome. A long run shows those near the selected step. */
export function timeline(run: RunView, cursor: Cursor): Tag {
  const body = h('div');
  cursor.onMove(() => {
    const { step, last } = cursor;
    const span = Math.min(last, MOST_STEPS) || 1;
    const first = clamp(step - span / 2, 0, last - span);
    const percent = (at: number): number => clamp(((at - first) / span) * 100, 0, 100);
    const distance = ({ begin, end, isInvolved }: TransactionView): number =>
      isInvolved ? -1 : Math.max(0, begin - step, step - end);
    const shown = run.transactions
      .toSorted((a, b) => distance(a) - distance(b))
      .slice(0, MOST_TRANSACTIONS)
      .sort((a, b) => a.begin - b.begin);
    const tick = (at: number, kind: string, sign: string, title: string): HTMLElement | false =>
      at >= first &&
      at <= first + span &&
      cursor.link(at, { class: `tick ${kind}`, style: `left:${percent(at)}%`, title, tabindex: -1 }, sign);

    const line = (transaction: TransactionView): HTMLElement => {
      const { name, begin, end, outcome, commitPoints, timestamps, isInvolved } = transaction;
      const next = transaction.accesses.findLastIndex((access) => access.step <= step);
      const from = clamp(next - MOST_ACCESSES / 2, 0, transaction.accesses.length - MOST_ACCESSES);
      const accesses = transaction.accesses.filter(
        ({ isBad }, index) => isBad || (index >= from && index < from + MOST_ACCESSES),
      );
      const hidden = transaction.accesses.length - accesses.length;
      return h(
        'div',
        { class: classes('transaction', isInvolved && 'involved') },
        cursor.link(begin, { class: 'name' }, name),
        h(
          'div',
          { class: 'rail' },
          h('span', { class: `bar ${outcome}`, style: `left:${percent(begin)}%;right:${100 - percent(end)}%` }),
          h('span', { class: 'now', style: `left:${percent(step)}%` }),
          accesses.map(
            ({ kind, step: at, text, isBad }) =>
              kind === 'read' && tick(at, isBad ? 'bad' : kind, isBad ? '!' : 'r', text),
          ),
          commitPoints.map((at) => tick(at, 'commit-point', '◆', 'commit point')),
        ),
        h(
          'div',
          { class: 'accesses' },
          accesses.map(({ text, step: at, isBad }) =>
            cursor.link(at, { class: classes('access', isBad && 'bad') }, isBad && '! ', text),
          ),
          hidden > 0 && h('small', {}, `and ${counted(hidden)} more`),
          outcome === 'unfinished'
            ? h('span', { class: 'outcome' }, outcome)
            : cursor.link(end, { class: `outcome ${outcome}` }, outcome),
          h('small', {}, timestamps),
        ),
      );
    };
    const total = run.transactions.length;
    fill(
      body,
      shown.map(line),
      shown.length < total &&
        h('p', { class: 'note' }, `The nearest ${shown.length} of ${counted(total)} transactions`),
    );
  });
  return panel(
    'timeline',
    'Transactions',
    body,
    legend([
      ['bar', 'from the first step to the outcome; dashed unless the client was told of a commit'],
      ['r', 'a server answers a read'],
      ['◆', 'the commit point'],
      ['write', 'leads to the step at which the client makes it, which may be long before a server stores it'],
      run.transactions.some(({ isInvolved }) => isInvolved) && [
        h('span', { class: 'suspect' }, h('b', {}, 'name')),
        'named in the failure',
      ],
    ]),
  );
}
