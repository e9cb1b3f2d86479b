import { createHash } from 'node:crypto';

/** SHA-256 in hexadecimal, or its first digits. */
export function hash(content: string | Uint8Array, digits?: number): string {
  return createHash('sha256').update(content).digest('hex').slice(0, digits);
}

/** Line ends make no difference, since Git may change them. */
export function hashOfText(text: string): string {
  return hash(text.replaceAll('\r\n', '\n'));
}
