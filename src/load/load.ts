import { readFileSync, realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Model } from '../model/model';
import { Programs } from '../nodes/cluster/programs';
import type { Kind as CodeKind } from '../nodes/model';
import type { AdapterDefinition, ClusterDefinition } from '../nodes/types';
import type { Scenario, ScenarioSpec } from '../run/scenario';
import { Hang, watchInput } from '../run/watchdog/watchdog';
import { InputError } from '../support/input-error';
import { cannotAwait, loadingError } from '../support/mistakes';
import { Modules, StillLoading } from '../support/modules';
import { framesOf, isUsers } from '../support/user-frame';
import type { Kind } from './shapes';
import { Sources, type Substitutes } from './sources';

const EXTENSION = /\.[cm]?[jt]s$/i;
const LARGEST_NODE_MEBIBYTES = 512;
const NODE_SCRIPT = /^#!.*\bnode\b/;
const TEST_FILE = /\.(test|spec)\.\w+$/;

/** Whether a name given for a model, workload or fault profile is a file's. */
export function isFileName(name: string): boolean {
  return EXTENSION.test(name) || name.includes('/') || /\.wasm$/i.test(name);
}

/** Users' files, as this thread has loaded them. */
class Loader {
  readonly modules = new Modules((request, importer) => this.sources.find(request, importer, false), require);
  /** The adapters whose files have a top-level `await`, which this thread cannot wait for. */
  readonly awaiting = new Map<string, Model>();
  readonly nodes = new Map<string, Model>();
  /** The file that is being loaded. */
  entry: string | undefined = undefined;

  constructor(readonly sources: Sources) {}
}

let loader = new Loader(new Sources());

/** Loaded on demand, as is each other kind of node, so that built-in models start no slower for them. */
const realm = (): typeof import('../nodes/javascript/realm') => require('../nodes/javascript/realm');

export function hasToAwait(file: string): boolean {
  return loader.awaiting.has(resolve(file));
}

export function exportsOf(file: string): unknown {
  return loader.modules.require(file);
}

/** A copy of the scenario of its own, loaded afresh from the given code. All else goes on using the code on disk. */
export function resolveSubstituted(spec: ScenarioSpec, code: Substitutes): Scenario {
  const plain = loader;
  loader = new Loader(new Sources(code));
  try {
    const copy = exportsOf(require.resolve('./resolve')) as { resolveScenario(spec: ScenarioSpec): Scenario };
    return copy.resolveScenario(spec);
  } finally {
    loader = plain;
  }
}

/** The model of the adapter that a file defines as it loads. Without a definition, that is its default export. */
export function adapterIn(file = loader.entry ?? callingFile(), definition?: AdapterDefinition): Model {
  const find = loader.sources.findFresh;
  const isLoadable =
    file !== undefined && (file === loader.entry || (file !== process.argv[1] && !TEST_FILE.test(file)));
  return realm().javaScriptModel({ file: isLoadable ? file : undefined, find }, definition);
}

/** The model of the cluster that `file` defines. */
export function clusterIn(file: string, definition: ClusterDefinition): Model {
  const find = loader.sources.findFresh;
  const programs = new Programs(definition, (path, subject) => {
    try {
      return find(/^[./]/.test(path) ? path : `./${path}`, file).file;
    } catch (thrown) {
      throw Object(thrown).code === 'MODULE_NOT_FOUND'
        ? new InputError(`${subject} ${path}, and there is no such file`)
        : thrown;
    }
  });
  return realm().javaScriptCluster({ file, find }, programs);
}

/** The model of a Maelstrom node, whose file is relative to the working directory. */
export function loadNode(given: string): Model {
  const stats = statSync(given, { throwIfNoEntry: false });
  if (!stats?.isFile())
    throw new InputError(stats ? `${given} is not a file; give the node's own` : `there is no file ${given}`);
  if (stats.size > LARGEST_NODE_MEBIBYTES * 2 ** 20)
    throw new InputError(`${given} is larger than ${LARGEST_NODE_MEBIBYTES} MiB`);
  const file = realpathSync(given);
  const { nodes, sources } = loader;
  if (!nodes.has(file)) {
    const { maelstromModel } = require('../nodes/maelstrom/model') as typeof import('../nodes/maelstrom/model');
    const bytes = readFileSync(file);
    const isScript = EXTENSION.test(file) || NODE_SCRIPT.test(bytes.toString('latin1', 0, 200));
    const model = maelstromModel(file, isScript ? scriptNodes(file, sources) : wasiNodes(given, bytes));
    // Instrumented code may run only within a seed, and the code as it is has been tried already.
    nodes.set(file, sources.hasSubstitutes ? { ...model, flawOf: () => undefined } : model);
  }
  return nodes.get(file)!;
}

function scriptNodes(file: string, sources: Sources): CodeKind {
  const programOf = (name: string) => ({ name, file, args: [], env: {}, hosts: [name], hasPipes: true });
  return realm().javaScriptMachines({ file, find: sources.findFresh }, programOf);
}

function wasiNodes(file: string, bytes: Buffer): Pick<CodeKind, 'runtime'> {
  const { readBinary } = require('../nodes/wasi/binary') as typeof import('../nodes/wasi/binary');
  const { wasiRuntimes } = require('../nodes/wasi/runtime') as typeof import('../nodes/wasi/runtime');
  return { runtime: wasiRuntimes(readBinary(file, bytes)) };
}

/** The file whose loading, or running, has led to this call: the last of the user's frames that follow each other. */
function callingFile(): string | undefined {
  const frames = framesOf(new Error().stack ?? '');
  const first = frames.findIndex(isUsers);
  const end = frames.findIndex((frame, at) => at > first && !isUsers(frame));
  return first < 0 ? undefined : frames.at(end < 0 ? -1 : end - 1)!.file;
}

/** The default export of a user's file, which is relative to the working directory. */
export function loadDefault<Export>(kind: Kind, file: string): Export {
  const path = resolve(file);
  const orNode = kind === 'model' ? ', or give a Maelstrom node with --node' : '';
  if (!EXTENSION.test(file))
    throw new InputError(`${file} is not a ${kind} file, whose name ends in .ts or .js${orNode}`);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw new InputError(`there is no ${kind} file ${file}`);
  if (kind === 'model' && hasToAwait(file)) return loader.awaiting.get(path) as Export;
  // A user's line can lie deeper than the ten frames that a stack holds by default.
  Error.stackTraceLimit = Math.max(Error.stackTraceLimit, 30);
  let exports: { default?: unknown; __esModule?: boolean } | undefined;
  loader.entry = path;
  try {
    exports = watchInput(() => exportsOf(path)) as typeof exports;
  } catch (thrown) {
    // A file that throws is forgotten, but not one that the watchdog has ended.
    if (Object(thrown).cause instanceof Hang) loader = new Loader(loader.sources);
    if (!(thrown instanceof StillLoading)) throw loadingError(file, thrown);
    if (kind !== 'model') throw new InputError(cannotAwait(file));
    const adapter = watchInput(() => adapterIn(path));
    loader.awaiting.set(path, adapter);
    return adapter as Export;
  } finally {
    loader.entry = undefined;
  }
  const loaded = exports?.default ?? exports;
  if (!loaded || Object.keys(loaded).length === 0 || (loaded === exports && exports.__esModule)) {
    throw new InputError(`${file} has no default export; put \`export default\` before the ${kind}${orNode}`);
  }
  const subject = `the default export of ${file}`;
  const hasInPlaceOfDeploy = (field: string): boolean =>
    kind === 'model' && field in Object(loaded) && !('deploy' in Object(loaded));
  if (hasInPlaceOfDeploy('open')) throw new InputError(`${subject} looks like an adapter; wrap it in defineAdapter()`);
  if (hasInPlaceOfDeploy('nodes')) throw new InputError(`${subject} looks like a cluster; wrap it in defineCluster()`);
  return checked(kind, loaded as Export, `${subject} is `);
}

/** A user's definition, if it has the right shape. */
export function checked<Definition>(kind: Kind, definition: Definition, subject = ''): Definition {
  // Loaded late, so that a run of built-in models never pays for the validator.
  const flaw = (require('./shapes') as typeof import('./shapes')).flawOf(kind, definition);
  if (flaw) throw new InputError(`${subject}not ${kind === 'adapter' ? 'an' : 'a'} ${kind}: ${flaw}`);
  return definition;
}
