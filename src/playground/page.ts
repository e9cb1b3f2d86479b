import { documentOf } from '../report/html/document';

export const playground = {
  name: 'playground',
  summary: 'you are the scheduler: choose each step of a run, and have it checked',
};

export function playgroundPage(): string {
  const verdict =
    'The real model and checker run in this page. Nothing happens until you choose it: a message, a lost message, a crash or the end of a lease.';
  const title = `${playground.name}: you are the scheduler`;
  return documentOf({ title, verdict, command: 'percolab demo playground' }, 'playground');
}
