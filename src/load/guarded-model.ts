import { catalogue } from '../../models';
import type { Process } from '../kernel/effects';
import type { Deployment, Model, Transaction } from '../model/model';
import { ModelFailure } from '../model/model-failure';
import { copyOf, refusePromise } from '../model/rules';
import { InputError } from '../support/input-error';
import { inOneLine } from '../support/words';

/** A user's own `deploy` and `begin`, watched for mistakes that would be blamed on the protocol, or go unnoticed. */

const ADVICE = '; to wait, write it as a generator and use yield*';
const SERVER_CODE = ['handle', 'recover', 'disturb', 'volatile'] as const;

const guardedBegins = new WeakSet<Model['begin']>();

type ResultCheck = (method: string, result: unknown) => void;

/** Built-in models are left as they are, which keeps them quick, and so is one that can check its own code. */
export function guardedModel(model: Model): Model {
  if (model.lacks || model.submit) return model;
  const isOwn = (part: 'begin' | 'deploy'): boolean => catalogue.every((entry) => entry.model[part] !== model[part]);
  const deploy: Model['deploy'] = (blueprint) => checkedDeployment(model.deploy(blueprint));
  const begin: Model['begin'] = function* (...args) {
    const transaction = yield* checked('begin', model.begin(...args));
    if (transaction === 'aborted') return transaction;
    if (Object(transaction) !== transaction) throw mistake(`begin gave ${inOneLine(transaction)}, not a transaction`);
    return guardedTransaction(transaction);
  };
  if (isOwn('begin')) guardedBegins.add(begin);
  return copyOf(model, { ...(isOwn('deploy') && { deploy }), ...(isOwn('begin') && { begin }) });
}

/** Whether the model's `begin` is a user's, and so gives a `GuardedTransaction`. */
export function hasOwnTransactions({ begin }: Model): boolean {
  return guardedBegins.has(begin);
}

export type GuardedTransaction = Transaction & { readonly original: Transaction };

function guardedTransaction(original: Transaction): GuardedTransaction {
  const guarded =
    <Result>(method: keyof Transaction, checkResult?: ResultCheck) =>
    (...args: unknown[]): Process<Result> => {
      const code = original[method];
      if (typeof code !== 'function') throw mistake(`begin gave a transaction that has no ${method}`);
      return checked(method, Reflect.apply(code, original, args), checkResult);
    };
  return {
    original,
    startTs: original.startTs,
    readsLatest: original.readsLatest,
    get: guarded('get', checkVersion),
    lock: original.lock && guarded('lock', checkVersion),
    scan: guarded('scan', checkVersions),
    set: guarded('set'),
    commit: guarded('commit'),
    abort: guarded('abort'),
  };
}

function* checked<Result>(method: string, process: Process<Result>, checkResult?: ResultCheck): Process<Result> {
  if (typeof process !== 'object' || process?.[Symbol.iterator] === undefined) {
    if (process instanceof Promise || Symbol.asyncIterator in Object(process)) refusePromise(method, process, ADVICE);
    throw mistake(`${method} is not a generator; write it as *${method}(...), or return ready(...)`);
  }
  const result = yield* process;
  if (result instanceof Promise) refusePromise(method, result, ADVICE);
  if (result !== 'aborted') checkResult?.(method, result);
  return result;
}

function checkVersion(method: string, version: unknown): void {
  if (version === null || Object(version).tag !== undefined) return;
  throw mistake(`${method} gave ${inOneLine(version)}, not null or a version, { value, tag }, as set was given it`);
}

function checkVersions(method: string, versions: unknown): void {
  if (typeof Object(versions).get === 'function') return;
  throw mistake(`${method} gave ${inOneLine(versions)}, not a Map from keys to versions`);
}

function checkedDeployment(deployment: Deployment<object, unknown>): Deployment<object, unknown> {
  if (deployment instanceof Promise) refusePromise('deploy', deployment);
  if (!Array.isArray(deployment?.servers)) throw new InputError('deploy must return { cluster, servers: [...] }');
  for (const server of deployment.servers) {
    for (const part of SERVER_CODE) refuseAsync(server[part], part, server.name);
  }
  for (const job of deployment.jobs ?? []) refuseAsync(job.run, 'run', job.name);
  return deployment;
}

function refuseAsync(code: object | undefined, part: string, owner: string): void {
  if (!code?.constructor.name.startsWith('Async')) return;
  throw new InputError(`${part} of ${owner} cannot be async, since a run cannot wait for a promise`);
}

function mistake(clause: string): ModelFailure {
  return new ModelFailure('model-error', `The model's ${clause}.`);
}
