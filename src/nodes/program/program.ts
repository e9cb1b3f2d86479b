import type { z } from 'zod';
import { beat } from '../../kernel/heartbeat';
import { firstFree } from '../../support/collections';
import { InputError } from '../../support/input-error';
import { checkInterruption, isInterrupted } from '../../support/interruption';
import { Readings } from '../readings';
import type { Input, Instance, Invocation, Output, Resumption, Runtime, Turn } from '../runtime';
import { Pipes } from './pipes';
import { callOf, inexactInteger, MANIFEST, PROTOCOL_VERSION, paramsOf, TURN } from './wire';

const ANSWER_MILLISECONDS = Number(process.env.PERCOLAB_WATCHDOG_MS) || 10_000;
/** A command such as `cargo run` may have to build first, so the first answer gets this many times as long. */
const STARTING_FACTOR = 3;
const LONGEST_QUOTE = 120;
const STANDARD_ERROR_LINES = 12;

interface Message {
  readonly id?: unknown;
  readonly method?: unknown;
  readonly result?: unknown;
  readonly error?: { readonly message?: unknown } | null;
}

function quoted(line: string): string {
  return JSON.stringify(line.length > LONGEST_QUOTE ? `${line.slice(0, LONGEST_QUOTE)}...` : line);
}

function messageOf(line: string): Message | undefined {
  try {
    const message = JSON.parse(line);
    return message.jsonrpc === '2.0' ? message : undefined;
  } catch {
    return undefined;
  }
}

/** Runs an adapter in another process, which serves any number of instances. */
export class Program implements Runtime {
  readonly manifest: z.infer<typeof MANIFEST>;
  /** How many requests the program has been sent. */
  requests = 0;
  private readonly pipes: Pipes;
  private ending: InputError | undefined;
  private instances = 0;
  private closed: number[] = [];
  readonly overlapsOperations = false;
  keepsOutput = false;

  constructor(command: string) {
    this.pipes = new Pipes(command);
    const answer = this.request('initialize', `{"version":${PROTOCOL_VERSION}}`);
    const { version } = Object(answer);
    if (typeof version === 'number' && version !== PROTOCOL_VERSION) {
      throw this.end(`speaks version ${version} of the protocol, and this percolab speaks version ${PROTOCOL_VERSION}`);
    }
    this.manifest = this.checked(MANIFEST, answer, 'initialize');
  }

  get hasEnded(): boolean {
    return this.ending !== undefined;
  }

  instantiate(seed: string): Instance {
    if (this.closed.length > 0) this.request('close', JSON.stringify({ instances: this.closed.splice(0) }));
    if (!this.ending) this.pipes.takeStandardError();
    const number = ++this.instances;
    const readings = new Readings(seed);
    const invoked = new Map<string, Input['method']>();
    /** A program may number its calls as it likes. These are the program's numbers, at the index of the bench's. */
    const ids: (number | undefined)[] = [];
    const take = (turn: Turn, clock: () => number): Output => {
      let [input] = turn.inputs as (Invocation | Resumption)[];
      beat();
      readings.begin(turn, clock);
      if (input.method === 'resume') {
        const { call } = input;
        input = { ...input, call: ids[call]! };
        ids[call] = undefined;
      } else invoked.set(input.transaction, input.method);
      const answer = this.request(input.method, paramsOf(number, input), readings);
      const output = this.checked(TURN, answer, input.method);
      const cancelled = (output.cancelled ?? []).map((id) => ids.indexOf(id)).filter((id) => id >= 0);
      for (const id of cancelled) ids[id] = undefined;
      const calls = (output.calls ?? []).flatMap((call) => {
        if (ids.includes(call.id)) throw this.end(`gave the id ${call.id} to two calls that are under way`);
        if (output.cancelled?.includes(call.id)) return [];
        const id = firstFree(ids);
        ids[id] = call.id;
        return callOf(call, id);
      });
      const done = (output.done ?? []).map((ended) => {
        const method = invoked.get(ended.transaction);
        if (!invoked.delete(ended.transaction))
          throw this.end(`ended an operation of ${ended.transaction}, which had none`);
        if (method !== 'begin') return ended;
        // A program may list its optional operations in the manifest, or in the result of `begin`.
        return { ...ended, result: this.manifest.operations ?? (Array.isArray(ended.result) ? ended.result : []) };
      });
      const printed = this.keepsOutput ? this.pipes.takeStandardError() : undefined;
      return { calls, cancelled, done, effects: [], failure: output.failure, draws: readings.draws, printed };
    };
    return {
      take: (turns, clock) => turns.map((turn) => take(turn, clock)),
      close: () => void this.closed.push(number),
    };
  }

  private get patience(): number {
    return ANSWER_MILLISECONDS * (this.requests === 1 ? STARTING_FACTOR : 1);
  }

  private request(method: string, params: string, readings?: Readings): unknown {
    if (this.ending) throw this.ending;
    const { pipes } = this;
    const id = ++this.requests;
    pipes.allow(this.patience);
    let message = this.exchange(`{"jsonrpc":"2.0","id":${id},"method":"${method}","params":${params}}`, method);
    while (message.method !== undefined) {
      const asked = message.method;
      if (!readings || (asked !== 'now' && asked !== 'random'))
        throw this.end(`sent the request ${JSON.stringify(asked)} during ${method}; it may send now and random`);
      const response = { jsonrpc: '2.0', id: message.id, result: readings[asked]() };
      message = this.exchange(JSON.stringify(response), method);
    }
    pipes.allow(0);
    if (message.id !== id)
      throw this.end(`answered request ${id}, ${method}, with the id ${JSON.stringify(message.id)}`);
    if (!message.error) return message.result;
    const { message: cause = JSON.stringify(message.error) } = message.error;
    throw this.end(`refused ${method}: ${cause}`);
  }

  private exchange(request: string, method: string): Message {
    const line = this.pipes.exchange(request);
    if (typeof line !== 'string') {
      if (line.status !== undefined) throw this.end(`exited with status ${line.status} before it answered ${method}`);
      if (isInterrupted()) this.end('was interrupted');
      checkInterruption();
      const advice = 'it must flush its output after each line';
      throw this.end(`did not answer ${method} in ${this.patience / 1000} s, and was killed; ${advice}`);
    }
    const message = messageOf(line);
    if (message === undefined) {
      throw this.end(`printed ${quoted(line)} where a JSON-RPC 2.0 message was due; logs belong on standard error`);
    }
    const inexact = inexactInteger(line);
    if (inexact === undefined) return message;
    throw this.end(`sent the integer ${inexact}, which would be rounded; send integers above 2^53 as strings`);
  }

  private checked<Shape extends z.ZodType>(shape: Shape, answer: unknown, method: string): z.infer<Shape> {
    const { data, error } = shape.safeParse(answer);
    if (!error) return data;
    const [{ path, message }] = error.issues;
    const field = ['result', ...path].join('.');
    throw this.end(`answered ${method} wrongly: ${field}: ${message.replace(/^Invalid \w+: /, '')}`);
  }

  private end(fault: string): InputError {
    if (this.ending) return this.ending;
    const lines = this.pipes.takeStandardError().trimEnd().split('\n').slice(-STANDARD_ERROR_LINES);
    const printed =
      lines.join('') === '' ? '' : `. Its standard error ends:${lines.map((line) => `\n  ${line}`).join('')}`;
    // The command may hold a secret, and a sweep's page may show this message.
    this.ending = new InputError(`the program ${fault}${printed}`);
    this.pipes.close();
    return this.ending;
  }
}
