import { readFileSync } from 'node:fs';
import { InputError } from '../support/input-error';

const FLAGS = { true: true, yes: true, on: true, 1: true, false: false, no: false, off: false, 0: false };

/** Clients spell one word as `sslmode`, `ssl-mode`, `ssl_mode` and `sslMode`. */
function folded(word: string): string {
  return word.toLowerCase().replace(/[\s_-]/g, '');
}

export function refusal(problem: string): InputError {
  return new InputError(`in the URL after --db, ${problem}`);
}

/** The meaning of a word, in any spelling. No message quotes the word, which may hold part of a password. */
export function meaningOf<Meaning>(name: string, word: string, meanings: Readonly<Record<string, Meaning>>): Meaning {
  const found = Object.keys(meanings).find((each) => folded(each) === folded(word));
  if (found === undefined) throw refusal(`${name} must be one of ${Object.keys(meanings).join(', ')}`);
  return meanings[found];
}

export function contentsOf(name: string, path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new InputError(`cannot read the file that ${name} names (${(error as NodeJS.ErrnoException).code})`);
  }
}

/** A URL's parameters. Each must be asked for by name, so that none can be ignored. */
export class Parameters {
  private readonly asked = new Set<string>();

  constructor(private readonly pairs: readonly (readonly [name: string, value: string])[]) {}

  /** The value under any of these names. */
  text(...names: string[]): string | undefined {
    const wanted = names.map(folded);
    for (const name of wanted) this.asked.add(name);
    const values = new Set(this.pairs.filter(([name]) => wanted.includes(folded(name))).map(([, value]) => value));
    if (values.size > 1) throw refusal(`${names[0]} is given twice, with different values`);
    return [...values][0];
  }

  choice<Meaning>(name: string, meanings: Readonly<Record<string, Meaning>>): Meaning | undefined {
    const word = this.text(name);
    return word === undefined ? undefined : meaningOf(name, word, meanings);
  }

  flag(name: string): boolean | undefined {
    return this.choice(name, FLAGS);
  }

  number(name: string): number | undefined {
    const text = this.text(name);
    if (text !== undefined && !/^\s*\d{1,6}\s*$/.test(text))
      throw refusal(`${name} must be a number of up to 6 digits`);
    return text === undefined ? undefined : Number(text);
  }

  file(name: string): string | undefined {
    const path = this.text(name);
    return path === undefined ? undefined : contentsOf(name, path);
  }

  isSpelt(name: string): boolean {
    return this.pairs.some(([given]) => given === name);
  }

  refuseTheRest(): void {
    const index = this.pairs.findIndex(([name]) => !this.asked.has(folded(name)));
    if (index < 0) return;
    // What follows a password may be the rest of that password.
    const isSecret = this.pairs.slice(0, index).some(([name]) => folded(name).endsWith('password'));
    const name = isSecret ? `number ${index + 1}` : JSON.stringify(this.pairs[index][0]);
    throw refusal(`the parameter ${name} would have no effect; correct it or leave it out`);
  }
}
