import type { Violation } from '../../check/violation';
import type { Request } from '../../kernel/effects';
import { Node, type Owner, type ProcessOptions } from '../../kernel/node';
import type { Notice } from '../../kernel/notices';
import type { Body } from '../../kernel/participant';
import type { System } from '../../kernel/server';
import type { RunNotice } from '../../run/journal';
import { addOnce } from '../../support/basis';
import { Choices } from './choices';
import type { Context, Message, Origin } from './context';
import type { Datum } from './interner';
import type { SearchNotice } from './logs';
import type { Output, Outputs } from './purity';

/** A task and its arguments or, without a body, a request that is scheduled. */
export interface ForCaller {
  readonly task?: string | undefined;
  readonly body?: Body;
  readonly data: Datum;
}

const NO_TIME = { now: 0 };

/** Owns one node, and writes down all that leaves it in one step. The stage hands that to a world. */
export class Recorder implements Owner {
  readonly node: Node;
  readonly system: System;
  readonly clocks = NO_TIME;
  readonly waits = 0;
  decisions!: Choices;
  /** Set for a step that is known already. */
  isDeaf = false;
  notices!: Datum<RunNotice>[];
  spawns!: Origin[];
  readonly answers: { readonly label: Datum; readonly reply: Datum }[] = [];
  readonly scheduled: Message[] = [];
  readonly forCaller: ForCaller[] = [];
  /** Set if the model threw. */
  error: Violation | undefined = undefined;

  constructor(
    private readonly context: Context,
    name: string,
    readonly options: ProcessOptions = {},
  ) {
    this.system = context.system;
    this.node = new Node(this, 0, name, undefined);
  }

  /** One handling serves every caller, so a node without a name stands for that. */
  get delivered(): Owner['delivered'] {
    return { actor: '', from: new Node(this, 1, '', undefined) };
  }

  beginStep(script: readonly number[]): this {
    this.decisions = new Choices(script, this.context);
    this.notices = [];
    this.spawns = [];
    return this;
  }

  notice(any: Notice): void {
    const notice = any as RunNotice;
    if (this.isDeaf) return;
    if (notice.type === 'probe') this.context.probes.add(notice.name);
    else if (notice.type === 'basis') addOnce(this.context.basis[notice.part], notice.item);
    else if (notice.type !== 'commit-point') this.notices.push(this.context.data.of(notice));
  }

  spawn(node: Node, actor: string, task: string | undefined, body: Body, args: unknown): void {
    if (node !== this.node) this.forCaller.push({ task, body, data: this.context.data.of(args) });
    else if (!this.isDeaf) this.spawns.push(this.context.origin(node.name, actor, task!, body, args));
  }

  answer(_node: Node, label: string, reply: unknown): void {
    this.answers.push({ label: this.context.data.of(label), reply: this.context.data.of(reply) });
  }

  schedule(actor: string, from: Node, to: Node, request: Request): void {
    if (from === this.node) this.scheduled.push(this.context.message(actor, from.name, to.name, request));
    else this.forCaller.push({ data: this.context.data.of(request) });
  }

  /** Its looks at the clock, as notices for the shared history. */
  looks(): Datum<SearchNotice>[] {
    return this.decisions.taken.flatMap((each) => (each.do === 'look' ? this.context.data.of(each.look) : []));
  }

  /** `more` holds the rest of what the step did, and is taken over. */
  outputs(more: Output[]): Outputs {
    for (const { label, reply } of this.answers) more.push('answer to', label, reply);
    for (const { request } of this.scheduled) more.push('schedule', request);
    for (const { task, data } of this.forCaller) more.push('for its caller', task, data);
    if (this.error) more.push(this.error.message);
    for (const notice of this.notices) more.push(notice);
    for (const origin of this.spawns) more.push(origin);
    return more;
  }
}
