import { INITIAL_TAG } from '../history/run';
import type { Server } from '../kernel/server';
import type { ModelInvariant } from '../model/invariants';
import {
  type Deployment,
  type Job,
  lineageOf,
  type Model,
  type Probe,
  type Transaction,
  type VariantDefinition,
} from '../model/model';
import { copyOf } from '../model/rules';
import type { Setting } from '../model/settings';
import { replay } from '../replay/replay';
import { allKeys, type Setup } from '../run/scenario';
import { watch } from '../run/watchdog/watchdog';
import { nearMiss } from '../support/nearest';
import { type GuardedTransaction, hasOwnTransactions } from './guarded-model';

/**
 * A model and its parts may carry fields of the user's own, so an unknown field cannot be refused. One that is nearly
 * a real name was probably meant as that, and then something that the user relies on is not being done.
 */

/** The compiler asks for an entry here whenever one of these types gains a field. */
function fields<Definition>(every: Record<keyof Definition, 1>): string[] {
  return Object.keys(every);
}

const MODEL = fields<Model>({
  name: 1,
  summary: 1,
  promise: 1,
  lockingReads: 1,
  ordersCommits: 1,
  assumesAway: 1,
  assumptions: 1,
  rules: 1,
  settings: 1,
  probes: 1,
  invariants: 1,
  idleRequests: 1,
  closingJob: 1,
  derivedKeys: 1,
  groupOf: 1,
  kindOf: 1,
  wordsFor: 1,
  submit: 1,
  flawOf: 1,
  lacks: 1,
  listen: 1,
  sharingGlobal: 1,
  stepCost: 1,
  programs: 1,
  program: 1,
  deploy: 1,
  begin: 1,
  describe: 1,
  notation: 1,
});
const VARIANT = fields<VariantDefinition<object>>({
  name: 1,
  summary: 1,
  rules: 1,
  promise: 1,
  invariants: 1,
  probes: 1,
});
const SETTING = fields<Setting>({
  name: 1,
  summary: 1,
  default: 1,
  choices: 1,
  range: 1,
  searched: 1,
  isFixed: 1,
  draw: 1,
});
const PROBE = fields<Probe>({ name: 1, applies: 1, crashDuring: 1 });
const CRASH = fields<NonNullable<Probe['crashDuring']>>({ request: 1, handled: 1 });
const INVARIANT = fields<ModelInvariant<object, unknown>>({ name: 1, always: 1, keep: 1, check: 1 });
const JOB = fields<Job<object, unknown>>({ name: 1, run: 1 });
const DEPLOYMENT = fields<Deployment<object, unknown>>({
  cluster: 1,
  servers: 1,
  jobs: 1,
  clockBound: 1,
  clientsShareProcess: 1,
  clientMachine: 1,
  peers: 1,
  callTimeout: 1,
  setUpIn: 1,
});
const SERVER = fields<Server>({
  name: 1,
  role: 1,
  local: 1,
  describeWaits: 1,
  machine: 1,
  rows: 1,
  durable: 1,
  volatile: 1,
  handle: 1,
  recover: 1,
  disturb: 1,
  faults: 1,
  describeRow: 1,
  describe: 1,
});
const TRANSACTION: Record<keyof Transaction, 'number' | 'boolean' | 'function'> = {
  startTs: 'number',
  readsLatest: 'boolean',
  hasTimedOut: 'boolean',
  get: 'function',
  lock: 'function',
  scan: 'function',
  set: 'function',
  commit: 'function',
  abort: 'function',
};

function misspelt(owner: string, part: object | undefined, known: readonly string[]): string[] {
  return Object.keys(part ?? {}).flatMap((field) => slipOf(owner, field, known));
}

function slipOf(owner: string, field: string, known: readonly string[]): string[] {
  const meant = nearMiss(field, known);
  return meant ? [`${owner} has a field ${field}, which is ignored and looks like a slip for ${meant}`] : [];
}

function ofVariant(model: Model): string[] {
  const lineage = lineageOf(model);
  if (lineage === undefined) return [];
  const owner = `the variant ${model.name}`;
  const misplaced = [...MODEL, ...Object.keys(model.rules)];
  return [
    ...lineage.otherFields.flatMap((field) =>
      misplaced.includes(field)
        ? [`${owner} has a field ${field}, which defineVariant ignores; it takes ${VARIANT.join(', ')}`]
        : slipOf(owner, field, [...VARIANT, ...misplaced]),
    ),
    ...ofVariant(lineage.base),
  ];
}

/** A deployment that goes wrong is the failure of a run, and is told as that. */
function ofDeployments(setups: readonly Setup[]): string[] {
  const found: string[] = [];
  try {
    watch(() => {
      // The bench itself deploys machines, and that is slow.
      for (const setup of setups.filter(({ model }) => !model.programs)) {
        const { model, settings } = setup;
        const initial = new Map([...setup.initial].map(([key, value]) => [key, { value, tag: INITIAL_TAG }]));
        const deployment = model.deploy({ rules: model.rules, settings, keys: allKeys(setup), initial });
        found.push(...misspelt('what deploy() returns', deployment, DEPLOYMENT));
        for (const job of deployment.jobs ?? []) found.push(...misspelt('a job', job, JOB));
        for (const server of deployment.servers)
          found.push(...misspelt(`the server ${server.role ?? server.name}`, server, SERVER));
      }
    });
  } catch {}
  return found;
}

/** A transaction is full of fields such as `locks`, so one counts only if it could stand for a real one that is missing. */
function ofTransaction(setup: Setup | undefined): string[] {
  if (setup === undefined || !hasOwnTransactions(setup.model)) return [];
  const transaction = firstTransaction(setup);
  const given: [string, PropertyDescriptor][] = [];
  for (let part = transaction; part && part !== Object.prototype; part = Object.getPrototypeOf(part)) {
    given.push(...Object.entries(Object.getOwnPropertyDescriptors(part)));
  }
  return Object.entries(TRANSACTION).flatMap(([field, type]) => {
    if (field in Object(transaction) || (field === 'lock' && !setup.model.lockingReads)) return [];
    const alike = given.filter(([, { value, get }]) => get || typeof value === type);
    return alike.flatMap(([name]) => slipOf('what begin() returns', name, [field]));
  });
}

function firstTransaction(setup: Setup): object | undefined {
  let first: object | undefined;
  const begin: Model['begin'] = function* (...args) {
    const begun = yield* setup.model.begin(...args);
    if (begun === 'aborted') return begun;
    first = (begun as GuardedTransaction).original;
    throw new Error('the rest of the run is not needed');
  };
  replay({ ...setup, model: copyOf(setup.model, { begin }), transactions: setup.transactions.slice(0, 1) }, []);
  return first;
}

/** A sentence for each near miss. Servers and transactions exist only in a run, so they are looked at in these `setups`. */
export function misspellingsOf(model: Model, setups: readonly Setup[] = []): string[] {
  const { name, settings = [], probes = [], invariants = [], closingJob } = model;
  const found = [
    ...misspelt(`the model ${name}`, model, MODEL),
    ...ofVariant(model),
    ...settings.flatMap((setting) => misspelt(`the setting ${setting.name}`, setting, SETTING)),
    ...probes.flatMap((probe) => [
      ...misspelt(`the probe "${probe.name}"`, probe, PROBE),
      ...misspelt(`crashDuring of the probe "${probe.name}"`, probe.crashDuring, CRASH),
    ]),
    ...invariants.flatMap((invariant) => misspelt(`the invariant ${invariant.name}`, invariant, INVARIANT)),
    ...misspelt('the closing job', closingJob, JOB),
    ...ofDeployments(setups),
    ...ofTransaction(setups[0]),
  ];
  return [...new Set(found)];
}
