import type { Level } from '../src/modelling';

/** What a finished run came to. */
interface Attempt {
  /** The property that it broke, if any. */
  readonly broken: string | undefined;
  readonly steps: readonly { readonly do: string; readonly node?: string; readonly request?: string }[];
}

/** A task for the reader of the playground. */
export interface Challenge {
  readonly name: string;
  readonly title: string;
  readonly task: string;
  readonly hint: string;
  /** Said once the task is done. */
  readonly lesson: string;
  readonly model: string;
  readonly bug?: string;
  readonly level?: Level;
  readonly transactions: readonly string[];
  isMet(attempt: Attempt): boolean;
}

export const challenges: readonly Challenge[] = [
  {
    name: 'write-skew',
    title: 'Cause write skew',
    task: "T1 reads a and writes b; T2 reads b and writes a. Have both commit, though neither saw the other's write.",
    hint: 'A transaction reads from the snapshot at its start timestamp. Let both take theirs before either commits.',
    lesson: 'The two wrote different rows, so no lock stood in the way. Snapshot isolation allows this.',
    model: 'percolator',
    level: 'serializable',
    transactions: ['r a, w b', 'r b, w a'],
    isMet: ({ broken }) => broken === 'serializable',
  },
  {
    name: 'roll-forward',
    title: 'Force a roll-forward',
    task: "T1 writes a and b; T2 reads b. Crash T1's client at such a moment that T2 has to finish T1's commit for it.",
    hint: "T1's commit point is the commit of its primary, a. Crash it just then, while b is still locked.",
    lesson: "T2 met the lock on b, found T1's write record at the primary, and made T1's last change itself.",
    model: 'percolator',
    transactions: ['w a, w b', 'r b'],
    isMet({ broken, steps }) {
      const crash = steps.findIndex((step) => step.do === 'crash' && step.node === 'T1');
      return broken === undefined && crash >= 0 && steps.slice(crash).some(({ request }) => request === 'roll-forward');
    },
  },
  {
    name: 'planted-bug',
    title: 'Break a planted bug',
    task: 'T1 writes a and b; T2 reads b. The bug: a reader that gives up on T1 erases the lock that it met, but not the primary lock. Make only half of T1 take effect.',
    hint: 'Let T1 lock both rows. Have T2 meet the lock on b, end a lease of T1 when T2 asks, and let T1 commit only once T2 has erased that lock.',
    lesson: 'Only the primary lock decides. Unless a reader removes that one first, its owner can still commit.',
    model: 'percolator',
    bug: 'cleanup-leaves-primary-lock',
    transactions: ['w a, w b', 'r b'],
    isMet: ({ broken }) => broken !== undefined,
  },
];
