import { capitalised } from '../check/violation';
import type { FaultBudget } from '../explore/meaning/budget';
import type { FaultKind } from '../model/faults';
import { type RuleCalls, rulesThatAre } from '../model/rules';
import { deployNodes } from '../run/nodes';
import { failingOperations } from '../run/operations-tried';
import type { Scenario, Setup } from '../run/scenario';
import { watchInput } from '../run/watchdog/watchdog';
import type { Basis } from '../support/basis';
import { lookUp } from '../support/by-name';
import { nearMiss } from '../support/nearest';
import { type Judgement, sentenceOf } from '../support/verdict';

/** Why a sweep or a search that found nothing may have tested nothing. */

export function reasonOf({ reasons }: Pick<Judgement, 'reasons'>): string | undefined {
  return reasons.length > 0 ? capitalised(sentenceOf(reasons)) : undefined;
}

/** Code of the user's that had nothing to do. */
export function idleRules({ model }: Scenario, calls: RuleCalls): string[] {
  const isIdle = (rule: string): boolean => !lookUp(calls, rule);
  const added = rulesThatAre('addition', model.rules);
  const real = Object.keys(model.rules).filter((rule) => !added.includes(rule));
  return [
    ...rulesThatAre('replacement', model.rules)
      .filter(isIdle)
      .map((rule) => `the replaced rule ${rule} was never called, so it was not tested`),
    ...added.filter(isIdle).flatMap((rule) => {
      const meant = nearMiss(rule, real);
      return meant ? [`the rule ${rule} was never called, and looks like a slip for ${meant}`] : [];
    }),
  ];
}

const OPERATION_NAMES = new Map([
  ['r', 'read'],
  ['w', 'write'],
  ['d', 'delete'],
  ['s', 'scan'],
  ['l', 'locking read'],
]);

function idleOperations(basis: Basis): string[] {
  return failingOperations(basis).map((op) =>
    op === 'abort'
      ? 'abort() never once succeeded, so it was not tested'
      : `no transaction with a ${OPERATION_NAMES.get(op) ?? JSON.stringify(op)} ever committed, so that operation was not tested`,
  );
}

export function unstruck(kinds: readonly FaultKind[], { struck }: Basis): FaultKind[] {
  return [...new Set(kinds)].filter((kind) => !struck.includes(kind));
}

/** A disturbance is whatever the servers declare, so a profile cannot force one on servers that declare none. */
export function idleForcedFaults({ faults }: Scenario, basis: Basis, setups: readonly Setup[]): string[] {
  const declares = (setup: Setup): boolean =>
    deployNodes(setup).system.servers.some((each) => each.faults?.length && !each.machine);
  const idle = unstruck(faults.always ?? [], basis).filter(
    (kind) => kind !== 'disturbance' || watchInput(() => setups.some(declares)),
  );
  return idle.map(
    (kind) =>
      `the fault ${kind} never struck the code, so it was not tested, although the profile ${faults.name} forces it`,
  );
}

export function idleBudgets(budget: FaultBudget, basis: Basis): string[] {
  const kinds = { crashes: 'client-crash', drops: 'lost-request', duplicates: 'duplicate' } as const;
  return (['crashes', 'drops', 'duplicates'] as const)
    .filter((option) => budget[option] > 0 && !basis.struck.includes(kinds[option]))
    .map((option) => `--${option} allows for ${option}, but none can reach the code`);
}

export const NO_WRITE = 'no write was ever committed, so there was nothing to check';

/** Transactions that the user wrote out to read or to abort have done all that was asked of them. */
export function lackOfWrites({ transactions }: Scenario, hasCommittedWrite: boolean): string[] {
  const meansToWrite = transactions?.some(
    (operations) =>
      operations.some(({ op }) => ['w', 'd', 'append'].includes(op)) && !operations.some(({ op }) => op === 'abort'),
  );
  return hasCommittedWrite || meansToWrite === false ? [] : [NO_WRITE];
}

/** What ran, or failed to, in a sweep or a search that found nothing. */
export function idleCode(scenario: Scenario, rules: RuleCalls, hasCommittedWrite: boolean, basis: Basis): string[] {
  const noWrite = lackOfWrites(scenario, hasCommittedWrite);
  return [...idleRules(scenario, rules), ...(noWrite.length > 0 ? noWrite : idleOperations(basis))];
}
