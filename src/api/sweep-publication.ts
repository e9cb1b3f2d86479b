import { join } from 'node:path';
import type { GivenScenario } from '../load/resolve';
import { type FileCoverage, lcovOf, showCoverage, summariseCoverage } from '../report/coverage';
import { levelAsChecked } from '../report/evidence';
import { titleOf } from '../report/html/document';
import { sweepPage } from '../report/html/sweep-page';
import type { Scenario } from '../run/scenario';
import { watchInput } from '../run/watchdog/watchdog';
import { sentenceOf } from '../support/verdict';
import { plural } from '../support/words';
import { type Handling, traceSeed } from '../sweep/investigate';
import type { SeedRange } from '../sweep/range';
import { findingsOf, probeCounts } from '../sweep/summary';
import type { Tally } from '../sweep/tally';
import { caveatsOfSeeds } from './caveats';
import { type Subject, sweepEvidence } from './evidence';
import { publishFailure, UnshrunkCases } from './failures';
import { type Io, save } from './io';
import { describeSpec, isNamed } from './scenario';
import { judgeSweep } from './sweep-verdict';

/** The tally of a sweep or a merge, wherever its seeds ran, and what was asked of it. */
export interface FinishedSweep {
  readonly spec: GivenScenario;
  /** Missing if the scenario is one that only another release has. */
  readonly scenario: Scenario | undefined;
  /** Whether seeds may give other runs here than they did for the tally. */
  readonly isOfOtherRelease?: boolean;
  readonly subject: Subject | undefined;
  readonly shrink: boolean | undefined;
  readonly requireProbes: boolean | undefined;
  readonly tally: Tally;
  /** The seeds that really ran, in order. Only a merge can have gaps between them. */
  readonly ran: readonly SeedRange[];
  /** Why seeds are missing. */
  readonly shortfall?: string;
  readonly reached?: readonly FileCoverage[];
  /** More for the JSON document, and more for the text. */
  readonly fields?: object;
  readonly note?: string;
  /** Which part of a larger sweep this is. Its page must not replace another part's. */
  readonly part?: { readonly name: string; readonly stem: string };
}

export type PublishedSweep = ReturnType<typeof publishSweep>;

/** Judges the tally, and saves one shrunk failure of each cause, the page of the whole, and any coverage. */
export function publishSweep(sweep: FinishedSweep, io: Io) {
  const { spec, subject, tally, ran, reached, fields, note, part, shrink } = sweep;
  const unshrunk = new UnshrunkCases(io);
  const { findings, unreproduced } = reproduce(sweep, unshrunk.handling(spec, shrink));
  const scenario = sweep.isOfOtherRelease ? undefined : sweep.scenario;
  const totals = totalsOf(tally, scenario);
  const outcome = judgeSweep(scenario, { ...tally, probes: totals.probes }, sweep);
  const { verdict, reasons, warnings } = outcome;
  const caveats = scenario ? caveatsOfSeeds(scenario, tally.basis) : [];
  const evidence = subject && sweepEvidence(subject, { ...sweep, ...totals, basis: tally.basis, caveats });

  const published = findings.map((each) => ({ ...each, ...publishFailure(each.run, spec, io, each.seed) }));
  unshrunk.discard();
  const failures = [
    ...published.map(({ failure, causes, count }) => ({ ...failure, cause: causes.join(', '), count })),
    ...unreproduced,
  ];
  const failed = failures.reduce((sum, { count }) => sum + count, 0);
  const sentence = {
    pass: () => passingSentence(scenario!, tally),
    fail: () => `${failed} of ${plural(tally.seeds, 'seed')}${reasons.length > 0 ? ` (${reasons.join('; ')})` : ''}.`,
    inconclusive: () => sentenceOf(reasons),
  }[verdict]();
  const name = [isNamed(spec) && describeSpec(subject?.spec ?? spec), part?.name].filter(Boolean).join(' ');
  const path = join(io.out, `${part?.stem ?? 'index'}.html`);
  const page = { name, verdict, sentence, totals, evidence, windows: tally.windows, failures };
  const report = save(io, path, () => sweepPage(page, io.command, path), { subjectOf: titleOf });
  const lcov = reached && save(io, join(io.out, 'lcov.info'), () => lcovOf(reached), { required: true });
  const document = {
    verdict,
    firstSeed: ran[0].first,
    ...totals,
    coverage: reached && { ...summariseCoverage(reached), lcov },
    report,
    failures,
    warnings,
    caveats,
    error: tally.error,
    evidence,
    ...fields,
  };
  const coverage = reached && `${showCoverage(reached)}${lcov ? `\nThe counts of every line are in ${lcov}` : ''}`;
  return { ...outcome, totals, caveats, document, published, unreproduced, failed, name, sentence, note, coverage };
}

/** A failure under another release counts even if its seed does not show it here, but then it has no case. */
function reproduce({ scenario, tally, isOfOtherRelease }: FinishedSweep, handling: Handling) {
  if (!isOfOtherRelease) return { findings: findingsOf(scenario!, tally, handling), unreproduced: [] };
  const causes = Object.entries(tally.causes);
  const shown = causes.filter(
    ([cause, { seed }]) => scenario && traceSeed(scenario, seed).violation?.property === cause,
  );
  const unreproduced = causes
    .filter((each) => !shown.includes(each))
    .map(([cause, { seed, count }]) => {
      const message = `Seed ${seed} broke ${cause} under another release of percolab. It does not show here, so there is no case.`;
      return { property: cause, cause, seed, count, message };
    });
  const here = { ...tally, causes: Object.fromEntries(shown), error: undefined };
  return { findings: scenario ? findingsOf(scenario, here, handling) : [], unreproduced };
}

function totalsOf(tally: Tally, scenario: Scenario | undefined) {
  const { seeds, steps, idleSteps, transactions, committed } = tally;
  const digest = tally.digest.map((lane) => lane.toString(16).padStart(8, '0')).join('');
  const faults = Object.fromEntries(Object.entries(tally.faults).sort());
  const probes = scenario ? watchInput(() => probeCounts(scenario, tally)) : tally.probes;
  return { seeds, steps, idleSteps, transactions, committed, digest, faults, probes, rules: { ...tally.rules } };
}

function passingSentence({ level, faults }: Scenario, { basis }: Tally): string {
  const under =
    faults.name === 'maelstrom' ? ", under Maelstrom's faults alone: delays, and partitions between nodes" : '';
  return `no seed broke ${levelAsChecked(level, basis)}${under}. Other seeds may; \`percolab explore\` tries every order.`;
}
