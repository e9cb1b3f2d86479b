import type { Host } from '../../kernel/server';
import { type AtRisk, type Fate, TEARS } from '../disk/changes';

/**
 * Has the strategy choose what a crash keeps. Changes of names are kept in their order, as a journal keeps them. Each write
 * may go its own way. The first option is always to lose, so that is what a run without choices does.
 */
export function chooseFates(host: Host, groups: readonly AtRisk[]): Record<number, Fate> {
  const fates: Record<number, Fate> = {};
  for (const { path, changes } of groups) {
    const subject = path === undefined ? 'unsynced changes of names' : `unsynced writes to ${path}`;
    const kept = host.choose(`how many ${subject} are kept first`, [...Array(changes.length + 1).keys()]);
    const [first, ...later] = changes.slice(kept);
    if (first === undefined) continue;
    for (const { number } of [first, ...later]) fates[number] = 'lost';
    if (path === undefined) continue;
    if (first.canTear) fates[first.number] = host.choose(`the fate of the next write to ${path}`, ['lost', ...TEARS]);
    if (later.length === 0 || host.choose(`the fate of the later writes to ${path}`, ['lost', 'mixed']) === 'lost')
      continue;
    for (const [at, { number, canTear }] of later.entries()) {
      const options: Fate[] = ['lost', 'kept', ...(canTear ? TEARS : [])];
      fates[number] = host.choose(`the fate of later write ${at + 1} to ${path}`, options);
    }
  }
  return fates;
}
