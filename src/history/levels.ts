export const LEVELS = [
  'read-committed',
  'snapshot-isolation',
  'strong-snapshot-isolation',
  'serializable',
  'strict-serializable',
] as const;

export type Level = (typeof LEVELS)[number];

export function includesRealTime(level: Level): boolean {
  return level === 'strong-snapshot-isolation' || level === 'strict-serializable';
}

export function isSerializable(level: Level): boolean {
  return level === 'serializable' || level === 'strict-serializable';
}
