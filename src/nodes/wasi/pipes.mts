import { Fd, wasi } from '@bjorn3/browser_wasi_shim';

/** A guest's standard streams. WASI has no type of file for a pipe. */

const NOTHING = Buffer.alloc(0);

abstract class Pipe extends Fd {
  protected flags = 0;
  protected abstract readonly rights: number;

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
  /** The library goes on to a read's next buffer if one was filled, and must not block there. */
  private hasFilledBuffer = false;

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

  beginRead(): void {
    this.hasFilledBuffer = false;
  }

  override fd_read(size: number): ReturnType<Fd['fd_read']> {
    while (this.length === 0 && size > 0 && !this.hasFilledBuffer) {
      if (this.flags & wasi.FDFLAGS_NONBLOCK) return { ret: wasi.ERRNO_AGAIN, data: NOTHING };
      this.block();
    }
    const data = this.unread.subarray(0, size);
    this.unread = this.unread.subarray(size);
    this.hasFilledBuffer ||= data.length > 0;
    return { ret: 0, data };
  }
}

export class OutputPipe extends Pipe {
  protected readonly rights = wasi.RIGHTS_FD_WRITE;

  constructor(private readonly write: (data: Uint8Array) => void) {
    super();
  }

  override fd_write(data: Uint8Array): ReturnType<Fd['fd_write']> {
    this.write(data);
    return { ret: 0, nwritten: data.length };
  }
}
