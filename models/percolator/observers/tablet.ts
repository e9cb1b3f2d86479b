import type { RequestOf } from '../../../src/modelling';
import type { NotificationProtocol, ObservedTablet } from './types';

/** The operations on the notify column. Gives `undefined` for any other request. */
export function handleNotificationRequest(tablet: ObservedTablet, request: RequestOf<NotificationProtocol>): unknown {
  switch (request.type) {
    case 'notify-scan':
      return firstNotified(tablet, request.key, request.to);
    case 'count-changes':
      return tablet.rules.countChanges(tablet.peek(request.key), request.after, request.upTo);
    case 'weak-notify': {
      const row = tablet.row(request.key);
      row.notify = Math.max(row.notify ?? 0, request.timestamp);
      return 'done';
    }
    case 'clear-notify': {
      const row = tablet.row(request.key);
      if (!tablet.rules.mayClearNotification(row, request.observedAt)) {
        tablet.probe('notification kept for a newer change');
        return 'kept';
      }
      row.notify = null;
      return 'cleared';
    }
  }
}

function firstNotified(tablet: ObservedTablet, from: string, to: string): { key: string } | null {
  const { watched, watchedByKey } = tablet.cluster;
  const last = watchedByKey.get(to)!.position;
  for (let position = watchedByKey.get(from)!.position; position <= last; position++) {
    const { key } = watched[position];
    if (tablet.peek(key).notify !== null) return { key };
  }
  return null;
}
