import type { Request } from '../kernel/effects';
import { BACKGROUND_WORK, type CallWords } from '../model/model';
import { type CodeReply, type CodeRequest, type EnvReply, type EnvRequest, LOADER } from './messages';
import { brief, showJson } from './notation';
import { type Completion, type EnvCall, type Invocation, isInvocation, located, type Output } from './runtime';
import type { State } from './state';

/** Puts what the code did into words. */

export function showInvocation({ method, args }: Invocation): string {
  return `${method}(${args.map(brief).join(', ')})`;
}

function showCall({ method, subject, to, expected, value, milliseconds }: EnvCall): string {
  if (method === 'pause') return `pause(${subject})`;
  if (method === 'disk') return `its ${subject} of ${to}`;
  if (method === 'sleep') return `sleep(${milliseconds})`;
  if (method === 'timestamp') return 'timestamp()';
  const rows = (method === 'scan' ? [subject!, to!] : [subject!]).map(brief);
  const values = method === 'put' ? [value] : method === 'compareAndSet' ? [expected, value] : [];
  return `storage.${method}(${[...rows, ...values.map(showJson)].join(', ')})`;
}

function showCompletion({ result, error }: Completion): string {
  return error === undefined ? `gave ${showJson(JSON.stringify(result))}` : `rejected with ${error}`;
}

export function showOutput({ calls, cancelled, done, failure, effects: made }: Output): string {
  const effects = [...calls.map((call) => `called ${showCall(call)}`), ...done.map(showCompletion)];
  for (const effect of made)
    if (effect.kind === 'packet')
      effects.push(`sent ${brief(JSON.stringify(effect.packet.bytes ?? effect.packet.kind))}`);
  if (cancelled.length > 0) effects.push('cancelled a timer');
  if (failure !== undefined) effects.push(`failed ("${failure}")`);
  return effects.join(' and ') || 'went on waiting';
}

export function showInput({ stimulus, resumed }: State): string {
  if (resumed) return located(showCall(resumed.call), resumed.call.at);
  return stimulus!.inputs
    .map((input) => (isInvocation(input) ? showInvocation(input) : `a ${input.method}`))
    .join(' and ');
}

function wordsForCode(request: CodeRequest, reply: CodeReply | undefined): CallWords {
  if (request.kind === 'start')
    return { isInClient: true, text: 'starts its operation alone', isMinor: reply === false };
  if (request.kind === 'invoke') {
    const { invocation } = request;
    const { error, at } = (reply ?? {}) as Completion;
    const result = error === undefined ? undefined : located(`rejects with ${error}`, at);
    const isMinor = invocation.method === 'open' || invocation.method === 'begin';
    const called = showInvocation(invocation);
    return { isInClient: true, text: `calls ${called}`, result, ending: `${called} ${result ?? 'returns'}`, isMinor };
  }
  const { call } = request;
  const isWait = call.method === 'pause' || call.method === 'disk' || (call.method === 'sleep' && reply !== false);
  const text = located(`resumes after ${isWait ? showCall(call) : nameOfCall(call)}`, call.at);
  return { isInClient: true, text, by: ownerOf(call), isWait, isMinor: !isWait };
}

/** Of the steps that a call to storage takes, a story needs the one on the server. */
export function wordsFor(request: Request, reply: unknown): CallWords {
  if ('kind' in request) return wordsForCode(request as CodeRequest, reply as CodeReply | undefined);
  const { call } = request as EnvRequest;
  const by = ownerOf(call);
  const given = (reply as EnvReply | undefined)?.result;
  const result =
    reply === undefined ? undefined : given === undefined && call.method !== 'get' ? 'done' : showJson(given);
  // What a compare-and-set expects has usually just been read, and would double the length of the line.
  const shown = call.method === 'compareAndSet' && call.expected !== undefined ? { ...call, expected: '"..."' } : call;
  const label = located(`${nameOfCall(call)}(${call.subject ?? ''})`, call.at);
  return { text: located(showCall(shown), call.at), label, by, result, isInClient: false, isMinor: false };
}

/** What began before the run, as in `open`, is no transaction's. */
function ownerOf({ transaction }: EnvCall): string | undefined {
  return transaction?.startsWith(LOADER) ? BACKGROUND_WORK : transaction;
}

function nameOfCall({ method }: EnvCall): string {
  return method === 'timestamp' || method === 'sleep' ? method : `storage.${method}`;
}
