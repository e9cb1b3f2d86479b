import type { Host } from '../kernel/server';
import type { ModelInvariant } from './invariants';

/** An invariant of each single row, on any server. After a step it looks only at the rows that may have changed. */
export function rowInvariant<Server extends Host>(
  name: string,
  checkRow: (key: string, row: ReturnType<Server['row']>, server: Server) => string | undefined,
): ModelInvariant<object, unknown> {
  return {
    name,
    always: true,
    check(_cluster, hostOf, _history, step) {
      for (const key of step.keys) {
        const server = hostOf(step.server) as Server;
        // A story would take a peek for a read by the server.
        const message = checkRow(key, (server.rows.get(key) ?? server.peek(key)) as never, server);
        if (message !== undefined) return { message, transactions: [], key };
      }
      return undefined;
    },
  };
}

/** The invariant that a number, such as a watermark, never falls on any server of this role, even across a crash. */
export function neverFalls<Server extends Host>(
  name: string,
  role: string,
  measure: (server: Server) => number,
): ModelInvariant<object, unknown, number> {
  return {
    name,
    always: true,
    keep: (server, itsRole) => (itsRole === role ? measure(server as Server) : 0),
    check(_cluster, hostOf, _history, step) {
      if (step.role !== role) return undefined;
      const after = measure(hostOf(step.server) as Server);
      return after < step.before ? `On ${step.server} it fell from ${step.before} to ${after}.` : undefined;
    },
  };
}
