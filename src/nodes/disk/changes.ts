import { plural } from '../../support/words';
import { showBytes } from '../notation';

/**
 * What a crash may take from a disk. A disk keeps a list of the changes made to it. Those that have been synced stay, and
 * each of the others has a fate.
 */

/** A name in a folder. Files and folders go by numbers, which outlast renames. */
export interface Entry {
  readonly folder: number;
  readonly name: string;
}

export const ROOT = 0;

interface Rename {
  readonly kind: 'rename';
  readonly file: number;
  readonly entry: Entry;
  readonly to: Entry;
  readonly replaced: number | undefined;
  readonly isOfFolder: boolean;
}

export type Edit =
  | Rename
  | { readonly kind: 'create' | 'unlink'; readonly file: number; readonly entry: Entry }
  | { readonly kind: 'write'; readonly file: number; readonly offset: number; readonly bytes: Uint8Array }
  | { readonly kind: 'truncate'; readonly file: number; readonly length: number };

export interface Change {
  /** Changes and syncs are numbered together, in their order. */
  readonly number: number;
  readonly edit: Edit;
  /** For stories: the name that the file had then, and who made the change. */
  readonly path: string;
  readonly author: string;
  /** The number of the sync that made it durable. */
  syncedBy: number;
  /** Linux marks the pages clean when a sync fails, so no later sync writes them. */
  isAbandoned?: boolean;
}

export const TEARS = [
  'torn: its first half is kept',
  'torn: all but its last byte is kept',
  'torn: its second half is kept',
] as const;

export type Fate = 'kept' | 'lost' | (typeof TEARS)[number];

/** The unsynced changes to one file's content or, without a `path`, to names. Oldest first. */
export interface AtRisk {
  readonly path?: string | undefined;
  readonly changes: readonly { readonly number: number; readonly canTear: boolean }[];
}

function isOfContent(edit: Edit): edit is Extract<Edit, { kind: 'write' | 'truncate' }> {
  return edit.kind === 'write' || edit.kind === 'truncate';
}

export function entriesOf(edit: Edit): Entry[] {
  return isOfContent(edit) ? [] : edit.kind === 'rename' ? [edit.entry, edit.to] : [edit.entry];
}

/** Whether a later change of names makes no sense without an earlier one, or could then leave a file with no name. */
function restsOn(later: Edit, earlier: Edit): boolean {
  const removed = later.kind === 'rename' ? later.replaced : later.kind === 'unlink' ? later.file : undefined;
  const isShared = ({ folder, name }: Entry): boolean =>
    (earlier.kind === 'create' && earlier.file === folder) ||
    entriesOf(earlier).some((other) => other.folder === folder && other.name === name);
  return (
    entriesOf(later).some(isShared) ||
    earlier.file === removed ||
    entriesOf(earlier).some(({ folder }) => folder === removed) ||
    // Out of their order, these could put two folders inside each other.
    [later, earlier].every((edit) => edit.kind === 'rename' && edit.isOfFolder)
  );
}

/** What a sync of this file or folder makes durable. */
export function coveredBySync(pending: readonly Change[], file: number): Change[] {
  const named: Edit[] = [];
  return pending.toReversed().filter(({ edit, isAbandoned }) => {
    if (isOfContent(edit)) return edit.file === file && !isAbandoned;
    const isCovered =
      (edit.kind === 'create' && edit.file === file) ||
      entriesOf(edit).some(({ folder }) => folder === file) ||
      named.some((later) => restsOn(later, edit));
    if (isCovered) named.push(edit);
    return isCovered;
  });
}

/** `changes` are those that had been made when the power failed, before the change or sync numbered `end`. */
export function atRisk(changes: readonly Change[], end: number): AtRisk[] {
  const groups = new Map<number, { path?: string | undefined; changes: AtRisk['changes'][number][] }>();
  for (const { number, edit, path, syncedBy } of changes) {
    if (syncedBy < end) continue;
    const id = isOfContent(edit) ? edit.file : -1;
    if (!groups.has(id)) groups.set(id, { path: id < 0 ? undefined : path, changes: [] });
    groups.get(id)!.changes.push({ number, canTear: edit.kind === 'write' && edit.bytes.length > 1 });
  }
  return [...groups.values()];
}

/** What is left of an edit. */
export function remainsOf(edit: Edit, fate: Fate): Edit | undefined {
  if (fate === 'kept' || fate === 'lost' || edit.kind !== 'write') return fate === 'lost' ? undefined : edit;
  const { length } = edit.bytes;
  const half = length >> 1;
  const [start, end] = [
    [0, half],
    [0, length - 1],
    [half, length],
  ][TEARS.indexOf(fate)];
  return { ...edit, offset: edit.offset + start, bytes: edit.bytes.subarray(start, end) };
}

/** What a story says of a write that leaves a torn one in place. */
export const BEYOND_A_TEAR = ', beyond a torn write';

export function lossOf({ edit, path, author }: Change, remains: Edit | undefined): string {
  if (edit.kind !== 'write') {
    const what = { create: 'creation', unlink: 'removal', rename: 'renaming', truncate: 'truncation' }[edit.kind];
    return `the unsynced ${what} of ${path}${author} is undone`;
  }
  const kept = remains?.kind === 'write' ? remains.bytes.length : 0;
  const share = kept > 0 ? `${edit.bytes.length - kept} of ` : '';
  return `${path} loses ${share}the ${plural(edit.bytes.length, 'unsynced byte')} written at ${edit.offset}${author}${kept > 0 ? ', and so tears them' : ''}: ${showBytes(edit.bytes)}`;
}
