import { getSystemErrorMap } from 'node:util';

/** Errors as Node gives them, for the simulated disk, network and timers. */

const SYSTEM_ERRORS = new Map([...getSystemErrorMap()].map(([errno, [code, text]]) => [code, { errno, text }]));

export function coded(code: string, message: string, Class: ErrorConstructor = Error): Error {
  return Object.assign(new Class(message), { code });
}

export function abortError({ reason }: AbortSignal): Error {
  const error = new Error('The operation was aborted', { cause: reason });
  return Object.assign(error, { name: 'AbortError', code: 'ABORT_ERR' });
}

export function requireCallback(name: string, callback: unknown): void {
  if (typeof callback !== 'function')
    throw coded('ERR_INVALID_ARG_TYPE', `The "${name}" argument must be of type function`, TypeError);
}

export function fileError(code: string, syscall: string, path?: string, dest?: string): NodeJS.ErrnoException {
  const { errno, text } = SYSTEM_ERRORS.get(code) ?? {};
  const paths = [path, dest].flatMap((each) => (each === undefined ? [] : ` '${each}'`)).join(' ->');
  const error = new Error(`${code}: ${text}, ${syscall}${paths}`);
  return Object.assign(error, { errno, code, syscall }, path && { path }, dest && { dest });
}

/** The error of a system call that is not about a file. Only `listen` says what its code means. */
export function systemError(
  code: string,
  syscall: string,
  more: { address?: string; port?: number; hostname?: string } = {},
): Error {
  const { errno, text } = SYSTEM_ERRORS.get(code === 'ENOTFOUND' ? 'EAI_NONAME' : code) ?? {};
  const subject = more.hostname ?? (more.address && `${more.address}:${more.port}`);
  const words = [syscall, syscall === 'listen' ? `${code}: ${text}` : code, subject];
  return Object.assign(new Error(words.filter(Boolean).join(' ')), { errno, code, syscall }, more);
}
