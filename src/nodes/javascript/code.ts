import { relative } from 'node:path';
import { InputError } from '../../support/input-error';
import { cannotAwait, loadingError } from '../../support/mistakes';
import { Modules, type Source } from '../../support/modules';
import type { Manifest } from '../runtime';
import type { AdapterDefinition } from '../types';
import { Hardware, Process } from './process';
import { withoutLeavingTimers } from './timers';
import { current, type LoadingCalls, outsideTurn } from './turn';

const PUBLIC_API = require.resolve('../../index');
const DEFINITION = Symbol('adapter');
/** Most adapters need nothing of the package but `defineAdapter`, and the rest is slow to load. */
const REST_OF_THE_API = new Proxy({}, { get: (_, name) => outsideTurn(() => require(PUBLIC_API))[name] });

/** The modules of one adapter or cluster. Each instance evaluates them afresh, as a new process would. */
export class Code {
  readonly shownFile: string;
  /** The calls to Node that the top level has made. Each is made once, and every instance gets the same answers. */
  readonly loadingCalls: LoadingCalls = new Map();
  isShared = true;
  private readonly sources = new Map<string, Map<string, Source | Error>>();

  constructor(
    readonly file: string,
    private readonly name: string | undefined,
    private readonly find: (request: string, importer: string) => Source,
  ) {
    this.shownFile = relative('.', file);
  }

  /** Loads the code once as in any program, outside a run. */
  async tryOut(): Promise<Manifest> {
    current.loading = this.loadingCalls;
    const process = new Process(new Hardware(this.file, undefined));
    current.tried = process;
    try {
      const { name, summary, promise, instances, survivesRestart } = await withoutLeavingTimers(() =>
        this.evaluate(process),
      );
      // A real call that is still under way would end in the middle of some turn.
      await Promise.allSettled([...this.loadingCalls.values()].flat().map(async (answer) => answer()));
      // So would a call to the disk, which goes on by ticks.
      process.halt();
      await new Promise(setImmediate);
      this.isShared = instances !== 'per-client';
      return { name, summary, promise, instances, survivesRestart };
    } catch (thrown) {
      throw thrown instanceof NoAdapter ? thrown : loadingError(this.shownFile, thrown);
    } finally {
      current.loading = undefined;
    }
  }

  /** Runs a file as Node would, and gives what it exports. */
  run(process: Process, file: string, isMain: boolean, api: object = REST_OF_THE_API): Promise<unknown> {
    const loadNatively = (name: string): unknown =>
      name === PUBLIC_API ? api : (process.builtIn(name) ?? outsideTurn(() => require(name)));
    const find = (request: string, importer: string): Source => this.sourceOf(request, importer);
    return new Modules(find, loadNatively, process.variables, isMain ? file : undefined).import(file);
  }

  async evaluate(process: Process): Promise<AdapterDefinition> {
    const defined: AdapterDefinition[] = [];
    const defineAdapter = (definition: AdapterDefinition): object => {
      defined.push(definition);
      return { ...definition, rules: {}, [DEFINITION]: definition };
    };
    const api = Object.assign(Object.create(REST_OF_THE_API), { defineAdapter, __esModule: true });
    process.isLoadingAdapter = true;
    const exports = Object(await this.run(process, this.file, false, api));
    process.isLoadingAdapter = false;
    const main: AdapterDefinition | undefined = Object(exports.default ?? exports)[DEFINITION];
    const named =
      this.name === undefined || main?.name === this.name ? [main] : defined.filter(({ name }) => name === this.name);
    if (named.length === 1 && named[0]) return named[0];
    if (this.name === undefined) throw new NoAdapter(cannotAwait(this.shownFile));
    throw new NoAdapter(
      `${this.shownFile} has to define one adapter named ${this.name} as it loads, and defines ${named.length}`,
    );
  }

  private sourceOf(request: string, importer: string): Source {
    const known = this.sources.get(importer) ?? new Map<string, Source | Error>();
    try {
      if (!known.has(request)) this.sources.set(importer, known.set(request, this.find(request, importer)));
    } catch (thrown) {
      // Libraries look for optional packages at every start.
      this.sources.set(importer, known.set(request, thrown as Error));
    }
    const source = known.get(request)!;
    if (source instanceof Error) throw source;
    return source;
  }
}

class NoAdapter extends InputError {}
