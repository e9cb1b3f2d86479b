import { FairOrder } from '../../kernel/fair-order';
import type { Host, Later } from '../../kernel/server';
import { Machine, type Site } from '../machine/machine';
import type { Completion, Effect, Exit, Output } from '../runtime';
import { type ClusterRequest, nameOf, type PacketRequest } from './messages';
import { Inbox, resetAfterLoss, transmit } from './segments';
import { Supervisor } from './supervisor';
import { showSending } from './words';

/** A machine with sockets. A client's also runs operations. */
export class ClusterMachine extends Machine<ClusterRequest> {
  private readonly inbox = new Inbox();
  private readonly supervisor: Supervisor;
  /** The operation that this step invokes and, if it has ended at once, how. */
  private invoked: { readonly transaction: string; done?: Completion } | undefined = undefined;
  /** The transactions that have begun since the last crash. The rejection of any other is due to a crash, and not to the code. */
  private readonly begun = new Set<string>();

  /** A `local` machine is an adapter's one instance, which its clients call directly. */
  constructor(
    site: Site,
    name: string,
    role: 'node' | 'client',
    readonly local = false,
  ) {
    super(site, name, role);
    this.supervisor = new Supervisor(name);
  }

  recover(host: Host): void {
    this.host = host;
    this.supervisor.started(this.world.clocks.now);
    this.take({ method: 'start' });
  }

  override crash(host: Host): void {
    this.inbox.clear();
    super.crash(host);
    this.abandonOperations('the store crashed');
  }

  lose(host: Host): void {
    this.host = host;
    resetAfterLoss(this.world, this.world.delivered!);
  }

  isStarting(): boolean {
    return this.supervisor.isUnsteady(this.world.clocks.now) && this.world.calls.length > 0;
  }

  describeWaits(_host: Host, waiting: readonly string[]): string | undefined {
    return this.site.states.describeWaits(this.state, waiting).join(', and ') || undefined;
  }

  /** A client that has done the set-up ends, and its kernel closes its connections. */
  leave(host: Host): void {
    this.host = host;
    this.take({ method: 'quit' });
  }

  protected accept(request: ClusterRequest): unknown {
    return request.kind === 'packet' ? this.receive(request) : this.invoke(request);
  }

  protected send(effect: Effect, fansOut: boolean): void {
    if (effect.kind !== 'packet') return;
    const { packet } = effect;
    const { type, key } = nameOf(packet, this.site.keys);
    const request = { type, key, kind: 'packet', packet, from: this.name, sentAt: this.state.clock } as const;
    if (packet.kind === 'data' && !packet.isFromOpener) this.supervisor.answered();
    if (packet.kind === 'data' && this.site.states.runtime.keepsOutput) this.remark('send', showSending(packet));
    transmit(this.world, this.actorOf(packet.transaction), this.node, request, fansOut);
  }

  protected print(line: string): void {
    this.supervisor.lastLine = line;
    // Steps show what is printed in them, but those of the set-up are not written down.
    if (!this.world.trace) this.site.printed.push(`${this.name}: ${line}`);
    this.remark('print', line);
  }

  protected exit({ text, isCrash }: Exit): void {
    this.remark('exit', text);
    const delay = this.supervisor.ended(text, this.world.strategy instanceof FairOrder);
    this.startAgain(isCrash, this.role === 'node' ? delay : undefined);
    this.abandonOperations(`its process ${text}`);
  }

  protected override conclude({ done }: Output): void {
    const time = this.isTimeless ? this.state.clock : undefined;
    for (const each of done) this.answer({ ...each, time, followsTimeout: !this.begun.has(each.transaction) });
  }

  private invoke({ invocation, notBefore }: Extract<ClusterRequest, { kind: 'invoke' }>): Completion | Later {
    const { transaction, method } = invocation;
    if (method === 'open' || method === 'begin') this.begun.add(transaction);
    if (!this.supervisor.isRunning) return { transaction, error: 'the process has ended' };
    this.invoked = { transaction };
    this.take(invocation, this.isTimeless ? notBefore : 0);
    const { done } = this.invoked;
    this.invoked = undefined;
    return done ?? this.host.later(transaction);
  }

  private answer(done: Completion): void {
    if (this.invoked?.transaction === done.transaction) this.invoked.done = done;
    else this.host.answer(done.transaction, done);
  }

  private abandonOperations(error: string): void {
    this.begun.clear();
    for (const { label } of [...this.node.parked]) this.answer({ transaction: label, error, followsTimeout: true });
  }

  private receive({ packet, from, sentAt }: PacketRequest): void {
    if (packet.kind === 'reset') this.lastFault = `its connection with ${from} was reset or refused`;
    const packets = this.inbox.read(this.world, this.site.isBounded ? undefined : this.host);
    if (packets.length > 0) this.take({ method: 'receive', from, packets }, this.isTimeless ? sentAt : 0);
  }
}
