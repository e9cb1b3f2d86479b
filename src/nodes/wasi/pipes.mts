import { Fd, wasi } from '@bjorn3/browser_wasi_shim';

/** A guest's standard streams. WASI has no type of file for a pipe. */

const NOTHING = Buffer.alloc(0);

export abstract class Pipe extends Fd {
  protected flags = 0;
  protected abstract readonly rights: number;

  /** Reads into a part of a guest's memory, or writes it. Gives the length, or nothing in place of blocking. */
  abstract transfer(memory: Buffer, start: number, end: number, mayWait: boolean): number | undefined;

  override fd_fdstat_get(): ReturnType<Fd['fd_fdstat_get']> {
    const fdstat = new wasi.Fdstat(wasi.FILETYPE_UNKNOWN, this.flags);
    fdstat.fs_rights_base = BigInt(this.rights | wasi.RIGHTS_POLL_FD_READWRITE);
    return { ret: 0, fdstat };
  }

  override fd_fdstat_set_flags(flags: number): number {
    this.flags = flags;
    return 0;
  }

  override fd_filestat_get(): ReturnType<Fd['fd_filestat_get']> {
    return { ret: 0, filestat: new wasi.Filestat(0n, wasi.FILETYPE_UNKNOWN, 0n) };
  }

  override fd_seek(): ReturnType<Fd['fd_seek']> {
    return { ret: wasi.ERRNO_SPIPE, offset: 0n };
  }
}

export class InputPipe extends Pipe {
  protected readonly rights = wasi.RIGHTS_FD_READ;
  private unread: Buffer = NOTHING;

  constructor(
    isNonBlocking: boolean,
    private readonly block: () => void,
  ) {
    super();
    if (isNonBlocking) this.flags = wasi.FDFLAGS_NONBLOCK;
  }

  get length(): number {
    return this.unread.length;
  }

  push(text: string): void {
    this.unread = this.length === 0 ? Buffer.from(text) : Buffer.concat([this.unread, Buffer.from(text)]);
  }

  transfer(memory: Buffer, start: number, end: number, mayWait: boolean): number | undefined {
    while (this.length === 0 && end > start && mayWait) {
      if (this.flags & wasi.FDFLAGS_NONBLOCK) return undefined;
      this.block();
    }
    const length = this.unread.copy(memory, start, 0, Math.min(this.length, end - start));
    this.unread = length === this.length ? NOTHING : this.unread.subarray(length);
    return length;
  }
}

export class OutputPipe extends Pipe {
  protected readonly rights = wasi.RIGHTS_FD_WRITE;

  constructor(private readonly write: (data: Buffer) => void) {
    super();
  }

  transfer(memory: Buffer, start: number, end: number): number {
    if (end > start) this.write(memory.subarray(start, end));
    return end - start;
  }
}
