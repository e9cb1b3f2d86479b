import { capitalised, type Loop } from '../../check/violation';
import { BACKGROUND_WORK } from '../../model/model';
import { isMinor } from '../adapter-story';
import { describeMessage, describeRequest } from '../story';
import type { RunIndex } from './run-index';
import type { Selection } from './selection';
import { addSources } from './sources';
import { workBack } from './work-back';

const MOST_WAITS = 3;

interface Wait {
  readonly waiter: string;
  /** The waiter's requests in one round of the loop. */
  readonly requests: readonly number[];
  /** The request that meets the obstacle, and what is in the way. */
  readonly blocked: number;
  readonly holder?: { readonly name: string; readonly key?: string; readonly since?: number };
}

/** Says who waits for what, who holds it and why it is never released, and selects the steps that show it. */
export function explainWaits(index: RunIndex, loop: Loop, selection: Selection): { waits: string[]; step: number } {
  const requests = requestsIn(index, loop);
  if (requests.length === 0) {
    selection.add(loop.first, 'violation');
    return {
      waits: [`${index.ownerOf(loop.first)} goes round and round without reaching any server.`],
      step: loop.first,
    };
  }
  const waiters = [...new Set(requests.map((step) => index.ownerOf(step)))];
  const rank = ({ holder, waiter }: Wait): number => (holder ? 0 : 2) + (index.isTransaction(waiter) ? 0 : 1);
  const waits = waiters.map((waiter) => waitOf(index, waiter, requests, loop)).sort((a, b) => rank(a) - rank(b));
  const told = waits.slice(0, MOST_WAITS);
  const sentences = told.map((wait) => describeWait(index, wait));
  const holders = [...new Set(told.flatMap(({ holder }) => holder?.name ?? []))];
  for (const name of holders) sentences.push(whyNeverReleased(index, name, waiters, selection));
  const others = waits.slice(MOST_WAITS).map(({ waiter }) => waiter);
  if (others.length > 0) sentences.push(`Also in the loop: ${others.join(', ')}.`);

  const keys = [...new Set(told.flatMap((wait) => wait.requests.flatMap((step) => index.keysAt(step))))];
  const heldKeys = told.flatMap(({ holder }) => holder?.key ?? []);
  for (const { waiter, requests, holder } of told) {
    selection.add(holder?.since, 'violation', `This is what ${nameInWords(waiter)} waits for.`);
    for (const step of requests) {
      const { request, reply } = index.entry(step).message!;
      selection.addFirst([request.type, request.key, reply], step, waiter === told[0].waiter ? 'violation' : 'context');
    }
  }
  for (const step of told[0].requests) addSources(index, step, 'context', selection);
  const atStake = [...new Set([...heldKeys, ...keys.slice(0, 3)])];
  workBack(index, { transactions: holders, keys: atStake, until: loop.first }, selection);
  return { waits: sentences, step: told[0].blocked };
}

/**
 * The requests of one round. A round counts all of an instance's timers as one step, so a client whose timer it
 * leaves out gets a later step. Background work waits for nothing, and is told only if nothing else goes on.
 */
function requestsIn(index: RunIndex, loop: Loop): number[] {
  const all = index.steps(
    (entry, at) => entry.step.do === 'deliver' && at >= loop.first && !isMinor(entry, index.model),
  );
  const seen = new Set<string>();
  const clients = all.filter((step) => {
    const by = index.wordsAt(step)?.by;
    if (by === BACKGROUND_WORK) return false;
    const isLeftOut = by !== undefined && !seen.has(index.ownerOf(step));
    seen.add(index.ownerOf(step));
    return step <= loop.last || isLeftOut;
  });
  return clients.length > 0 ? clients : all.filter((step) => step <= loop.last);
}

/** The holder is a transaction that an answer names, and that has a cell in a row which the request took. */
function waitOf(index: RunIndex, waiter: string, allRequests: readonly number[], loop: Loop): Wait {
  const requests = allRequests.filter((step) => index.ownerOf(step) === waiter);
  const isOther = (name: string): boolean => name !== waiter && index.isTransaction(name);
  let named: Wait | undefined;
  for (const blocked of requests) {
    const names = stringsIn(answerTo(index, blocked, loop)).filter(isOther);
    for (const key of index.keysAt(blocked)) {
      const cell = index.cells
        .heldAt(key, blocked)
        .findLast((each) => !each.removedAt && names.includes(index.authorOf(each)));
      if (cell) return { waiter, requests, blocked, holder: { name: index.authorOf(cell), key, since: cell.addedAt } };
    }
    if (names.length > 0) named ??= { waiter, requests, blocked, holder: { name: names[0] } };
  }
  const lastOnRow = requests.findLast((step) => index.keysAt(step).length > 0);
  return named ?? { waiter, requests, blocked: lastOnRow ?? requests[0] };
}

/** A server may leave a request waiting, and answer it at a later step or not at all. */
function answerTo(index: RunIndex, delivery: number, loop: Loop): unknown {
  for (let step = delivery; step <= Math.min(index.entries.length, 2 * loop.last - loop.first); step++) {
    if (index.deliveryOf(step) === delivery) return index.entry(step).message!.reply;
  }
  return index.entry(delivery).message!.reply;
}

function stringsIn(data: unknown): string[] {
  if (typeof data === 'string') return [data];
  return typeof data === 'object' && data !== null ? Object.values(data).flatMap(stringsIn) : [];
}

function nameInWords(actor: string): string {
  return actor === 'audit' ? 'the audit' : actor === 'newcomer' ? 'a fresh client (newcomer)' : actor;
}

function describeWait(index: RunIndex, { waiter, requests, blocked, holder }: Wait): string {
  const exchange = (step: number): string => {
    const words = index.wordsAt(step);
    if (words?.isInClient) return `code ${words.text}`;
    if (words) return `${words.label} ${words.result === undefined ? 'arrives' : `gets ${words.result}`}`;
    const message = index.entry(step).message!;
    const { reply } = describeMessage(message, index.model);
    return `${describeRequest(message)} ${reply ? `gets "${reply}"` : 'is left waiting'}`;
  };
  const who = /^[a-z]+ /.test(nameInWords(waiter)) ? capitalised(nameInWords(waiter)) : waiter;
  // Any request may be the one that blocks, so only timestamps and the code's own pauses are left out.
  const others = requests.filter((step) => !index.issuesTimestamps(step) && !index.wordsAt(step)?.isInClient);
  const round = [...new Set([blocked, ...others].map(exchange))].join('; its ');
  const { isInClient, by } = index.wordsAt(blocked) ?? {};
  if (by === BACKGROUND_WORK) {
    // Background work runs under the name of whichever client happened to start it. The audit and the newcomer run alone.
    const idle = ['audit', 'newcomer'].includes(waiter) ? `${who} takes no step` : 'No transaction takes a step';
    return `${idle}, and only ${by} goes on. In every round its ${round}.`;
  }
  const obstacle = isInClient ? 'its own loop' : index.entry(blocked).node;
  if (!holder) return `${who} never gets past ${obstacle}. In every round its ${round}.`;
  const what = holder.key ? `${holder.key}, which ${holder.name} has held since step ${holder.since}` : holder.name;
  return `${who} waits for ${what}. In every round its ${round}.`;
}

function whyNeverReleased(index: RunIndex, holder: string, waiters: readonly string[], selection: Selection): string {
  const { crash, end } = index.milestones(holder);
  if (waiters.includes(holder)) return `${holder} never releases it, because it is in the loop too.`;
  selection.add(crash ?? end, 'violation');
  const outcome = end && index.entry(end).notices.find((notice) => notice.type === 'outcome');
  let reason = 'it takes no more steps';
  if (crash) reason = `its client crashed at step ${crash}`;
  else if (outcome && 'outcome' in outcome)
    reason = `it reported ${outcome.outcome} at step ${end}, and has nothing more to send`;
  return `${holder} never releases it, because ${reason}. Nobody in the loop removes it either.`;
}
