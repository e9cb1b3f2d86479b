import type { ReplyOf, RequestOf } from '../../../src/modelling';
import type { AdvisoryProtocol } from './advisory-locks';
import type { NotificationProtocol } from './types';

/** Words for the requests that observers add. Gives `undefined` for any other. */
export function describeNotificationRequest(
  request: RequestOf<NotificationProtocol & AdvisoryProtocol>,
  reply: ReplyOf<NotificationProtocol> | undefined,
): { request?: string; reply?: string } | undefined {
  switch (request.type) {
    case 'notify-scan':
      return {
        request: request.to === request.key ? '' : `to ${request.to}`,
        reply: typeof reply === 'object' ? `${reply?.key ?? 'nothing'} is notified` : undefined,
      };
    case 'count-changes':
      return { request: `after ${request.after}, up to ${request.upTo}` };
    case 'weak-notify':
      return { request: `at ${request.timestamp}` };
    case 'clear-notify':
      return { request: `observed at ${request.observedAt}` };
    case 'claim':
    case 'release':
      return { request: '' };
    default:
      return undefined;
  }
}
