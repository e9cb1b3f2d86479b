import { constants } from 'node:fs';
import { posix } from 'node:path';
import { type Edit, type Entry, ROOT } from './changes';
import { Inode } from './inodes';

const { S_IFDIR, S_IFREG } = constants;

/** Gives a file's bytes or a folder's names, if the path is one of the program's own on the real disk. */
export type Originals = (path: string) => Buffer | readonly string[] | undefined;

/** The names and bytes that a series of edits leaves. Paths have no links or dots. */
export class Tree {
  /** By number. A crash leaves modes, owners and times as they were last set. */
  readonly inodes = [new Inode(ROOT, S_IFDIR | 0o755, 0)];
  /** The edits that no later crash can take. */
  private durable: Edit[] = [];
  private readonly reached = new Set<string>();

  constructor(private readonly original: Originals) {}

  apply(edit: Edit): void {
    const inode = this.inodes[edit.file];
    if (edit.kind === 'truncate') inode.resize(edit.length);
    else if (edit.kind === 'write') {
      inode.resize(Math.max(inode.size, edit.offset + edit.bytes.length));
      inode.bytes.set(edit.bytes, edit.offset);
    } else {
      if (edit.kind !== 'create') this.unlink(edit.entry);
      if (edit.kind !== 'unlink') this.link(edit.kind === 'rename' ? edit.to : edit.entry, inode);
    }
  }

  /** After a crash: of the edits since the one before, only `kept` stay. */
  restore(kept: readonly Edit[]): void {
    const edits = this.durable.concat(kept);
    const isOfContent = ({ kind }: Edit): boolean => kind === 'write' || kind === 'truncate';
    for (const inode of this.inodes) inode.clear();
    for (const edit of edits) if (!isOfContent(edit)) this.apply(edit);
    // No descriptor survives a crash, so a file without a name is gone for good.
    this.durable = edits.filter((edit) => !isOfContent(edit) || this.inodes[edit.file].links > 0);
    for (const edit of this.durable) if (isOfContent(edit)) this.apply(edit);
  }

  /** The program's own files are copied in when it first asks for them. */
  at(path: string): Inode | undefined {
    if (path === '/') return this.inodes[ROOT];
    const inode = this.at(posix.dirname(path))?.entries.get(posix.basename(path));
    const original = inode || this.reached.has(path) ? undefined : this.original(path);
    this.reached.add(path);
    return original ? this.layOut(path, Buffer.isBuffer(original) ? original : undefined) : inode;
  }

  namesIn(path: string): string[] {
    const original = this.original(path);
    const unseen = Array.isArray(original) ? original.filter((name) => !this.reached.has(posix.join(path, name))) : [];
    return [...this.at(path)!.entries.keys(), ...unseen].sort();
  }

  /** Copies in all of the program's own files that lie under a path. */
  reachAll(path: string): void {
    if (this.at(path)?.isFolder) for (const name of this.namesIn(path)) this.reachAll(posix.join(path, name));
  }

  /** Every file and link that has been made or copied in. */
  *files(folder = this.inodes[ROOT], parent = ''): Iterable<{ name: string; path: string; inode: Inode }> {
    for (const [name, inode] of folder.entries) {
      if (inode.isFolder) yield* this.files(inode, `${parent}/${name}`);
      else yield { name, path: `${parent}/${name}`, inode };
    }
  }

  /** Makes a folder that was there all along. */
  provide(folder: string): void {
    if (folder !== '/') this.provide(posix.dirname(folder));
    if (!this.at(folder)) this.layOut(folder, undefined);
  }

  newInode(mode: number, now: number, target?: string): Inode {
    this.inodes.push(new Inode(this.inodes.length, mode, now, target));
    return this.inodes.at(-1)!;
  }

  private layOut(path: string, bytes: Buffer | undefined): Inode {
    const entry = { folder: this.at(posix.dirname(path))!.file, name: posix.basename(path) };
    const { file } = this.newInode(bytes ? S_IFREG | 0o644 : S_IFDIR | 0o755, 0);
    const edits: Edit[] = [{ kind: 'create', file, entry }];
    if (bytes) edits.push({ kind: 'write', file, offset: 0, bytes });
    for (const edit of edits) this.apply(edit);
    this.durable.push(...edits);
    return this.inodes[file];
  }

  private link(entry: Entry, inode: Inode): void {
    this.unlink(entry);
    this.inodes[entry.folder].entries.set(entry.name, inode);
    inode.links++;
  }

  private unlink({ folder, name }: Entry): void {
    const { entries } = this.inodes[folder];
    if (entries.has(name)) entries.get(name)!.links--;
    entries.delete(name);
  }
}
