import type { Page } from '../view';
import { heading } from './heading';
import { runs } from './runs';

const page: Page = JSON.parse(document.getElementById('page')!.textContent);
const main = document.createElement('main');
document.body.append(heading(page), main);
if (page.kind === 'run') runs(main, page);
