import { grouped } from '../../support/words';
import { DRAWN, type Evidence } from '../evidence';
import { type Child, panel, type Tag, tag } from './tags';

/** What the pages of a sweep and of a search share. */

type Fact = readonly [name: string, value: unknown];

const SEARCH_NOTE =
  'Each count of faults is the most in one run. With reduce, of orders that must end alike only one is taken.';
const UNTESTED_NOTE =
  'A rule is a named piece of the protocol. A probe marks a rare branch, and is listed only if it could apply.';

export function totalsLine(totals: Readonly<Record<string, number>>): Tag {
  const counts = Object.entries(totals).map(([name, count]) =>
    tag('span', {}, tag('b', {}, grouped(count)), ` ${count === 1 ? name.replace(/s$/, '') : name}`),
  );
  return tag('p', { class: 'totals' }, counts);
}

export function evidencePanel(evidence: Evidence): Tag {
  const { version, model, files, hash, settings, bounds, properties, caveats, unreached } = evidence;
  const code = { percolab: version, model, 'its files': hash === undefined ? 'none are known' : `hash ${hash}` };
  const drawn = Object.keys(settings).filter((name) => settings[name] === DRAWN);
  const fixed = Object.entries(settings).filter(([name]) => !drawn.includes(name));
  const checked = properties.map(({ name, meaning }): Fact => [name, meaning]);
  const untested: Fact[] = [
    ['rules never called', unreached ? unreached.rules.join(', ') || 'none' : 'not known'],
    ['probes never reached', unreached ? unreached.probes.join('; ') || 'none' : 'not known'],
    ...caveats.map(splitCaveat),
  ];
  const sections = [
    section('Code', Object.entries(code)),
    section('Bounds', Object.entries(bounds), 'crashes' in bounds && SEARCH_NOTE),
    section('Settings', drawn.length > 0 ? [...fixed, [DRAWN, drawn.join(', ')]] : fixed),
    section('Properties checked', checked),
    section('Not tested', untested, UNTESTED_NOTE),
  ];
  const hashes = list(files.map(({ file, sha256 }) => [file, sha256]));
  return panel(
    'evidence',
    'What was judged',
    tag('div', { class: 'columns' }, sections),
    files.length > 0 &&
      tag('details', {}, tag('summary', {}, `Files, each with its SHA-256 (${files.length})`), hashes),
  );
}

function splitCaveat(caveat: string): Fact {
  const [label, ...rest] = caveat.split(': ');
  return [label.toLowerCase(), rest.join(': ')];
}

function section(title: string, facts: readonly Fact[], note?: string | false): Child {
  return (
    facts.length > 0 && tag('div', {}, tag('h3', {}, title), list(facts), note && tag('p', { class: 'note' }, note))
  );
}

function list(facts: readonly Fact[]): Tag {
  return tag('dl', {}, ...facts.map(([name, value]) => [tag('dt', {}, name), tag('dd', {}, `${value}`)]));
}
