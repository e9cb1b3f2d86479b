import { copy } from './data';
import type { Request } from './effects';
import type { Call, Move, Node } from './node';
import type { Notice } from './notices';
import type { Decision, Step } from './steps';

export interface TracedMessage {
  readonly id: number;
  readonly from: string;
  readonly to: string;
  readonly request: Request;
  /** Whether the server had handled the request before this step. */
  readonly wasHandled: boolean;
  reply?: unknown;
}

/** A step that was taken, and what came of it. */
export interface TraceEntry {
  readonly step: Step;
  /** Virtual microseconds. */
  readonly time: number;
  /** The node on which it happened. */
  readonly node: string;
  readonly message?: TracedMessage;
  /** The ids of the messages that it sent. */
  readonly sent: number[];
  readonly notices: Notice[];
}

interface Watched {
  readonly clocks: { readonly now: number };
  readonly calls: readonly Call[];
}

/** Writes down a run as named steps. A trace never changes the run. */
export class Trace {
  readonly entries: TraceEntry[] = [];

  steps(): Step[] {
    return this.entries.map((entry) => entry.step);
  }

  /** The move is about to be made. */
  move(world: Watched, move: Move): void {
    const add = (step: Step, skip: number, node: Node, message?: TracedMessage): void => {
      const named = skip > 0 ? { ...step, skip } : step;
      this.entries.push({ step: named, time: world.clocks.now, node: node.name, message, sent: [], notices: [] });
    };
    if ('call' in move) {
      const { call } = move;
      const step = call.step(move.do);
      const skip = world.calls.filter((other) => other.matches(step)).indexOf(call);
      add(step, skip, move.do === 'deliver' ? call.to : call.from, {
        id: call.id,
        from: call.from.name,
        to: call.to.name,
        request: copy(call.request),
        wasHandled: call.state === 'reply' || call.state === 'parked',
        reply: copy(call.reply),
      });
    } else if ('coroutine' in move) {
      const { coroutine } = move;
      const step = coroutine.step(move.do);
      add(step, coroutine.node.coroutines.filter((other) => other.matches(step)).indexOf(coroutine), coroutine.node);
    } else {
      add({ ...move, node: move.node.alias }, 0, move.node);
    }
  }

  decision(step: Decision): void {
    const looking = this.entries.at(-1);
    if (looking) this.entries.splice(-1, 0, { step, time: looking.time, node: looking.node, sent: [], notices: [] });
  }

  handled(reply: unknown): void {
    this.entries.at(-1)!.message!.reply = copy(reply);
  }

  sent(call: Call): void {
    this.entries.at(-1)?.sent.push(call.id);
  }

  notice(notice: Notice): void {
    this.entries.at(-1)?.notices.push(notice);
  }
}
