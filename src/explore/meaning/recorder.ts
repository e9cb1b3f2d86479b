import type { Violation } from '../../check/violation';
import type { Request } from '../../kernel/effects';
import { Node, type Owner, type ProcessOptions } from '../../kernel/node';
import type { Notice } from '../../kernel/notices';
import type { Body } from '../../kernel/participant';
import type { System } from '../../kernel/server';
import type { RunNotice } from '../../run/journal';
import { addOnce } from '../../support/basis';
import type { Script } from '../search/script';
import { Choices } from './choices';
import type { Context, Message, Origin } from './context';
import type { Datum } from './data-pool';
import type { SearchNotice } from './logs';
import type { Output, Outputs } from './purity';

/** What a local server starts on its caller's node: a task with its arguments or, without a body, a scheduled request. */
export interface ForCaller {
  readonly task?: string | undefined;
  readonly body?: Body;
  readonly data: Datum;
}

const NO_TIME = { now: 0 };

/** Takes the place of the world for one node, and writes down all that leaves the node in one step. */
export class Recorder implements Owner {
  readonly node: Node;
  readonly system: System;
  readonly clocks = NO_TIME;
  readonly waits = 0;
  decisions!: Choices;
  /** Set while a known step is taken again, whose notices and spawns need no recording. */
  isReplaying = false;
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

  /** One handling serves every caller, so a nameless node stands for the caller. */
  get delivered(): Owner['delivered'] {
    return { actor: '', from: new Node(this, 1, '', undefined) };
  }

  beginStep(script: Script): this {
    this.decisions = new Choices(script, this.context);
    this.notices = [];
    this.spawns = [];
    return this;
  }

  notice(any: Notice): void {
    const notice = any as RunNotice;
    if (this.isReplaying) return;
    if (notice.type === 'probe') this.context.probes.add(notice.name);
    else if (notice.type === 'basis') addOnce(this.context.basis[notice.part], notice.item);
    else if (notice.type !== 'commit-point') this.notices.push(this.context.data.of(notice));
  }

  spawn(node: Node, actor: string, task: string | undefined, body: Body, args: unknown): void {
    if (node !== this.node) this.forCaller.push({ task, body, data: this.context.data.of(args) });
    else if (!this.isReplaying) this.spawns.push(this.context.origin(node.name, actor, task!, body, args));
  }

  answer(_node: Node, label: string, reply: unknown): void {
    this.answers.push({ label: this.context.data.of(label), reply: this.context.data.of(reply) });
  }

  schedule(actor: string, from: Node, to: Node, request: Request): void {
    if (from === this.node) this.scheduled.push(this.context.message(actor, from.name, to.name, request));
    else this.forCaller.push({ data: this.context.data.of(request) });
  }

  /** The step's looks at the clock, as notices for the shared history. */
  looks(): Datum<SearchNotice>[] {
    return this.decisions.taken.flatMap((each) => (each.do === 'look' ? this.context.data.of(each.look) : []));
  }

  /** Appends what was recorded to `more`, which holds the rest of what the step did. */
  outputs(more: Output[]): Outputs {
    for (const { label, reply } of this.answers) more.push('answer to', label, reply);
    for (const { request } of this.scheduled) more.push('schedule', request);
    for (const { task, data } of this.forCaller) more.push('for its caller', task, data);
    if (this.error) more.push(this.error.message);
    more.push(...this.notices, ...this.spawns);
    return more;
  }
}
