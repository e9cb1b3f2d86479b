import { nameOf } from '../history/run';
import { type GroupOf, groupingOf, isOneGroup } from '../model/groups';
import { placeOfKey } from '../model/keys';
import { InputError } from '../support/input-error';
import { rehearse } from '../workload/rehearsal';
import { allKeys, type Setup } from './scenario';

/** A transaction touched a key that it may not. The model is not to blame. */
export class OutOfReach extends InputError {}

/** Holds one transaction to the run's keys and, if the model has groups of keys, to one of those. */
export class Reach {
  private readonly keys: readonly string[];
  private readonly groupOf: GroupOf | undefined;
  private first: string | undefined = undefined;

  constructor(
    private readonly setup: Setup,
    private readonly id: number,
  ) {
    this.keys = allKeys(setup);
    this.groupOf = groupingOf(setup.model, setup.settings);
  }

  check(key: string): void {
    if (this.keys[placeOfKey(this.keys, key)] !== key) {
      const advice = this.setup.workload ? `; list it in the keys of the workload ${this.setup.workload.name}` : '';
      throw new OutOfReach(
        `${nameOf(this.id)} touches ${JSON.stringify(key)}, which is not a key of this run${advice}`,
      );
    }
    if (this.groupOf === undefined) return;
    this.first ??= key;
    if (this.groupOf(key) === this.groupOf(this.first)) return;
    throw new OutOfReach(
      `${nameOf(this.id)} touches ${this.first} and ${key}, but a transaction of ${this.setup.model.name} must keep to one group of keys, and these are in ${this.groupOf(this.first)} and ${this.groupOf(key)}`,
    );
  }
}

/** Whether the transactions keep to the model's groups of keys, as far as can be told without running them. */
export function keepsToGroups({ model, settings, workload, keys, initial, transactions }: Setup): boolean {
  const groupOf = groupingOf(model, settings);
  if (groupOf === undefined || isOneGroup(keys, groupOf)) return true;
  const planned = transactions.map(({ operations }) => operations);
  return rehearse(workload, keys, planned, initial.size > 0).footprints.every((each) => isOneGroup(each, groupOf));
}

/** For setups that the bench makes up, as in shrinking: gives nothing if a transaction touches a key that it may not. */
export function unlessOutOfReach<Result>(run: () => Result): Result | undefined {
  try {
    return run();
  } catch (thrown) {
    if (thrown instanceof OutOfReach) return undefined;
    throw thrown;
  }
}
