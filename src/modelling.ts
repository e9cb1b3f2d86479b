/** The public API for writing models, variants, workloads and fault profiles. `percolab` exports all of it. */

import * as levels from './history/levels';
import * as history from './history/run';
import * as effects from './kernel/effects';
import * as invariants from './model/common-invariants';
import * as faults from './model/faults';
import * as keys from './model/keys';
import * as models from './model/model';

export type { Machine, MachineRules } from './explore/machine';
export type { Level } from './history/levels';
export type { Outcome } from './history/observed';
export type { Access, RunHistory, TransactionRecord, Value, Version } from './history/run';
export type { Address, Again, Process, ReplyOf, RequestOf, Timeout, UnsentCall } from './kernel/effects';
export type { Client } from './kernel/participant';
export type { Host, Later, Lease, Server } from './kernel/server';
export type { FaultKind, FaultProfile } from './model/faults';
export type { Breach, ModelInvariant, ServerStep } from './model/invariants';
export type {
  Aborted,
  Blueprint,
  Deployment,
  Job,
  JobTransaction,
  Model,
  Probe,
  Scope,
  Store,
  Transact,
  Transaction,
} from './model/model';
export type { Setting, Settings } from './model/settings';
export type { Random } from './support/random';
export type { Draw, Invariant, Operation, PlannedTransaction, Workload } from './workload/workload';

// Aliases, since `export { name } from` compiles to a getter, which a model would pay for at every step.
export import includesRealTime = levels.includesRealTime;
export import isSerializable = levels.isSerializable;
export import readsOneState = levels.readsOneState;
export import nameOf = history.nameOf;
export import showValue = history.showValue;
export import again = effects.again;
export import all = effects.all;
export import backOff = effects.backOff;
export import call = effects.call;
export import quorum = effects.quorum;
export import ready = effects.ready;
export import retry = effects.retry;
export import sleep = effects.sleep;
export import sleepUntil = effects.sleepUntil;
export import FAULT_KINDS = faults.FAULT_KINDS;
export import keysBetween = keys.keysBetween;
export import splitKeys = keys.splitKeys;
export import neverFalls = invariants.neverFalls;
export import rowInvariant = invariants.rowInvariant;
export import defineModel = models.defineModel;
export import defineVariant = models.defineVariant;
