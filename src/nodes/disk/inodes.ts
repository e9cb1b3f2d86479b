import { constants, Stats } from 'node:fs';

const { S_IFMT, S_IFDIR } = constants;
const TIMES = ['atime', 'mtime', 'ctime', 'birthtime'] as const;
const BLOCK = 4096;
/** Node's methods, such as `isFile`, for a mode that may be a BigInt. */
const STATS = Object.create(Stats.prototype, {
  _checkModeProperty: {
    value(this: Stats, kind: number) {
      return (Number(this.mode) & S_IFMT) === kind;
    },
  },
});

/** A file, a folder or a symbolic link. */
export class Inode {
  uid = 0;
  gid = 0;
  atime: number;
  mtime: number;
  ctime: number;
  birthtime: number;
  /** How many names it has. */
  links = 0;
  size = 0;
  readonly entries = new Map<string, Inode>();
  /** Holds only zeros beyond `size`. */
  private buffer = Buffer.alloc(0);

  /** Only a symbolic link has a `target`. */
  constructor(
    readonly file: number,
    public mode: number,
    now: number,
    readonly target?: string,
  ) {
    this.atime = this.mtime = this.ctime = this.birthtime = now;
  }

  get isFolder(): boolean {
    return (this.mode & S_IFMT) === S_IFDIR;
  }

  get bytes(): Buffer {
    return this.buffer.subarray(0, this.size);
  }

  /** Forgets its names, entries and bytes. */
  clear(): void {
    this.entries.clear();
    this.buffer = Buffer.alloc(0);
    this.size = this.links = 0;
  }

  /** A gap reads as zeros. */
  resize(size: number): void {
    const { bytes } = this;
    if (size > this.buffer.length) {
      this.buffer = Buffer.alloc(Math.max(size, 2 * bytes.length));
      this.buffer.set(bytes);
    } else bytes.subarray(size).fill(0);
    this.size = size;
  }

  stat(bigint = false): Stats {
    const { file, target, mode, uid, gid } = this;
    const size = this.isFolder ? BLOCK : target === undefined ? this.size : Buffer.byteLength(target);
    const nlink = this.isFolder ? 2 + [...this.entries.values()].filter((each) => each.isFolder).length : this.links;
    const blocks = 8 * Math.ceil(size / BLOCK);
    const numbers = { dev: 1, mode, nlink, uid, gid, rdev: 0, blksize: BLOCK, ino: file + 1, size, blocks };
    const stats = Object.create(STATS);
    for (const [name, value] of Object.entries(numbers)) stats[name] = bigint ? BigInt(value) : value;
    for (const name of TIMES) {
      stats[`${name}Ms`] = bigint ? BigInt(Math.floor(this[name])) : this[name];
      if (bigint) stats[`${name}Ns`] = BigInt(Math.round(this[name] * 1000)) * 1000n;
      stats[name] = new Date(Math.round(this[name]));
    }
    return stats;
  }
}
