import { posix } from 'node:path';
import { fileError } from '../errors';
import { type Entry, ROOT } from './changes';
import type { Inode } from './inodes';

/** Follows a path as Linux does. */

const MOST_LINKS = 40;
const LONGEST_NAME = 255;

/** When a symbolic link at the end of a path is followed. */
export type Following = 'always' | 'before a slash' | 'without a slash' | 'never';

export interface Place {
  /** Without links or dots. */
  readonly path: string;
  /** The name may be `.` or `..`. */
  readonly entry: Entry;
  readonly inode: Inode | undefined;
  readonly endsInSlash: boolean;
}

const namesOf = (path: string): string[] => path.split('/').filter(Boolean);

export function resolve(absolute: string, following: Following, look: (path: string) => Inode | undefined): Place {
  const names = namesOf(absolute);
  let [parent, folder, links, endsInSlash] = ['/', ROOT, 0, absolute.endsWith('/')];
  for (;;) {
    const name = names.shift() ?? '.';
    if (Buffer.byteLength(name) > LONGEST_NAME) throw fileError('ENAMETOOLONG', 'stat');
    const path = posix.join(parent, name);
    const inode = look(path);
    const isLast = names.length === 0;
    const follows =
      !isLast || following === 'always' || following === (endsInSlash ? 'before a slash' : 'without a slash');
    if (inode?.target !== undefined && follows) {
      if (++links > MOST_LINKS) throw fileError('ELOOP', 'stat');
      if (inode.target.startsWith('/')) [parent, folder] = ['/', ROOT];
      endsInSlash ||= isLast && inode.target.endsWith('/');
      names.unshift(...namesOf(inode.target));
    } else if (isLast) return { path, entry: { folder, name }, inode, endsInSlash };
    else [parent, folder] = [path, existing({ inode, endsInSlash: true }).file];
  }
}

export function existing({ inode, endsInSlash }: Pick<Place, 'inode' | 'endsInSlash'>): Inode {
  if (inode === undefined) throw fileError('ENOENT', 'stat');
  if (endsInSlash && !inode.isFolder) throw fileError('ENOTDIR', 'stat');
  return inode;
}
