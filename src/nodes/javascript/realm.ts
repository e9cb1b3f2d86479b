import { beat } from '../../kernel/heartbeat';
import type { Model } from '../../model/model';
import { InputError, PlacedError } from '../../support/input-error';
import type { Source } from '../../support/modules';
import { clusterModel, restartingModel } from '../cluster/model';
import type { Programs } from '../cluster/programs';
import { adapterModel, type Kind } from '../model';
import { type Instance, type Manifest, machineOf, type Program, type Runtime } from '../runtime';
import { CodeThread } from '../thread/code-thread';
import type { Order, Orders, Question } from './thread';

/** Where an adapter's modules come from. */
export interface Origin {
  /** Missing if the adapter is defined in a test or a script, which cannot be loaded again. */
  readonly file: string | undefined;
  find(request: string, importer: string): Source;
}

/**
 * The thread on which JavaScript under test runs. Its globals are the bench's to replace, its event loop runs promise jobs
 * to their end while a run waits, and it can be ended. Each thread that makes runs has one.
 */
class Realm extends CodeThread<Order, Question> {
  /** The one for adapters, and the one for clusters. */
  static readonly current = new Map<boolean, Realm>();
  /** The numbers under which adapters and clusters have been loaded. */
  readonly codes = new WeakMap<Origin, number>();
  /** The last number that was given to some code or an instance. */
  count = 0;
  closed: number[] = [];
}

class JavaScriptRuntime implements Runtime {
  readonly overlapsOperations = true;
  keepsOutput = false;
  private readonly realm: Realm;
  readonly manifest: Manifest | undefined;

  constructor(
    private readonly origin: Origin,
    name: string | undefined,
    /** For machines: what the one of this name runs. */
    private readonly programOf?: (machine: string) => Program,
  ) {
    const { file } = origin;
    if (file === undefined)
      throw new InputError(
        `the adapter ${name} is defined in a test or a script, which cannot be loaded afresh for each instance; move it to a file of its own`,
      );
    const hasNetwork = programOf !== undefined;
    if (Realm.current.get(hasNetwork)?.hasEnded !== false)
      Realm.current.set(hasNetwork, new Realm(require.resolve('./thread'), { hasNetwork }, { spins: true }));
    this.realm = Realm.current.get(hasNetwork)!;
    if (this.realm.codes.has(origin)) return;
    const code = ++this.realm.count;
    this.manifest = this.give('load', { code, file, name });
    this.realm.codes.set(origin, code);
  }

  instantiate(seed: string, inspected: boolean): Instance {
    const { realm } = this;
    const instance = ++realm.count;
    const start = { code: realm.codes.get(this.origin)!, seed, inspected, program: this.programOf?.(machineOf(seed)) };
    let orders = 0;
    return {
      take: (turns, clock) => {
        const order = { instance, turns, keepsOutput: this.keepsOutput, closed: realm.closed.splice(0) };
        return this.give('take', orders++ === 0 ? { ...order, start } : order, clock);
      },
      waitOf: (transaction) => this.give('where', { instance, transaction }),
      close: () => void realm.closed.push(instance),
    };
  }

  get hasEnded(): boolean {
    return this.realm.hasEnded;
  }

  give<Name extends keyof Orders>(kind: Name, args: Parameters<Orders[Name]>[0], clock?: () => number) {
    return this.realm.give<Awaited<ReturnType<Orders[Name]>>>({ kind, args }, (question) => {
      if (question === 'clock') return { result: clock!() };
      try {
        return { result: this.origin.find(question.request, question.importer) };
      } catch (thrown) {
        return { error: (thrown as Error).message, isPlaced: thrown instanceof PlacedError };
      } finally {
        beat();
      }
    });
  }
}

function kindOf(runtime: () => JavaScriptRuntime): Kind {
  return {
    runtime,
    output: 'What the code printed',
    assumptions: [],
    stepCost: 8,
    sharingGlobal(name, work) {
      const shared = Reflect.get(globalThis, name);
      const there = runtime();
      there.give('setGlobal', { name, value: shared });
      const result = work();
      if (!there.hasEnded) Object.assign(shared, there.give('getGlobal', { name }));
      return result;
    },
  };
}

/** @public The model of ordinary TypeScript or JavaScript. Without a manifest, the code is loaded at once to get one. */
export function javaScriptModel(origin: Origin, given?: Manifest): Model {
  const runtime = (): JavaScriptRuntime => new JavaScriptRuntime(origin, given?.name);
  const manifest = given ?? runtime().manifest!;
  return (manifest.survivesRestart ? restartingModel : adapterModel)(manifest, kindOf(runtime));
}

/** @public */
export function javaScriptCluster(origin: Origin, programs: Programs): Model {
  const kind = javaScriptMachines(origin, (machine) => programs.of(machine));
  return clusterModel(programs, kind);
}

/** @public */
export function javaScriptMachines(origin: Origin, programOf: (machine: string) => Program): Kind {
  return kindOf(() => new JavaScriptRuntime(origin, undefined, programOf));
}
