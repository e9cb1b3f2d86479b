import type { RunHistory } from '../history/run';
import type { Database } from './database';
import type { Isolation } from './dialect';
import type { Exchange } from './order';
import { cellOf } from './table';

/**
 * An order as SQL that stands by itself: the statements that were sent, with their parameters written in. Every line is
 * a statement or a comment, with no colour or indent, so that any part can be pasted into a terminal.
 */
export function reproductionOf(
  { table, server }: Database,
  isolation: Isolation,
  history: RunHistory,
  exchanges: readonly Exchange[],
): string {
  const setUp = [table.create, ...table.fill(history.initial)].map((statement) => table.show(statement));
  const lines = ['-- Session 1: set up', ...setUp];
  const begun = new Set<number>();
  for (const [index, exchange] of exchanges.entries()) {
    const { session, statement } = exchange;
    if (session !== exchanges[index - 1]?.session) lines.push('', `-- Session ${session} (T${session})`);
    if (!begun.has(session)) lines.push(...server.prepare(isolation).map((sql) => `${sql};`));
    begun.add(session);
    const result = resultOf(exchange);
    lines.push(result === undefined ? table.show(statement) : `${table.show(statement)}  -- ${result}`);
  }
  const final = history.transactions.at(-1)!.accesses.filter(({ value }) => value !== null);
  const select = `SELECT k, v FROM ${table.name} ORDER BY k;  -- ${showPairs(final)}`;
  return [...lines, '', '-- Session 1: see the result, and clean up', select, table.show(table.drop)].join('\n');
}

function resultOf({ statement, blocked, rows = [], error }: Exchange): string | undefined {
  const pairs = rows.map(cellOf).map(([key, { value }]) => ({ key, value }));
  const answer = error ? `fails: ${error.message}` : statement.sql.startsWith('SELECT') ? showPairs(pairs) : undefined;
  const wait = blocked === 'guessed' ? 'seems to wait' : 'waits';
  return blocked ? `${wait} for a lock${answer ? `, then ${answer}` : ''}` : answer;
}

/** Keys are escaped because the text goes into a comment, which a line break in a key would end. */
function showPairs(pairs: readonly { key: string; value: unknown }[]): string {
  const shown = pairs.map(({ key, value }) => `${JSON.stringify(key).slice(1, -1)} = ${JSON.stringify(value)}`);
  return shown.join(', ') || 'no rows';
}
