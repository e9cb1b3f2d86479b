import type { MessageStep, Step } from '../kernel/steps';
import { CASE_VERSION, type SavedCase } from './case';

const OPERATIONS = ['open', 'begin', 'get', 'set', 'delete', 'scan', 'commit', 'abort'];

/** Brings a case of any version up to date. Versions 1 and 2 differ from 3 only in the steps of adapters and programs. */
export function upgraded(saved: SavedCase): SavedCase {
  const isOfCode = saved.version < 3 && saved.steps.some((step) => 'to' in step && step.to === 'adapter');
  if (!isOfCode) return { ...saved, version: CASE_VERSION };
  // Those versions kept time as a search now does.
  return {
    ...saved,
    version: CASE_VERSION,
    settings: { ...saved.settings, timers: 'bounded' },
    steps: codeSteps(saved.steps),
  };
}

/**
 * A pause was a round trip to `pauses` and then one named `resume LABEL`, and a timer was a sleep and a round trip. Each
 * is now one step. An operation was answered at once, and ended with a later reply. Its own reply now comes only then.
 */
function codeSteps(steps: readonly Step[]): Step[] {
  const endings = endingsOf(steps);
  return steps.flatMap((step): Step[] => {
    if (step.do === 'wake') return [];
    if (step.do === 'expire') return [{ do: 'choose', name: 'to let time pass', of: 'adapter', option: 'a minute' }];
    if (!('request' in step)) return [step];
    const { request } = step;
    const isWait = request === 'timer' || request.startsWith('resume ');
    const isGone =
      step.to === 'pauses' || request === 'result' || (step.do === 'reply' && (isWait || OPERATIONS.includes(request)));
    const ending = endings.get(step);
    return [
      ...(isGone ? [] : [{ ...step, request: request.replace(/^resume /, 'pause ') }]),
      ...(ending ? [ending] : []),
    ];
  });
}

/** By the reply with which an operation ended: the last `result` before its client went on or, without one, the last of all. */
function endingsOf(steps: readonly Step[]): Map<Step, Step> {
  const operations: { invocation: MessageStep; last?: MessageStep }[] = [];
  const latest = new Map<string, (typeof operations)[number]>();
  for (const step of steps) {
    if (step.do === 'crash' && latest.has(step.node)) latest.get(step.node)!.last = undefined;
    if (!('request' in step)) continue;
    const operation = latest.get(step.by);
    const isToCode = OPERATIONS.includes(step.request) || /^(result|timer|resume)\b/.test(step.request);
    if (step.do === 'deliver' && OPERATIONS.includes(step.request)) {
      operations.push({ invocation: step });
      latest.set(step.by, operations.at(-1)!);
    } else if (
      step.do === 'reply' &&
      isToCode &&
      operation &&
      (operation.last?.request !== 'result' || step.request === 'result')
    ) {
      operation.last = step;
    }
  }
  return new Map(operations.flatMap(({ invocation, last }) => (last ? [[last, { ...invocation, do: 'reply' }]] : [])));
}
