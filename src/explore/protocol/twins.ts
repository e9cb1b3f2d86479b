import { canonical } from '../../kernel/data';
import { clientName, transactionName } from '../../scenario/client';
import type { Setup } from '../../scenario/scenario';
import type { PlannedTransaction } from '../../scenario/workload';

/** Equal for transactions that can take each other's place. */
export function likenessOf({ model, settings }: Setup, { id, operations }: PlannedTransaction): string {
  return canonical([operations, model.kindOf?.(transactionName(id), settings)]);
}

/**
 * For each client whose transactions are the same as an earlier one's, the latest such client. Twins differ only in
 * their names, so any run can be renamed to have them first act, their begins aside, in order.
 */
export function elderTwins(setup: Setup): Map<string, string> {
  const { transactions } = setup;
  const latest = new Map<string, string>();
  const elders = new Map<string, string>();
  for (const client of new Set(transactions.map((transaction) => transaction.client))) {
    const plan = canonical(
      transactions.filter((each) => each.client === client).map((each) => likenessOf(setup, each)),
    );
    const elder = latest.get(plan);
    if (elder !== undefined) elders.set(clientName(client), elder);
    latest.set(plan, clientName(client));
  }
  return elders;
}
