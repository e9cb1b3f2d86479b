import { constants } from 'node:fs';
import { plural } from '../../support/words';
import { fileError } from '../errors';
import { showBytes } from '../notation';
import type { Input, Output } from '../runtime';
import {
  type AtRisk,
  atRisk,
  BEYOND_A_TEAR,
  type Change,
  coveredBySync,
  type Edit,
  entriesOf,
  type Fate,
  lossOf,
  remainsOf,
} from './changes';
import type { Inode } from './inodes';
import { existing, type Following, type Place, resolve } from './paths';
import { type Originals, Tree } from './tree';

const { O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_DSYNC, O_DIRECTORY, O_NOFOLLOW } = constants;
const { S_IFDIR, S_IFREG, S_IFLNK } = constants;
/** What is left of a mode under the usual umask. */
const PERMITTED = 0o7755;
const FIRST_DESCRIPTOR = 3;
/** Files are held in memory, gaps and all. */
const LARGEST_FILE = 2 ** 30;

/** What a disk needs of the machine that it is in. */
export interface Surroundings {
  readonly original: Originals;
  /** The working folder, which is there from the start, as `/tmp` is. */
  readonly home: string;
  /** Hears of each change and sync. A `loss` is a change of which a crash took all or part. */
  tell(kind: 'change' | 'sync' | 'loss', number: number, words: () => string): void;
  /** For stories: who is at work, and where, such as " by T1 (log.js:24)". */
  author(): string;
}

interface OpenFile {
  readonly inode: Inode;
  readonly path: string;
  readonly flags: number;
  position: number;
}

/** A machine's disk, as Linux's system calls show it to root. Each change is remembered until a sync makes it durable. */
export class Disk {
  /** The error with which the next write or sync is to fail. */
  nextError: string | undefined = undefined;
  /** Whether a write or sync has failed since the last crash. */
  hasFailed = false;
  /** How many changes and syncs there have been. */
  count = 0;
  private readonly tree: Tree;
  /** Since the last crash. */
  private changes: Change[] = [];
  private pending: Change[] = [];
  private readonly descriptors: (OpenFile | undefined)[] = [];
  /** For stories: by file, where a torn write begins that has not been cut off or written over. */
  private readonly tornAt = new Map<number, number>();
  /** Whether a write has taken the last of the room. */
  private isFull = false;
  private isUsed = false;

  constructor(private readonly surroundings: Surroundings) {
    this.tree = new Tree(surroundings.original);
  }

  get hasUnsyncedData(): boolean {
    return this.pending.length > 0;
  }

  pathOf(fd: number): string {
    return this.descriptors[fd]?.path ?? `descriptor ${fd}`;
  }

  /** What a path or a descriptor leads to. */
  inodeOf(syscall: string, file: string | number, following: Following = 'always'): Inode {
    if (typeof file === 'number') return this.opened(file, syscall).inode;
    return worded(syscall, [file], () => existing(this.find(file, following)));
  }

  realPath(syscall: string, path: string): string {
    this.inodeOf(syscall, path);
    return this.find(path, 'always').path;
  }

  namesIn(syscall: string, path: string): string[] {
    if (!this.inodeOf(syscall, path).isFolder) throw fileError('ENOTDIR', syscall, path);
    return this.tree.namesIn(this.realPath(syscall, path));
  }

  open(path: string, flags: number, mode = 0o666): number {
    return worded('open', [path], () => {
      const creates = (flags & O_CREAT) !== 0;
      const mustCreate = creates && (flags & O_EXCL) !== 0;
      const [following, otherwise] = creates
        ? (['without a slash', 'never'] as const)
        : (['always', 'before a slash'] as const);
      const place = this.find(path, mustCreate || flags & O_NOFOLLOW ? otherwise : following);
      if (creates && place.endsInSlash && !isDots(place)) throw fileError('EISDIR', 'open');
      if (mustCreate && place.inode) throw fileError('EEXIST', 'open');
      const inode = creates && !place.inode ? this.create(place, S_IFREG | (mode & PERMITTED)) : existing(place);
      if (flags & O_DIRECTORY && !inode.isFolder) throw fileError('ENOTDIR', 'open');
      if (inode.target !== undefined) throw fileError('ELOOP', 'open');
      if (inode.isFolder && flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)) throw fileError('EISDIR', 'open');
      let fd = FIRST_DESCRIPTOR;
      while (this.descriptors[fd]) fd++;
      this.descriptors[fd] = { inode, path: this.shown(place), flags, position: 0 };
      if (flags & O_TRUNC) this.resize(this.descriptors[fd]!, 0);
      return fd;
    });
  }

  close(fd: number): void {
    this.opened(fd, 'close');
    this.descriptors[fd] = undefined;
  }

  /** A process has ended. Its writes stay in memory, as unsynced as they were. */
  closeAll(): void {
    this.descriptors.length = 0;
  }

  read(fd: number, into: Uint8Array, position?: number): number {
    const open = this.opened(fd, 'read');
    if (open.flags & O_WRONLY) throw fileError('EBADF', 'read');
    if (open.inode.isFolder) throw fileError('EISDIR', 'read');
    const start = position ?? open.position;
    const length = open.inode.bytes.subarray(start).copy(into);
    if (position === undefined) open.position += length;
    return length;
  }

  write(fd: number, given: Uint8Array, position?: number): number {
    const open = this.opened(fd, 'write');
    const { inode, path, flags } = open;
    if (!(flags & (O_WRONLY | O_RDWR))) throw fileError('EBADF', 'write');
    if (given.length === 0) return 0;
    // A disk that fills up takes a part and gives a short count. Only the next call fails.
    const isShort = this.nextError === 'ENOSPC' && !this.isFull && given.length > 1;
    if (isShort) this.isFull = this.hasFailed = true;
    else this.throwAnyError('write');
    const bytes = Buffer.from(isShort ? given.subarray(0, given.length >> 1) : given);
    // Linux appends even where a position is given.
    const offset = flags & O_APPEND ? inode.size : (position ?? open.position);
    if (offset + bytes.length > LARGEST_FILE) throw fileError('EFBIG', 'write');
    if (offset <= this.tornAt.get(inode.file)!) this.tornAt.delete(inode.file);
    const torn = this.tornAt.has(inode.file) ? BEYOND_A_TEAR : '';
    const words = (): string =>
      `writes ${plural(bytes.length, 'byte')} to ${path} at ${offset}${torn}: ${showBytes(bytes)}`;
    this.record({ kind: 'write', file: inode.file, offset, bytes }, path, words);
    if (position === undefined) open.position = offset + bytes.length;
    if (flags & O_DSYNC) this.sync(fd, 'write');
    return bytes.length;
  }

  truncate(fd: number, length: number): void {
    const open = this.opened(fd, 'ftruncate');
    if (!(open.flags & (O_WRONLY | O_RDWR))) throw fileError('EINVAL', 'ftruncate');
    if (length > LARGEST_FILE) throw fileError('EFBIG', 'ftruncate');
    this.resize(open, length);
  }

  /** A sync promises nothing about changes made while it is under way: those numbered `begun` and up. */
  sync(fd: number, syscall = 'fsync', begun = this.count): void {
    const { inode, path } = this.opened(fd, syscall);
    const earlier = this.pending.filter(({ number }) => number < begun);
    for (const change of coveredBySync(earlier, inode.file)) {
      if (this.nextError) change.isAbandoned = change.edit.kind === 'write';
      else change.syncedBy = this.count;
    }
    this.pending = this.pending.filter(({ syncedBy }) => syncedBy !== this.count);
    this.surroundings.tell('sync', this.count++, () => (this.nextError ? `fails to sync ${path}` : `syncs ${path}`));
    this.throwAnyError(syscall);
  }

  mkdir(path: string, mode = 0o777): void {
    worded('mkdir', [path], () => this.create(this.vacant(path, true), S_IFDIR | (mode & PERMITTED)));
  }

  symlink(target: string, path: string): void {
    worded('symlink', [target, path], () => {
      if (target === '') throw fileError('ENOENT', 'symlink');
      this.create(this.vacant(path), S_IFLNK | 0o777, target);
    });
  }

  link(path: string, dest: string): void {
    worded('link', [path, dest], () => {
      const [inode, to] = [existing(this.find(path, 'before a slash')), this.vacant(dest)];
      if (inode.isFolder) throw fileError('EPERM', 'link');
      this.record({ kind: 'create', file: inode.file, entry: to.entry }, this.shown(to), `links ${this.shown(to)}`);
    });
  }

  remove(syscall: 'unlink' | 'rmdir', path: string): void {
    worded(syscall, [path], () => {
      const place = this.find(path, 'never');
      const inode = existing(place);
      if (inode.isFolder !== (syscall === 'rmdir')) throw fileError(inode.isFolder ? 'EISDIR' : 'ENOTDIR', syscall);
      if (isDots(place)) throw fileError(place.entry.name === '.' ? 'EINVAL' : 'ENOTEMPTY', syscall);
      this.requireEmpty(place);
      const shown = this.shown(place);
      this.record({ kind: 'unlink', file: inode.file, entry: place.entry }, shown, `removes ${shown}`);
    });
  }

  rename(path: string, dest: string): void {
    worded('rename', [path, dest], () => {
      const [from, to] = [this.find(path, 'never'), this.find(dest, 'never')];
      if (isDots(from) || isDots(to)) throw fileError('EBUSY', 'rename');
      const moved = existing({ ...from, endsInSlash: false });
      const isOfFolder = moved.isFolder;
      if (to.path.startsWith(`${from.path}/`)) throw fileError('EINVAL', 'rename');
      if (from.path.startsWith(`${to.path}/`)) throw fileError('ENOTEMPTY', 'rename');
      if (!isOfFolder && (from.endsInSlash || to.endsInSlash)) throw fileError('ENOTDIR', 'rename');
      if (moved === to.inode) return;
      if (to.inode && to.inode.isFolder !== isOfFolder) throw fileError(isOfFolder ? 'ENOTDIR' : 'EISDIR', 'rename');
      this.requireEmpty(to);
      // The program's own files could not be found under the new name.
      this.tree.reachAll(from.path);
      this.record(
        { kind: 'rename', file: moved.file, entry: from.entry, to: to.entry, replaced: to.inode?.file, isOfFolder },
        this.shown(from),
        `renames ${this.shown(from)} to ${this.shown(to)}`,
      );
    });
  }

  /** Takes a turn's input, if that is meant for the disk. A disk that the program has never used does not fail. */
  operate(input: Input, output: Output): void {
    if (input.method === 'halt') output.atRisk = this.halt(input.before);
    else if (input.method === 'recover') this.recover(input.fates);
    else if (input.method === 'fail' && this.isUsed) this.nextError = input.code;
  }

  /** Completes a turn's output. */
  report(output: Output, listsFiles: boolean): void {
    output.hasUnsyncedData = this.hasUnsyncedData || undefined;
    if (listsFiles && output.effects.some((effect) => 'change' in effect)) output.files = this.describe();
  }

  /** The power fails, before the change or sync numbered `end`. `recover` has to follow. */
  halt(end = this.count): AtRisk[] {
    this.changes = this.changes.filter(({ number }) => number < end);
    return atRisk(this.changes, end);
  }

  /** Changes that have no fate are kept. */
  recover(fates: Readonly<Record<number, Fate>>): void {
    const kept: Edit[] = [];
    for (const change of this.changes.splice(0)) {
      const fate = fates[change.number] ?? 'kept';
      const remains = remainsOf(change.edit, fate);
      if (remains) kept.push(remains);
      if (fate === 'kept') continue;
      if (remains && change.edit.kind === 'write') this.tornAt.set(remains.file, change.edit.offset);
      this.surroundings.tell('loss', change.number, () => lossOf(change, remains));
    }
    this.pending = [];
    this.closeAll();
    this.nextError = undefined;
    this.hasFailed = this.isFull = false;
    this.tree.restore(kept);
  }

  /** One line about the files that the program has made or changed. */
  private describe(): string {
    const changed = [...this.tree.files()].filter(({ inode }) => inode.ctime !== 0);
    const files = changed
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .map(({ path, inode }) => {
        const count = (sum: number, { edit }: Change): number =>
          sum + (edit.kind === 'write' && edit.file === inode.file ? edit.bytes.length : 0);
        const unsynced = this.pending.reduce(count, 0);
        return `${this.shown({ path })}: ${plural(inode.size, 'byte')}${unsynced > 0 ? `, ${unsynced} unsynced` : ''}`;
      });
    return files.join('; ');
  }

  private find(path: string, following: Following): Place {
    const { home } = this.surroundings;
    if (!this.isUsed) for (const folder of ['/tmp', home]) this.tree.provide(folder);
    this.isUsed = true;
    if (path === '') throw fileError('ENOENT', 'stat');
    return resolve(path.startsWith('/') ? path : `${home}/${path}`, following, (each) => this.tree.at(each));
  }

  private vacant(path: string, isForFolder = false): Place {
    const place = this.find(path, 'never');
    if (place.inode) throw fileError('EEXIST', 'stat');
    if (place.endsInSlash && !isForFolder) throw fileError('ENOENT', 'stat');
    return place;
  }

  private shown({ path }: Pick<Place, 'path'>): string {
    const { home } = this.surroundings;
    return path === home ? '.' : path.startsWith(`${home}/`) ? path.slice(home.length + 1) : path;
  }

  private opened(fd: number, syscall: string): OpenFile {
    const open = this.descriptors[fd];
    if (open === undefined) throw fileError('EBADF', syscall);
    return open;
  }

  private resize({ inode, path }: OpenFile, length: number): void {
    inode.mtime = inode.ctime = Date.now();
    if (length <= this.tornAt.get(inode.file)!) this.tornAt.delete(inode.file);
    if (inode.size === length) return;
    const words = length === 0 ? `empties ${path}` : `sets the size of ${path} to ${plural(length, 'byte')}`;
    this.record({ kind: 'truncate', file: inode.file, length }, path, words);
  }

  private throwAnyError(syscall: string): void {
    const code = this.nextError;
    if (code === undefined) return;
    [this.nextError, this.hasFailed, this.isFull] = [undefined, true, false];
    throw fileError(code, syscall);
  }

  private create(place: Place, mode: number, target?: string): Inode {
    const inode = this.tree.newInode(mode, Date.now(), target);
    const shown = this.shown(place);
    this.record({ kind: 'create', file: inode.file, entry: place.entry }, shown, `creates ${shown}`);
    return inode;
  }

  private requireEmpty({ path, inode }: Place): void {
    if (inode?.isFolder && this.tree.namesIn(path).length > 0) throw fileError('ENOTEMPTY', 'rmdir');
  }

  private record(edit: Edit, path: string, words: string | (() => string)): void {
    const { inodes } = this.tree;
    const now = Date.now();
    this.tree.apply(edit);
    inodes[edit.file].ctime = now;
    const modified = 'entry' in edit ? entriesOf(edit).map(({ folder }) => folder) : [edit.file];
    for (const file of modified) inodes[file].mtime = inodes[file].ctime = now;
    const author = this.surroundings.author();
    const change = { number: this.count++, edit, path, author, syncedBy: Number.POSITIVE_INFINITY };
    this.changes.push(change);
    this.pending.push(change);
    this.surroundings.tell('change', change.number, () => (typeof words === 'string' ? words : words()));
  }
}

function isDots({ entry }: Place): boolean {
  return entry.name === '.' || entry.name === '..';
}

/** Words any error as Node does, with the paths as they were given. */
export function worded<Result>(syscall: string, paths: readonly string[], work: () => Result): Result {
  try {
    return work();
  } catch (thrown) {
    const { code } = Object(thrown);
    throw /^E[A-Z]+$/.test(code) ? fileError(code, syscall, ...paths) : thrown;
  }
}
