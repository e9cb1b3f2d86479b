import { constants, Dirent, type Stats } from 'node:fs';
import { posix } from 'node:path';
import { fileError } from '../errors';
import {
  bytesOf,
  encoded,
  flagsOf,
  type Given,
  integerOf,
  invalid,
  millisecondsOf,
  modeOf,
  optionsOf,
  pathOf,
  positionOf,
  spanOf,
} from './arguments';
import { type Disk, worded } from './disk';
import type { Inode } from './inodes';
import type { Following } from './paths';

/**
 * The functions of `node:fs`, each written once for all its forms. A call yields before each system call that takes time,
 * and names it. The synchronous form goes straight on, and the others wait there.
 */

export type FileCall<Result = unknown> = Generator<readonly [syscall: string, path: string], Result, void>;
type Call<Result> = (disk: Disk, file: Given, ...rest: Given[]) => FileCall<Result>;

const { O_WRONLY, O_CREAT, O_EXCL, S_IFMT, X_OK, COPYFILE_EXCL } = constants;
const NAME_LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';
const DIRENT_TYPES = { file: 1, folder: 2, link: 3 };
/** A terabyte of ext4, half of it free. */
const FILE_SYSTEM = {
  type: 0xef53,
  bsize: 4096,
  blocks: 2 ** 28,
  bfree: 2 ** 27,
  bavail: 2 ** 27,
  files: 2 ** 26,
  ffree: 2 ** 25,
};

/** Does `work` on a descriptor or handle, or on a file that is opened for it. */
function* withFile<Result>(
  disk: Disk,
  file: Given,
  flags: string | number,
  mode: unknown,
  work: (fd: number) => FileCall<Result>,
): FileCall<Result> {
  const given: number | undefined = typeof file === 'number' ? file : file?.fd;
  const fd = given ?? (yield* CALLS.open(disk, file, flags, mode));
  try {
    return yield* work(fd);
  } finally {
    if (given === undefined) disk.close(fd);
  }
}

function waitOn(disk: Disk, syscall: string, fd: unknown): readonly [string, string] {
  return [syscall, disk.pathOf(integerOf('fd', fd, 0))];
}

/** As in Linux, `fstat` takes a descriptor, `lstat` does not follow a link, and so on. */
function onInode<Result>(
  syscall: string,
  prepare: (...rest: Given[]) => (disk: Disk, file: string | number, following: Following) => Result,
): Call<Result> {
  return function* (disk, given, ...rest) {
    const file = syscall.startsWith('f') ? given : pathOf(given);
    const work = prepare(...rest);
    yield syscall.startsWith('f') ? waitOn(disk, syscall, file) : [syscall, file];
    return work(disk, file, syscall.startsWith('l') ? 'before a slash' : 'always');
  };
}

function stating(syscall: string): Call<Stats> {
  return onInode(
    syscall,
    (options) => (disk, file, following) => disk.inodeOf(syscall, file, following).stat(options?.bigint),
  );
}

function setting(syscall: string, prepare: (...rest: Given[]) => (inode: Inode) => Partial<Inode>): Call<void> {
  return onInode(syscall, (...rest) => {
    const changed = prepare(...rest);
    return (disk, file, following) => {
      const inode = disk.inodeOf(syscall, file, following);
      Object.assign(inode, changed(inode), { ctime: Date.now() });
    };
  });
}

type Setter = Parameters<typeof setting>[1];

const newMode: Setter = (given) => {
  const permissions = modeOf(given) & ~S_IFMT;
  return ({ mode }) => ({ mode: (mode & S_IFMT) | permissions });
};
const newOwner: Setter = (uid, gid) => (old) => ({ uid: uid < 0 ? old.uid : uid, gid: gid < 0 ? old.gid : gid });
const newTimes: Setter = (atime, mtime) => {
  const times = { atime: millisecondsOf(atime), mtime: millisecondsOf(mtime) };
  return () => times;
};

function syncing(syscall: string): Call<void> {
  return function* (disk, fd) {
    const begun = disk.count;
    yield waitOn(disk, 'sync', fd);
    disk.sync(fd, syscall, begun);
  };
}

function onTwoPaths(syscall: 'rename' | 'link' | 'symlink'): Call<void> {
  return function* (disk, from, to) {
    const paths = [pathOf(from), pathOf(to)] as const;
    yield [syscall, paths[syscall === 'rename' ? 0 : 1]];
    disk[syscall](...paths);
  };
}

/** Gives nothing for a name that is free. */
function kindOf(
  disk: Disk,
  path: string,
  following: Following = 'before a slash',
): keyof typeof DIRENT_TYPES | undefined {
  try {
    const inode = disk.inodeOf('lstat', path, following);
    return inode.isFolder ? 'folder' : inode.target === undefined ? 'file' : 'link';
  } catch (thrown) {
    if (Object(thrown).code === 'ENOENT') return undefined;
    throw thrown;
  }
}

function entriesIn(disk: Disk, syscall: string, path: string, options: Given): Dirent[] {
  return disk.namesIn(syscall, path).flatMap((name) => {
    const kind = kindOf(disk, `${path}/${name}`) ?? 'file';
    const entry: Dirent = Reflect.construct(Dirent, [encoded(name, options), DIRENT_TYPES[kind], path]);
    const isEntered = options.recursive && kind === 'folder';
    return [entry, ...(isEntered ? entriesIn(disk, syscall, posix.join(path, name), options) : [])];
  });
}

/** Gives the first folder that had to be made. */
function makeFolders(disk: Disk, path: string, mode: number): string | undefined {
  try {
    disk.mkdir(path, mode);
    return path;
  } catch (thrown) {
    const { code } = Object(thrown);
    if (code === 'EEXIST' && disk.inodeOf('mkdir', path).isFolder) return undefined;
    if (code !== 'ENOENT' || path === '') throw thrown;
    const first = makeFolders(disk, posix.dirname(path), mode);
    const last = makeFolders(disk, path, mode);
    return first ?? last;
  }
}

/** One of Node's own errors that wrap a system's. */
function refusal(code: string, cause: string, syscall: string, path: string): Error {
  return Object.assign(fileError(cause, syscall, path), { code });
}

export const CALLS = {
  stat: stating('stat'),
  lstat: stating('lstat'),
  fstat: stating('fstat'),
  chmod: setting('chmod', newMode),
  fchmod: setting('fchmod', newMode),
  chown: setting('chown', newOwner),
  lchown: setting('lchown', newOwner),
  fchown: setting('fchown', newOwner),
  utimes: setting('utime', newTimes),
  lutimes: setting('lutime', newTimes),
  futimes: setting('futime', newTimes),
  fsync: syncing('fsync'),
  fdatasync: syncing('fdatasync'),
  rename: onTwoPaths('rename'),
  link: onTwoPaths('link'),
  symlink: onTwoPaths('symlink'),
  access: onInode('access', (wanted) => (disk, path) => {
    const inode = disk.inodeOf('access', path);
    if (wanted & X_OK && !inode.isFolder && !(inode.mode & 0o111)) throw fileError('EACCES', 'access', `${path}`);
  }),
  statfs: onInode('statfs', (options) => (disk, path) => {
    disk.inodeOf('statfs', path);
    return Object.fromEntries(Object.entries(FILE_SYSTEM).map(([name, n]) => [name, options?.bigint ? BigInt(n) : n]));
  }),
  realpath: onInode('realpath', (options) => (disk, path) => encoded(disk.realPath('realpath', `${path}`), options)),
  readlink: onInode('readlink', (options) => (disk, path) => {
    const { target } = disk.inodeOf('readlink', path, 'before a slash');
    if (target === undefined) throw fileError('EINVAL', 'readlink', `${path}`);
    return encoded(target, options);
  }),

  *readdir(disk: Disk, given: Given, choices?: Given): FileCall<unknown[]> {
    const [path, options] = [pathOf(given), optionsOf(choices)];
    yield ['scandir', path];
    if (options.withFileTypes) return entriesIn(disk, 'scandir', path, options);
    if (!options.recursive) return disk.namesIn('scandir', path).map((name) => encoded(name, options));
    const below = ({ parentPath, name }: Dirent): string => posix.relative(path, posix.join(parentPath, name));
    return entriesIn(disk, 'scandir', path, { recursive: true }).map((entry) => encoded(below(entry), options));
  },
  *opendir(disk: Disk, given: Given, options?: Given): FileCall<object> {
    const path = pathOf(given);
    yield ['opendir', path];
    const entries = entriesIn(disk, 'opendir', path, optionsOf(options));
    const readSync = (): Dirent | null => entries.shift() ?? null;
    const later = (work: () => unknown) => (callback?: Given) =>
      callback ? process.nextTick(callback, null, work()) : Promise.resolve(work());
    return {
      ...{ path, readSync, closeSync() {}, read: later(readSync), close: later(() => {}) },
      async *[Symbol.asyncIterator]() {
        yield* entries.splice(0);
      },
    };
  },
  *open(disk: Disk, path: Given, flags?: string | number, mode?: unknown): FileCall<number> {
    const args = [pathOf(path), flagsOf(flags ?? 'r'), modeOf(mode ?? 0o666)] as const;
    yield ['open', args[0]];
    return disk.open(...args);
  },
  *close(disk: Disk, fd: number): FileCall<void> {
    yield waitOn(disk, 'close', fd);
    disk.close(fd);
  },
  *read(disk: Disk, fd: number, buffer: Given, ...rest: Given[]): FileCall<number> {
    const [into, position] = spanOf(buffer, ...rest);
    yield waitOn(disk, 'read', fd);
    return into.length === 0 ? 0 : disk.read(fd, into, position);
  },
  *readv(disk: Disk, fd: number, buffers: readonly Given[], position?: Given): FileCall<number> {
    const start = positionOf(position);
    yield waitOn(disk, 'read', fd);
    return buffers.reduce(
      (sum, each) => sum + disk.read(fd, bytesOf(each), start === undefined ? start : start + sum),
      0,
    );
  },
  *write(disk: Disk, fd: number, data: Given, ...rest: Given[]): FileCall<number> {
    const [bytes, position] =
      typeof data === 'string' ? [bytesOf(data, rest[1]), positionOf(rest[0])] : spanOf(data, ...rest);
    yield waitOn(disk, 'write', fd);
    return disk.write(fd, bytes, position);
  },
  writev(disk: Disk, fd: number, buffers: readonly Given[], position?: Given): FileCall<number> {
    return CALLS.write(disk, fd, Buffer.concat(buffers.map((each) => bytesOf(each))), { position });
  },
  *ftruncate(disk: Disk, fd: number, given = 0): FileCall<void> {
    const length = Math.max(0, integerOf('len', given, Number.MIN_SAFE_INTEGER));
    yield waitOn(disk, 'truncate', fd);
    disk.truncate(fd, length);
  },
  *unlink(disk: Disk, path: Given): FileCall<void> {
    yield ['unlink', pathOf(path)];
    disk.remove('unlink', pathOf(path));
  },
  *rmdir(disk: Disk, path: Given, options?: Given): FileCall<void> {
    if (options?.recursive && kindOf(disk, pathOf(path)) === 'folder') return yield* CALLS.rm(disk, path, options);
    yield ['rmdir', pathOf(path)];
    disk.remove('rmdir', pathOf(path));
  },
  *rm(disk: Disk, given: Given, options?: Given): FileCall<void> {
    const path = pathOf(given);
    yield ['lstat', path];
    const kind = kindOf(disk, path);
    if (kind === undefined && options?.force) return;
    if (kind === undefined) throw fileError('ENOENT', 'lstat', path);
    if (kind !== 'folder') return disk.remove('unlink', path);
    if (!options?.recursive) throw refusal('ERR_FS_EISDIR', 'EISDIR', 'rm', path);
    for (const name of disk.namesIn('scandir', path))
      yield* CALLS.rm(disk, `${path}/${name}`, { ...options, force: true });
    disk.remove('rmdir', path);
  },
  *mkdir(disk: Disk, given: Given, options?: Given): FileCall<string | undefined> {
    const { recursive, mode } = typeof options === 'object' ? Object(options) : { mode: options };
    const [path, permissions] = [pathOf(given), modeOf(mode ?? 0o777)];
    yield ['mkdir', path];
    if (!recursive) return void disk.mkdir(path, permissions);
    return worded('mkdir', [path], () => makeFolders(disk, path, permissions));
  },
  *mkdtemp(disk: Disk, prefix: Given, options?: Given): FileCall<string | Buffer> {
    const letters = Array.from({ length: 6 }, () => NAME_LETTERS[Math.floor(Math.random() * NAME_LETTERS.length)]);
    const path = pathOf(prefix) + letters.join('');
    yield ['mkdir', path];
    worded('mkdtemp', [path], () => disk.mkdir(path, 0o700));
    return encoded(path, options);
  },
  truncate(disk: Disk, file: Given, length?: number): FileCall<void> {
    return withFile(disk, file, 'r+', undefined, (fd) => CALLS.ftruncate(disk, fd, length));
  },
  *readFile(disk: Disk, file: Given, options?: Given): FileCall<Buffer | string> {
    const { encoding, flag } = optionsOf(options);
    return yield* withFile(disk, file, flag ?? 'r', undefined, function* (fd) {
      yield waitOn(disk, 'read', fd);
      const bytes = Buffer.alloc(disk.inodeOf('fstat', fd).size);
      const read = bytes.subarray(0, disk.read(fd, bytes));
      return encoding && encoding !== 'buffer' ? read.toString(encoding) : read;
    });
  },
  *writeFile(disk: Disk, file: Given, data: Given, options?: Given): FileCall<void> {
    const { encoding, flag, mode, flush } = optionsOf(options);
    const bytes = bytesOf(data, encoding);
    yield* withFile(disk, file, flag ?? 'w', mode, function* (fd) {
      for (let done = 0; done < bytes.length; ) done += yield* CALLS.write(disk, fd, bytes, done);
      if (flush) yield* CALLS.fsync(disk, fd);
    });
  },
  appendFile(disk: Disk, file: Given, data: Given, options?: Given): FileCall<void> {
    const given = typeof options === 'string' ? { encoding: options } : options;
    return CALLS.writeFile(disk, file, data, { ...given, flag: given?.flag ?? 'a' });
  },
  *copyFile(disk: Disk, given: Given, dest: Given, choice = 0): FileCall<void> {
    const paths = [pathOf(given), pathOf(dest)] as const;
    yield ['copy', paths[0]];
    worded('copyfile', paths, () => {
      const source = disk.inodeOf('open', paths[0]);
      const fd = disk.open(paths[1], O_WRONLY | O_CREAT | (choice & COPYFILE_EXCL ? O_EXCL : 0));
      try {
        const copy = disk.inodeOf('open', fd);
        if (copy === source) return;
        disk.truncate(fd, 0);
        Object.assign(copy, newMode(source.mode)(copy));
        atOnce(CALLS.writeFile(disk, fd, atOnce(CALLS.readFile(disk, paths[0]))));
      } catch (thrown) {
        // As libuv does.
        disk.remove('unlink', paths[1]);
        throw thrown;
      } finally {
        disk.close(fd);
      }
    });
  },
  *cp(disk: Disk, given: Given, dest: Given, options: Given = {}): FileCall<void> {
    const [from, to] = [pathOf(given), pathOf(dest)];
    const isWanted = options.filter ? options.filter(from, to) : true;
    if (isWanted instanceof Promise)
      throw invalid('"filter" may not give a promise on a simulated disk', 'ERR_INVALID_RETURN_VALUE');
    if (!isWanted) return;
    yield ['lstat', from];
    const following = options.dereference ? 'always' : 'before a slash';
    const [source, kind] = [disk.inodeOf('lstat', from, following), kindOf(disk, to, following)];
    const { target, atime, mtime } = source;
    const isInside = source.isFolder && posix.resolve(to).startsWith(`${posix.resolve(from)}/`);
    if (kind && disk.inodeOf('lstat', to, following) === source) throw refusal('ERR_FS_CP_EINVAL', 'EINVAL', 'cp', to);
    if (kind && source.isFolder && kind !== 'folder') throw refusal('ERR_FS_CP_DIR_TO_NON_DIR', 'EISDIR', 'cp', to);
    if (!source.isFolder && kind === 'folder') throw refusal('ERR_FS_CP_NON_DIR_TO_DIR', 'ENOTDIR', 'cp', to);
    if (isInside) throw refusal('ERR_FS_CP_EINVAL', 'EINVAL', 'cp', to);
    makeFolders(disk, posix.dirname(to), 0o777);
    if (source.isFolder) {
      if (!options.recursive) throw refusal('ERR_FS_EISDIR', 'EISDIR', 'cp', from);
      if (!kind) disk.mkdir(to, source.mode);
      for (const name of disk.namesIn('opendir', from))
        yield* CALLS.cp(disk, posix.join(from, name), posix.join(to, name), options);
    } else if (target !== undefined) {
      if (kind === 'link') disk.remove('unlink', to);
      disk.symlink(options.verbatimSymlinks ? target : posix.resolve(posix.dirname(from), target), to);
    } else if (!kind || options.force !== false) {
      if (kind) disk.remove('unlink', to);
      yield* CALLS.copyFile(disk, from, to);
      if (options.preserveTimestamps) Object.assign(disk.inodeOf('utime', to, 'never'), { atime, mtime });
    } else if (options.errorOnExist) throw refusal('ERR_FS_CP_EEXIST', 'EEXIST', 'cp', to);
  },
};

export function atOnce<Result>(call: FileCall<Result>): Result {
  for (;;) {
    const next = call.next();
    if (next.done) return next.value;
  }
}
