import type { Address, Host, RequestOf, Server } from '../../src/modelling';

export interface LockServiceProtocol {
  'session-check': { request: { owner: string }; reply: 'alive' | 'ended' };
}

export const LOCK_SERVICE: Address<LockServiceProtocol> = 'lock-service';

const SESSION_MILLISECONDS = 100;

/** The paper's Chubby, which knows whose session lease has run out. */
export const lockService: Server<Host, RequestOf<LockServiceProtocol>> = {
  name: LOCK_SERVICE,
  role: 'lock-service',
  handle: (host, { owner }) => (host.sessionExpired(owner, SESSION_MILLISECONDS) ? 'ended' : 'alive'),
};
