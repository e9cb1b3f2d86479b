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
  /** Why the attempt is no solution, if it is none. */
  miss(attempt: Attempt): string | undefined;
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
    miss: ({ broken }) => (broken === 'serializable' ? undefined : 'One of them saw the other, or did not commit.'),
  },
  {
    name: 'roll-forward',
    title: 'Force a roll-forward',
    task: "T1 writes a and b; T2 reads b. Crash T1's client at such a moment that T2 has to finish T1's commit for it.",
    hint: "T1's commit point is the commit of its primary, a. Crash it once the tablet has handled that commit, before the answer arrives.",
    lesson: "T2 met the lock on b, found T1's write record at the primary, and made T1's last change itself.",
    model: 'percolator',
    transactions: ['w a, w b', 'r b'],
    miss({ steps }) {
      const crash = steps.findIndex((step) => step.do === 'crash' && step.node === 'T1');
      const first = (...types: string[]): number =>
        steps.findIndex((step) => step.do === 'deliver' && types.includes(step.request!));
      const finish = first('roll-forward', 'secondary-commit');
      if (crash < 0) return "T1's client never crashed.";
      if (first('commit') < 0) return 'T1 crashed before its commit point.';
      if (finish < 0) return "T2 never rolled T1's lock on b forward.";
      if (steps[finish].request !== 'roll-forward')
        return 'T1 had sent its own commit of b. Lose that message, or crash T1 sooner.';
      return finish > crash ? undefined : 'T2 rolled T1 forward while T1 was still alive.';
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
    miss: ({ broken }) => (broken === undefined ? 'T1 took effect as a whole, or not at all.' : undefined),
  },
];
