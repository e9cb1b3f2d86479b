import { documentOf } from '../report/html/document';
import type { Links } from '../report/html/view';

export const playground = {
  name: 'playground',
  summary: 'you are the scheduler: choose each step of a run, and have it checked',
  html(links: Links | undefined): string {
    const title = 'playground: you are the scheduler';
    const verdict = 'The real model and checker run in this page. Nothing happens until you choose it.';
    return documentOf({ title, verdict, command: 'percolab demo playground', links }, 'playground');
  },
};
