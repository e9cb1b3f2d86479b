import { canonical } from '../../kernel/data';
import { FairOrder } from '../../kernel/fair-order';
import { type Call, type Coroutine, moveOn, type Node } from '../../kernel/node';
import { UNHEARD } from '../../kernel/notices';
import { isDecision, type Step } from '../../kernel/steps';
import { Trace } from '../../kernel/trace';
import { World } from '../../kernel/world';
import { deployNodes } from '../../run/nodes';
import type { Setup } from '../../run/scenario';
import type { Event, Orphan, Waiter } from './activity';
import { type ClockLook, explanationOf, type Timeline } from './timelines';

/** A real world that can tell which of its waiters and calls an event means. */
class NamingWorld extends World {
  private readonly argsOf = new Map<Coroutine, string>();

  override spawn(...given: Parameters<World['spawn']>): Coroutine {
    const coroutine = super.spawn(...given);
    if (coroutine.task !== undefined) this.argsOf.set(coroutine, canonical(coroutine.args));
    return coroutine;
  }

  findCoroutine({ process, calls }: Waiter): Coroutine | undefined {
    const { node, task, args } = process.origin;
    const inputLog = process.inputLog.map(({ text }) => text).join('\n');
    const hasSameCalls = (live: Coroutine): boolean =>
      calls.every(({ state, value }, position) => {
        const call = live.callAt(position);
        if (call?.caller !== live) return state === 'done' && canonical(live.fanOut?.replies[position]) === value!.text;
        return call.state === state && (state !== 'reply' || canonical(call.reply) === value!.text);
      });
    return this.nodeOf(node)!.coroutines.find(
      (live) =>
        live.task === task &&
        live.actor === process.actor &&
        (task === undefined || this.argsOf.get(live) === canonical(args)) &&
        live.inputLog!.entries.join('\n') === inputLog &&
        hasSameCalls(live),
    );
  }

  findOrphan({ message, kind }: Orphan): Call | undefined {
    return this.calls.find(
      (call) =>
        call.caller === undefined &&
        call.isCopy === (kind === 'copy') &&
        call.actor === message.actor &&
        call.from.name === message.from &&
        call.to.index === message.to &&
        canonical(call.request) === message.request.text,
    );
  }
}

/** Sets the clocks as a search's events need them. */
class NamingOrder extends FairOrder {
  timelines: Timeline[] = [];

  override clockIsRead(node: Node): void {
    const { clocks } = this.world;
    const timeline = this.timelines.shift();
    clocks.advance(timeline?.time ?? 0);
    clocks.skew(node.alias, timeline?.offsets.find(([name]) => name === node.name)?.[1] ?? 0);
  }
}

function looksByStep(events: readonly Event[]): ClockLook[][] {
  const steps: ClockLook[][] = [[]];
  for (const event of events) {
    if (event.do === 'look') steps.at(-1)!.push(event.look);
    else if (!isDecision(event)) steps.push([]);
  }
  return steps.filter((looks) => looks.length > 0);
}

/** Says whether the event was possible. */
function take(world: NamingWorld, event: Event): boolean {
  if (event.do === 'look') return true;
  if (!('waiter' in event || 'orphan' in event)) return world.take(event);
  const waiter = 'waiter' in event ? world.findCoroutine(event.waiter) : undefined;
  if ('orphan' in event || 'position' in event) {
    const call = 'orphan' in event ? world.findOrphan(event.orphan) : waiter?.callAt(event.position);
    if (call) world.apply(moveOn(call, event.do));
    return call !== undefined;
  }
  if (waiter) world.apply({ do: event.do, coroutine: waiter });
  return waiter !== undefined;
}

/** Takes the events in a real world, whose trace names them. Gives nothing if that world goes another way. */
export function nameSteps(setup: Setup, events: readonly Event[], ticks: number): Step[] | undefined {
  const { system, clients } = deployNodes(setup);
  const trace = new Trace();
  const world = new NamingWorld(system, { listener: UNHEARD, trace, entryOf: canonical });
  new NamingOrder(world).timelines = explanationOf(looksByStep(events), system.clockBound ?? 0, ticks);
  try {
    for (const { name, body, args } of clients) world.addClient(name, body, args);
    if (!events.every((event) => take(world, event))) return undefined;
  } catch {
    // The model's own exception is the failure, and the step that raised it is in the trace.
  }
  return trace.steps();
}
