/**
 * A step is plain data that names what happens by what it is, never by a timestamp or a place in a queue. So a list of
 * steps keeps its meaning when other transactions are deleted, or the model is edited.
 */
export type Step = MessageStep | ProcessStep | ExpiryStep | NodeStep | DisturbanceStep;

export const MESSAGE_ACTIONS = ['deliver', 'reply', 'drop', 'timeout', 'duplicate'] as const;

export type MessageAction = (typeof MESSAGE_ACTIONS)[number];

export interface MessageStep {
  /** `deliver` hands the request to its server, and `reply` hands the answer back. `drop` loses either. */
  readonly do: MessageAction;
  /** The transaction, or the node, for which the request was sent. */
  readonly by: string;
  readonly request: string;
  readonly key?: string;
  /** The server, given only where the request has no key. */
  readonly to?: string;
  /** Set for a message that `duplicate` made. */
  readonly copy?: true;
  /** How many older equals to pass over. */
  readonly skip?: number;
}

export interface ProcessStep {
  readonly do: 'begin' | 'wake';
  readonly by: string;
  /** The background task, if it is not the client itself. */
  readonly task?: string;
  readonly skip?: number;
}

/** Ends a lease, a session or a timer. It takes effect, and is recorded, when that is next looked at. */
export interface ExpiryStep {
  readonly do: 'expire';
  readonly lease: string;
  readonly of: string;
}

export interface NodeStep {
  readonly do: 'crash' | 'restart';
  /** A client goes by the name of its latest transaction. */
  readonly node: string;
}

export interface DisturbanceStep {
  readonly do: 'disturb';
  readonly node: string;
  readonly fault: string;
}

export const SESSION_LEASE = 'session';

const FAULTS: ReadonlySet<Step['do']> = new Set(['drop', 'timeout', 'duplicate', 'expire', 'crash', 'disturb']);

export function isFault(step: Step): boolean {
  return FAULTS.has(step.do);
}

/** Such as "T2's prewrite of b". */
export function messageName(step: MessageStep): string {
  return `${step.by}'s ${step.copy ? 'duplicate ' : ''}${step.request}${step.key === undefined ? '' : ` of ${step.key}`}`;
}
