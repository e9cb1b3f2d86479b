import { stripVTControlCharacters } from 'node:util';
import { showValue } from '../history/run';
import type { Remark } from '../kernel/notices';
import { type ExpiryStep, type MessageStep, messageName, SESSION_LEASE, type SkewStep } from '../kernel/steps';
import type { TracedMessage, TraceEntry } from '../kernel/trace';
import { DISK_ERRORS } from '../model/faults';
import type { Model } from '../model/model';
import { brief } from '../nodes/notation';
import type { Field } from '../replay/state-watcher';
import type { RunNotice } from '../run/journal';
import { callWordsOf, describeAdapterStep, isMinor } from './adapter-story';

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
  return `{${Object.entries(data)
    .map(([name, field]) => `${name}: ${showData(field, model)}`)
    .join(', ')}}`;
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

function describeMessageStep(step: MessageStep, message: TracedMessage, model: Model): string {
  const name = messageName(step);
  const { request, reply } = describeMessage(message, model);
  switch (step.do) {
    case 'deliver':
      return `${message.to} handles ${name}${request ? ` (${request})` : ''}${reply ? `: ${reply}` : ''}`;
    case 'reply':
      return `the answer to ${name} arrives${reply ? `: ${reply}` : ''}`;
    case 'drop':
      return `${message.wasHandled ? `the answer to ${name}` : name} is lost`;
    case 'duplicate':
      return `the network duplicates ${name}`;
    case 'timeout':
      return `${name} times out`;
  }
}

function describeExpiry({ lease, of }: ExpiryStep): string {
  return `${of}'s ${lease} ${lease === SESSION_LEASE ? 'lease has run out' : 'expires'}`;
}

function describeSkew({ node, offset, beyond }: SkewStep): string {
  const error = offset === 0 ? 'right' : `${Math.abs(offset)} ms ${offset > 0 ? 'fast' : 'slow'}`;
  return `${node}'s clock is ${error}${beyond ? ', which is beyond the bound' : ''}`;
}

export function describeStep(entry: TraceEntry, model: Model): string {
  const { step, message } = entry;
  const adapted = describeAdapterStep(entry, model);
  if (adapted !== undefined) return adapted;
  switch (step.do) {
    case 'begin':
      return `${step.by} begins`;
    case 'wake':
      return `${step.by}${step.task ? `'s ${step.task}` : ''} wakes up`;
    case 'expire':
      return describeExpiry(step);
    case 'choose':
      return `${step.of} chooses ${step.name}: ${step.option}`;
    case 'tick':
      return `true time reaches ${step.to}`;
    case 'skew':
      return describeSkew(step);
    case 'crash':
      return `${/^(T|W\d+\.)\d+$/.test(step.node) ? `${step.node}'s client` : step.node} crashes`;
    case 'restart':
      return `${step.node} restarts`;
    case 'disturb':
      if (DISK_ERRORS.includes(step.fault as never))
        return `${step.node}'s next write or sync is to fail with ${step.fault}`;
      return `${step.fault.replace(`${step.node}-`, '').replaceAll('-', ' ')} at ${step.node}`;
    default:
      return describeMessageStep(step, message!, model);
  }
}

export function showRemark({ kind, text }: Remark): string {
  return kind === 'print'
    ? `prints ${JSON.stringify(stripVTControlCharacters(text).slice(0, LONGEST_PRINTED_LINE))}`
    : text;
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
    if (notice.type !== 'access' || notice.access.kind !== 'read') return [];
    const { key, value } = notice.access;
    return [`${notice.transaction} ${value === null ? `finds no ${key}` : `reads ${key} = ${showValue(value)}`}`];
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
    if (followsOn && callWordsOf(entry, model)?.continues) {
      lines[lines.length - 1] = { ...last, lastStep, consequences: [...last.consequences, ...consequences] };
    } else if (
      !isMinor(entry, model) ||
      // The very last step may be the one that threw.
      (next === undefined && consequences.length === 0 && entry.step.do === 'deliver')
    ) {
      lines.push({ number, entry, lastStep, text: describeStep(entry, model), consequences });
    } else if (consequences.length > 0 && last && actorOf(last.entry) === actorOf(entry)) {
      lines[lines.length - 1] = { ...last, lastStep, consequences: [...last.consequences, ...consequences] };
    } else if (consequences.length > 0) {
      lines.push({ number, entry, lastStep, text: describeStep(isAnswered ? next : entry, model), consequences });
    }
  }
  return lines;
}
