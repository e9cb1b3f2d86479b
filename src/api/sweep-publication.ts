import { join } from 'node:path';
import type { GivenScenario } from '../load/resolve';
import type { FileCoverage } from '../report/coverage';
import { type Evidence, levelAsChecked } from '../report/evidence';
import { titleOf } from '../report/html/document';
import { sweepPage } from '../report/html/sweep-page';
import type { ScenarioSpec } from '../run/scenario';
import { sentenceOf } from '../support/verdict';
import { plural } from '../support/words';
import type { Tally } from '../sweep/tally';
import { publishCoverage } from './coverage';
import { publishFailure, type UnshrunkCases } from './failures';
import { type Io, save } from './io';
import { describeSpec, isNamed } from './scenario';
import type { SweepVerdict } from './sweep-verdict';

interface JudgedSweep {
  readonly spec: GivenScenario;
  /** Without what had no effect. */
  readonly shownSpec: ScenarioSpec | undefined;
  readonly tally: Tally;
  readonly outcome: SweepVerdict;
  readonly unshrunk: UnshrunkCases;
  readonly firstSeed: number;
  readonly reached?: readonly FileCoverage[] | undefined;
  readonly evidence: Evidence | undefined;
  /** More for the JSON document, and more for the text. */
  readonly fields?: object;
  readonly note?: string | undefined;
  /** Which part of a larger sweep this is. Its page must not replace another part's. */
  readonly part?: string;
}

export type PublishedSweep = ReturnType<typeof publishSweep>;

/** Saves each failure of a sweep or a merge, and the page of the whole. */
export function publishSweep(sweep: JudgedSweep, io: Io) {
  const { spec, tally, outcome, firstSeed, evidence, reached, fields, note, part } = sweep;
  const { verdict, totals, reasons, warnings, findings, unreproduced } = outcome;
  const published = findings.map(({ run, seed, causes, count }) => ({
    ...publishFailure(run, spec, io, seed),
    causes,
    count,
  }));
  sweep.unshrunk.discard();
  const failures = [
    ...published.map(({ failure, causes, count }) => ({ ...failure, cause: causes.join(', '), count })),
    ...unreproduced.map((failure) => ({ property: failure.cause, ...failure })),
  ];
  const failed = failures.reduce((sum, { count }) => sum + count, 0);
  const under =
    outcome.faults === 'maelstrom' ? ", under Maelstrom's faults alone: delays, and partitions between nodes" : '';
  const sentence = {
    pass: `no seed broke ${levelAsChecked(outcome.level!, outcome.basis)}${under}. Other seeds may; \`percolab explore\` tries every order.`,
    fail: `${failed} of ${plural(tally.seeds, 'seed')}${reasons.length > 0 ? ` (${reasons.join('; ')})` : ''}.`,
    inconclusive: sentenceOf(reasons),
  }[verdict];
  const name = [isNamed(spec) && describeSpec(sweep.shownSpec ?? spec), part].filter(Boolean).join(' ');
  const path = join(io.out, `${part?.replace('/', '-of-').replace(' ', '-') ?? 'index'}.html`);
  const page = { name, verdict, sentence, totals, evidence, windows: tally.windows, failures };
  const report = save(io, path, () => sweepPage(page, io.command, path), { subjectOf: titleOf });
  const coverage = reached && publishCoverage(reached, io);
  const document = {
    verdict,
    firstSeed,
    ...totals,
    coverage: coverage?.summary,
    report,
    failures,
    warnings,
    caveats: outcome.caveats,
    error: tally.error,
    evidence,
    ...fields,
  };
  return { ...outcome, document, published, failed, name, sentence, note, coverage: coverage?.text };
}
