import { Socket } from 'node:net';
import type { Address } from './address';
import {
  type Channel,
  type Connection,
  type Dialect,
  ROLLBACK,
  type Row,
  type Statement,
  StatementError,
} from './dialect';

/** Longer than any wait for a lock that we allow. */
const STATEMENT_MILLISECONDS = 15_000;
const CLOSE_MILLISECONDS = 500;

/** A connection that runs one statement at a time, never waits for ever, and whose errors are classified and redacted. */
export class Session implements Channel {
  isOpen = true;
  /** Ours, because a driver only half closes its own, and a silent server never answers that. */
  private readonly socket = new Socket().setNoDelay();
  private connection: Connection | undefined;
  private rejectPending: ((error: StatementError) => void) | undefined;
  private hasTimedOut = false;

  private constructor(
    private readonly address: Address,
    private readonly dialect: Dialect,
  ) {
    // The next statement reports the error. Without a listener, Node would end the process.
    this.socket.on('error', () => {});
  }

  static async open(address: Address, dialect: Dialect): Promise<Session> {
    const { login, routes } = address.secrets();
    const hasSeveralHosts = routes.some(({ place }) => place !== routes[0].place);
    const failures = new Map<string, { error: StatementError; isFinal: boolean }>();
    for (const route of routes) {
      const earlier = failures.get(route.place);
      if (earlier?.isFinal) continue;
      const session = new Session(address, dialect);
      try {
        const connecting = dialect.connect(session.socket, route, login);
        session.connection = await session.within(login.timeoutMilliseconds, connecting);
        // A replica could not take the writes, and an audit there would miss those that are on their way.
        if (hasSeveralHosts && Number((await session.run({ sql: dialect.readOnlyQuery }))[0][0]) === 1) {
          throw new StatementError('other', undefined, 'the server is read-only');
        }
        address.pin(route);
        return session;
      } catch (thrown) {
        await session.close();
        const error = thrown as StatementError;
        // Clear text is no answer to silence, or to a password that was refused.
        const isRefused = error.code !== undefined && error.code !== dialect.codes.wrongRoute;
        const isFinal = session.connection !== undefined || session.hasTimedOut || isRefused;
        if (earlier?.error.code === undefined) failures.set(route.place, { error, isFinal });
      }
    }
    if (!hasSeveralHosts) throw failures.get(routes[0].place)!.error;
    const causes = [...failures].map(([place, { error }]) => `${place}: ${error.message}`);
    throw new StatementError('lost', undefined, causes.join('; '));
  }

  run(statement: Statement): Promise<Row[]> {
    if (!this.isOpen) return Promise.reject(new StatementError('lost', undefined, 'the connection is closed'));
    // In MySQL, the next BEGIN would commit what a failed rollback left open.
    return this.within(STATEMENT_MILLISECONDS, this.connection!.run(statement), statement === ROLLBACK);
  }

  /** Ends the connection at once, upon which the server rolls back. A statement that is under way fails as `lost`. */
  destroy(cause: string): void {
    this.isOpen = false;
    this.rejectPending?.(new StatementError('lost', undefined, cause));
    this.socket.destroy();
  }

  /** An idle session logs out first, which keeps complaints out of the server's log. */
  async close(): Promise<void> {
    if (this.isOpen && this.connection && !this.rejectPending) {
      this.isOpen = false;
      await this.within(CLOSE_MILLISECONDS, this.connection.end()).catch(() => {});
    }
    this.destroy('the connection was closed');
  }

  /** Waits for the driver, but only so long. Rejects with a `StatementError`, which may also end the session. */
  private within<Answer>(milliseconds: number, request: Promise<Answer>, isFailureFatal = false): Promise<Answer> {
    const timer = setTimeout(() => {
      this.hasTimedOut = true;
      this.destroy(`no answer in ${milliseconds / 1000} s`);
    }, milliseconds);
    return new Promise((resolve, reject) => {
      const settle = <Value>(finish: (value: Value) => void, value: Value): void => {
        clearTimeout(timer);
        this.rejectPending = undefined;
        finish(value);
      };
      this.rejectPending = (error) => settle(reject, error);
      request.then(
        (answer) => settle(resolve, answer),
        (thrown: NodeJS.ErrnoException) => {
          const { kind, code } = this.dialect.classify(thrown);
          // A host with several addresses fails with an error that has a code and no message.
          const error = new StatementError(kind, code, this.address.redact(thrown.message || String(thrown.code)));
          settle(reject, error);
          if (kind === 'lost' || isFailureFatal) this.destroy(error.message);
        },
      );
    });
  }
}
