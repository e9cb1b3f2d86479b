import { constants } from 'node:fs';
import { Fd, wasi } from '@bjorn3/browser_wasi_shim';
import type { Disk } from '../disk/disk.js';
import type { Inode } from '../disk/inodes.js';
import { fileError } from '../errors.js';

/** WASI's files and folders, on a simulated disk. Each method throws the disk's errors, for `errnoFrom` to turn into numbers. */

const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_DIRECTORY, O_NOFOLLOW, S_IFMT } = constants;
const ALL_RIGHTS = 2n ** 30n - 1n;
const FOLLOWS_LINK = 1;
const OPEN_FLAGS = [
  [wasi.OFLAGS_CREAT, O_CREAT],
  [wasi.OFLAGS_DIRECTORY, O_DIRECTORY],
  [wasi.OFLAGS_EXCL, O_EXCL],
  [wasi.OFLAGS_TRUNC, O_TRUNC],
];
const FILE_TYPES = new Map([
  [constants.S_IFDIR, wasi.FILETYPE_DIRECTORY],
  [constants.S_IFREG, wasi.FILETYPE_REGULAR_FILE],
  [constants.S_IFLNK, wasi.FILETYPE_SYMBOLIC_LINK],
]);

export function errnoFrom(call: (...args: number[]) => unknown): (...args: number[]) => unknown {
  return (...args) => {
    try {
      return call(...args);
    } catch (thrown) {
      const errno = Reflect.get(wasi, `ERRNO_${String(Object(thrown).code).slice(1)}`);
      if (errno === undefined) throw thrown;
      return errno;
    }
  };
}

/** The library puts the three times at the wrong offsets, over the size. */
class Filestat extends wasi.Filestat {
  override write_bytes(view: DataView, at: number): void {
    const { dev, ino, filetype, nlink, size, atim, mtim, ctim } = this;
    for (const [place, field] of [dev, ino, BigInt(filetype), nlink, size, atim, mtim, ctim].entries())
      view.setBigUint64(at + 8 * place, field, true);
  }
}

function filestatOf(inode: Inode): ReturnType<Fd['fd_filestat_get']> {
  const { ino, mode, size, nlink } = inode.stat();
  const filestat = new Filestat(BigInt(ino), FILE_TYPES.get(mode & S_IFMT)!, BigInt(size));
  const [atim, mtim, ctim] = [inode.atime, inode.mtime, inode.ctime].map((time) => BigInt(time) * 1_000_000n);
  return { ret: 0, filestat: Object.assign(filestat, { nlink: BigInt(nlink), atim, mtim, ctim }) };
}

function fdstatOf(type: number, flags: number, rights = ALL_RIGHTS): ReturnType<Fd['fd_fdstat_get']> {
  const fdstat = new wasi.Fdstat(type, flags);
  return { ret: 0, fdstat: Object.assign(fdstat, { fs_rights_base: rights, fs_rights_inherited: ALL_RIGHTS }) };
}

function setTimes(inode: Inode, atim: bigint, mtim: bigint, flags: number): number {
  const timeBy = (given: bigint, isGiven: number, isNow: number, old: number): number =>
    flags & isNow ? Date.now() : flags & isGiven ? Number(given / 1_000_000n) : old;
  inode.atime = timeBy(atim, wasi.FSTFLAGS_ATIM, wasi.FSTFLAGS_ATIM_NOW, inode.atime);
  inode.mtime = timeBy(mtim, wasi.FSTFLAGS_MTIM, wasi.FSTFLAGS_MTIM_NOW, inode.mtime);
  return 0;
}

/** What a file and a folder have in common. */
abstract class Opened extends Fd {
  /** The disk's descriptor. */
  protected abstract readonly fd: number;

  constructor(protected readonly disk: Disk) {
    super();
  }

  protected get inode(): Inode {
    return this.disk.inodeOf('fstat', this.fd);
  }

  override fd_close(): number {
    this.disk.close(this.fd);
    return 0;
  }

  override fd_sync(): number {
    this.disk.sync(this.fd);
    return 0;
  }

  override fd_filestat_get(): ReturnType<Fd['fd_filestat_get']> {
    return filestatOf(this.inode);
  }

  override fd_filestat_set_times(atim: bigint, mtim: bigint, flags: number): number {
    return setTimes(this.inode, atim, mtim, flags);
  }
}

class File extends Opened {
  private position = 0;

  constructor(
    disk: Disk,
    protected readonly fd: number,
    private flags: number,
    private readonly rights: bigint,
  ) {
    super(disk);
  }

  override fd_fdstat_get(): ReturnType<Fd['fd_fdstat_get']> {
    return fdstatOf(wasi.FILETYPE_REGULAR_FILE, this.flags, this.rights);
  }

  override fd_fdstat_set_flags(flags: number): number {
    this.flags = flags;
    return 0;
  }

  override fd_read(size: number): ReturnType<Fd['fd_read']> {
    const result = this.fd_pread(size, BigInt(this.position));
    this.position += result.data.length;
    return result;
  }

  override fd_pread(size: number, offset: bigint): ReturnType<Fd['fd_pread']> {
    const data = Buffer.allocUnsafe(size);
    return { ret: 0, data: data.subarray(0, this.disk.read(this.fd, data, Number(offset))) };
  }

  override fd_write(data: Uint8Array): ReturnType<Fd['fd_write']> {
    if (this.flags & wasi.FDFLAGS_APPEND) this.position = this.inode.size;
    const result = this.fd_pwrite(data, BigInt(this.position));
    this.position += result.nwritten;
    return result;
  }

  override fd_pwrite(data: Uint8Array, offset: bigint): ReturnType<Fd['fd_pwrite']> {
    const nwritten = this.disk.write(this.fd, data, Number(offset));
    if (nwritten > 0 && this.flags & (wasi.FDFLAGS_SYNC | wasi.FDFLAGS_DSYNC)) this.disk.sync(this.fd, 'write');
    return { ret: 0, nwritten };
  }

  override fd_seek(offset: bigint, whence: number): ReturnType<Fd['fd_seek']> {
    const base = whence === wasi.WHENCE_END ? this.inode.size : whence === wasi.WHENCE_CUR ? this.position : 0;
    if (base + Number(offset) < 0 || whence > wasi.WHENCE_END) throw fileError('EINVAL', 'lseek');
    this.position = base + Number(offset);
    return this.fd_tell();
  }

  override fd_tell(): ReturnType<Fd['fd_tell']> {
    return { ret: 0, offset: BigInt(this.position) };
  }

  override fd_filestat_set_size(size: bigint): number {
    this.disk.truncate(this.fd, Number(size));
    return 0;
  }

  override fd_allocate(offset: bigint, length: bigint): number {
    return this.fd_filestat_set_size(BigInt(Math.max(this.inode.size, Number(offset + length))));
  }
}

export class Folder extends Opened {
  /** The names as they were when a listing began, so that a program that removes them meanwhile misses none. */
  private listing: wasi.Dirent[] = [];

  /** `mount` is the name of a folder that a process is given at its start. */
  constructor(
    disk: Disk,
    private readonly path: string,
    private readonly mount?: string,
    private opened?: number,
  ) {
    super(disk);
  }

  protected get fd(): number {
    this.opened ??= this.disk.open(this.path, O_RDONLY);
    return this.opened;
  }

  pathTo(name: string): string {
    return `${this.path}/${name}`;
  }

  private inodeAt(name: string, lookup: number): Inode {
    return this.disk.inodeOf('stat', this.pathTo(name), lookup & FOLLOWS_LINK ? 'always' : 'before a slash');
  }

  override fd_prestat_get(): ReturnType<Fd['fd_prestat_get']> {
    return this.mount === undefined
      ? { ret: wasi.ERRNO_BADF, prestat: null }
      : { ret: 0, prestat: wasi.Prestat.dir(this.mount) };
  }

  override fd_fdstat_get(): ReturnType<Fd['fd_fdstat_get']> {
    return fdstatOf(wasi.FILETYPE_DIRECTORY, 0);
  }

  override fd_read(): never {
    throw fileError('EISDIR', 'read');
  }

  override fd_readdir_single(cookie: bigint): ReturnType<Fd['fd_readdir_single']> {
    if (cookie === 0n)
      this.listing = ['.', '..', ...this.disk.namesIn('scandir', this.path)].map((name, at) => {
        const { ino, filetype } = this.path_filestat_get(0, name).filestat!;
        return new wasi.Dirent(BigInt(at + 1), ino, name, filetype);
      });
    return { ret: 0, dirent: this.listing[Number(cookie)] ?? null };
  }

  override path_open(
    lookup: number,
    name: string,
    how: number,
    rights: bigint,
    _inherited: bigint,
    flags: number,
  ): ReturnType<Fd['path_open']> {
    const [reads, writes] = [wasi.RIGHTS_FD_READ, wasi.RIGHTS_FD_WRITE].map((right) => rights & BigInt(right));
    const access = !writes || how & wasi.OFLAGS_DIRECTORY ? O_RDONLY : reads ? O_RDWR : O_WRONLY;
    const wanted = OPEN_FLAGS.reduce((sum, [given, flag]) => (how & given ? sum | flag : sum), access);
    const { disk } = this;
    const fd = disk.open(this.pathTo(name), lookup & FOLLOWS_LINK ? wanted : wanted | O_NOFOLLOW);
    const { isFolder } = disk.inodeOf('open', fd);
    const opened = isFolder ? new Folder(disk, this.pathTo(name), undefined, fd) : new File(disk, fd, flags, rights);
    return { ret: 0, fd_obj: opened };
  }

  override path_filestat_get(lookup: number, name: string): ReturnType<Fd['path_filestat_get']> {
    return filestatOf(this.inodeAt(name, lookup));
  }

  override path_filestat_set_times(lookup: number, name: string, atim: bigint, mtim: bigint, flags: number): number {
    return setTimes(this.inodeAt(name, lookup), atim, mtim, flags);
  }

  override path_create_directory(name: string): number {
    this.disk.mkdir(this.pathTo(name));
    return 0;
  }

  override path_readlink(name: string): ReturnType<Fd['path_readlink']> {
    const { target = null } = this.inodeAt(name, 0);
    return { ret: target === null ? wasi.ERRNO_INVAL : 0, data: target };
  }

  override path_remove_directory(name: string): number {
    this.disk.remove('rmdir', this.pathTo(name));
    return 0;
  }

  override path_unlink_file(name: string): number {
    this.disk.remove('unlink', this.pathTo(name));
    return 0;
  }
}
