import { refusePromise } from '../model/rules';
import { replayWithStore, type StoredRun } from '../replay/inspect';
import { watchInput } from '../run/watchdog/watchdog';
import type { Scene } from './scene';
import { type Recording, Script } from './script';

export interface Demo {
  readonly name: string;
  readonly summary: string;
  /** Tells the story, and returns its conclusion in a sentence or two. Throws if anything does not go as told. */
  tell(stage: Stage): string;
}

export function defineDemo(demo: Demo): Demo {
  return demo;
}

export interface Table {
  readonly header: readonly string[];
  /** The first cell of each row is its heading. */
  readonly rows: readonly (readonly string[])[];
}

/** A part of a demo that draws itself, such as a plot. */
export interface Figure {
  /** Goes into the page as it is, so text within it must be escaped already. */
  readonly html: string;
  /** Stands for the figure in the terminal. */
  readonly text: string;
}

/** What a demo tells its story with. Parts appear in the order in which they were added. */
export interface Stage {
  /** Adds a paragraph. */
  say(text: string): void;
  /** Adds a run, which the page lets a reader step through. */
  script(scene: Scene): Script;
  table(table: Table): void;
  figure(figure: Figure): void;
}

export type Part =
  | { readonly kind: 'paragraph'; readonly text: string }
  | ({ readonly kind: 'run'; readonly replayed: StoredRun } & Recording)
  | ({ readonly kind: 'table' } & Table)
  | ({ readonly kind: 'figure' } & Figure);

/** A demo as it went, up to the point where it failed if it did. */
export interface DemoResult {
  readonly name: string;
  readonly summary: string;
  readonly parts: readonly Part[];
  readonly wentAsTold: boolean;
  /** What `tell` returned, or what went otherwise. */
  readonly conclusion: string;
}

export function tellDemo(demo: Demo): DemoResult {
  const added: (Part | Script)[] = [];
  const stage: Stage = {
    say: (text) => added.push({ kind: 'paragraph', text }),
    table: (table) => added.push({ kind: 'table', ...table }),
    figure: (figure) => added.push({ kind: 'figure', ...figure }),
    script(scene) {
      const script = new Script(scene);
      added.push(script);
      return script;
    },
  };
  let wentAsTold = true;
  let conclusion: string;
  try {
    const returned: unknown = watchInput(() => demo.tell(stage));
    if (returned instanceof Promise) refusePromise(`in the demo ${demo.name}, tell`, returned);
    conclusion = typeof returned === 'string' ? returned : 'It went as told.';
  } catch (thrown) {
    if (thrown instanceof Error && thrown.name === 'InputError') throw thrown;
    wentAsTold = false;
    const cause = thrown instanceof Error && thrown.name === 'ScriptError' ? thrown.message : String(thrown);
    conclusion = `The demo did not go as told: ${cause}`;
  }
  const parts = added.map((part): Part => (part instanceof Script ? runPart(part.recording()) : part));
  return { name: demo.name, summary: demo.summary, parts, wentAsTold, conclusion };
}

function runPart(recording: Recording): Part {
  return { kind: 'run', ...recording, replayed: replayWithStore(recording) };
}
