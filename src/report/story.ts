import { stripVTControlCharacters } from 'node:util';
import { type Access, showValue } from '../history/run';
import type { Remark } from '../kernel/notices';
import { type MessageStep, messageName, SESSION_LEASE } from '../kernel/steps';
import type { TracedMessage, TraceEntry } from '../kernel/trace';
import { DISK_ERRORS } from '../model/faults';
import type { Model } from '../model/model';
import { brief } from '../nodes/notation';
import type { Field } from '../replay/state-watcher';
import type { RunNotice } from '../run/journal';
import { callWordsOf, describeInClient, isMinor } from './adapter-story';

/** Puts steps into words. */

const LONGEST_PRINTED_LINE = 300;

export function plainly(data: unknown, showNumber: (value: number) => string = String): string {
  if (typeof data === 'number') return showNumber(data);
  if (typeof data !== 'object' || data === null) return String(data);
  if (Array.isArray(data)) return `[${data.map((each) => plainly(each, showNumber)).join(' ')}]`;
  if ('tag' in data && 'value' in data) return plainly(data.value);
  const fields = Object.entries(data).filter(([, value]) => value !== undefined);
  return fields.map(([field, value]) => `${field} ${plainly(value, showNumber)}`).join(', ');
}

function showData(data: unknown, model: Model): string {
  if (Array.isArray(data)) return `[${data.map((each) => showData(each, model)).join(', ')}]`;
  if (!(data instanceof Object) || 'tag' in data)
    return plainly(data === undefined ? 'nothing' : data, model.notation?.number);
  const fields = Object.entries(data).map(([name, field]) => `${name}: ${showData(field, model)}`);
  return `{${fields.join(', ')}}`;
}

/** A field of a node's state as its code has it, such as `durable.epoch = 2`. */
export function showField({ path, value }: Field, model: Model): string {
  return `\`${path} = ${brief(showData(value, model))}\``;
}

/** A request's details and its reply, in the model's words where it has them. */
export function describeMessage(
  { request, reply }: Pick<TracedMessage, 'request' | 'reply'>,
  model: Model,
): { request: string; reply: string } {
  let described: ReturnType<NonNullable<Model['describe']>> | undefined;
  try {
    described = model.describe?.(request, reply);
  } catch {
    // A variant may send messages that its base model has no words for.
  }
  const { type: _type, key: _key, ...details } = request;
  return {
    request: described?.request ?? plainly(details, model.notation?.number),
    reply: reply === undefined ? '' : (described?.reply ?? plainly(reply, model.notation?.number)),
  };
}

/** Such as "get of a". */
export function describeRequest({ request: { type, key } }: Pick<TracedMessage, 'request'>): string {
  return key === undefined ? type : `${type} of ${key}`;
}

function describeMessageStep(step: MessageStep, entry: TraceEntry, model: Model): string {
  const called = callWordsOf(entry, model);
  const special = called?.isInClient ? describeInClient(step, called) : called?.sentences?.[step.do];
  if (special !== undefined) return special;
  const message = entry.message!;
  const words = called?.sentences ? undefined : called;
  const name = words ? `${words.by ?? step.by}'s ${step.copy ? 'duplicate ' : ''}${words.text}` : messageName(step);
  const { request, reply } = words ? { request: '', reply: words.result } : describeMessage(message, model);
  return {
    deliver: `${message.to} handles ${name}${request ? ` (${request})` : ''}${reply ? `: ${reply}` : ''}`,
    reply: `the answer to ${name} arrives${reply && !words ? `: ${reply}` : ''}`,
    drop: `${message.wasHandled ? `the answer to ${name}` : name} is lost`,
    duplicate: `the network duplicates ${name}`,
    timeout: `${name} times out`,
  }[step.do];
}

export function describeStep(entry: TraceEntry, model: Model): string {
  const { step } = entry;
  switch (step.do) {
    case 'begin':
      return `${step.by} begins`;
    case 'wake':
      return `${step.by}${step.task ? `'s ${step.task}` : ''} wakes up`;
    case 'expire':
      return `${step.of}'s ${step.lease} ${step.lease === SESSION_LEASE ? 'lease has run out' : 'expires'}`;
    case 'choose':
      return `${step.of} chooses ${step.name}: ${step.option}`;
    case 'tick':
      return `true time reaches ${step.to}`;
    case 'skew': {
      const error = step.offset === 0 ? 'right' : `${Math.abs(step.offset)} ms ${step.offset > 0 ? 'fast' : 'slow'}`;
      return `${step.node}'s clock is ${error}${step.beyond ? ', which is beyond the bound' : ''}`;
    }
    case 'crash':
      return `${/^(T|W\d+\.)\d+$/.test(step.node) ? `${step.node}'s client` : step.node} crashes`;
    case 'restart':
      return `${step.node} restarts`;
    case 'disturb':
      if (DISK_ERRORS.includes(step.fault as never))
        return `${step.node}'s next write or sync is to fail with ${step.fault}`;
      return `${step.fault.replace(`${step.node}-`, '').replaceAll('-', ' ')} at ${step.node}`;
    default:
      return describeMessageStep(step, entry, model);
  }
}

export function showRemark({ kind, text }: Remark): string {
  return kind === 'print'
    ? `prints ${JSON.stringify(stripVTControlCharacters(text).slice(0, LONGEST_PRINTED_LINE))}`
    : text;
}

export function describeAccess({ kind, key, value }: Access): string {
  if (value === null) return kind === 'read' ? `finds no ${key}` : `deletes ${key}`;
  return `${kind}s ${key} = ${showValue(value)}`;
}

/** What a step meant for the transactions: reads, commit points and outcomes. */
export function describeConsequences({ step, notices }: TraceEntry): string[] {
  // A caller that counts answers may learn of a commit only from its last, which can be a refusal or a timeout.
  const isLearnt = step.do === 'reply' || step.do === 'timeout';
  return (notices as (RunNotice | Remark)[]).flatMap((notice) => {
    if (notice.type === 'remark') return [showRemark(notice)];
    if (notice.type === 'commit-point')
      return [`${notice.transaction}${isLearnt ? ' is past its' : "'s"} commit point`];
    if (notice.type === 'outcome') return [`${notice.transaction} reports ${notice.outcome}`];
    const isRead = notice.type === 'access' && notice.access.kind === 'read';
    return isRead ? [`${notice.transaction} ${describeAccess(notice.access)}`] : [];
  });
}

export interface StoryLine {
  /** Such as "7", or "7-8" for a request whose reply follows at once. */
  readonly number: string;
  readonly entry: TraceEntry;
  /** The last step whose consequences it tells. */
  readonly lastStep: number;
  readonly text: string;
  readonly consequences: readonly string[];
}

function actorOf({ step }: TraceEntry): string | undefined {
  return 'by' in step ? step.by : undefined;
}

/** `stepsBefore` is for entries that are only a part of their run. */
export function storyOf(entries: readonly TraceEntry[], model: Model, stepsBefore = 0): StoryLine[] {
  const lines: StoryLine[] = [];
  for (let index = 0; index < entries.length; index++) {
    const [entry, next] = [entries[index], entries[index + 1]];
    const isAnswered =
      entry.step.do === 'deliver' && next?.step.do === 'reply' && next.message!.id === entry.message!.id;
    const consequences = (isAnswered ? [entry, next] : [entry]).flatMap(describeConsequences);
    const number = isAnswered ? `${stepsBefore + ++index}-${stepsBefore + index + 1}` : String(stepsBefore + index + 1);
    const [last, lastStep] = [lines.at(-1), stepsBefore + index + 1];
    const followsOn = last?.entry.node === entry.node && last.lastStep === lastStep - 1 && entry.step.do === 'deliver';
    // The very last step may be the one that threw.
    const isTold = !isMinor(entry, model) || (!next && consequences.length === 0 && entry.step.do === 'deliver');
    const addsToLast = !isTold && consequences.length > 0 && last && actorOf(last.entry) === actorOf(entry);
    if (addsToLast || (followsOn && callWordsOf(entry, model)?.continues)) {
      lines[lines.length - 1] = { ...last, lastStep, consequences: [...last.consequences, ...consequences] };
    } else if (isTold || consequences.length > 0) {
      lines.push({
        number,
        entry,
        lastStep,
        text: describeStep(!isTold && isAnswered ? next : entry, model),
        consequences,
      });
    }
  }
  return lines;
}
