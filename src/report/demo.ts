import { isDeepStrictEqual } from 'node:util';
import colors from 'picocolors';
import type { Violation } from '../check/violation';
import type { Model } from '../model/model';
import type { DemoResult, Part, Table } from '../script/demo';
import type { Cells, Recording, Section } from '../script/script';
import type { Verdict } from '../support/verdict';
import { showLine } from './failure';
import { storyOf } from './story';
import { closingLine, PAINT, table } from './terminal';

/** A demo, narrated for the terminal. */

const WIDTH = 100;
const NUMBER_WIDTH = 7;
/** Of a longer stretch of steps, only both ends are printed. The page has them all. */
const LINES_SHOWN = 12;

export function renderDemo({ name, summary, parts, wentAsTold, conclusion }: DemoResult): string {
  const paint = PAINT[wentAsTold ? 'pass' : 'fail'];
  return [wrap(`${colors.bold(name)}: ${summary}`), ...parts.flatMap(renderPart), paint(wrap(conclusion))].join('\n\n');
}

interface Written {
  readonly verdict: Verdict;
  readonly report: string | undefined;
}

/** The whole set: where each page is, and what went wrong, if anything. */
export function renderDemos({
  verdict,
  report,
  demos,
}: Written & { readonly demos: readonly (Written & { readonly demo: string; readonly message: string })[] }): string {
  const failures = demos.filter((each) => each.verdict === 'fail');
  const ending =
    failures.length > 0
      ? `${failures.length} of ${demos.length} demos did not go as told.`
      : 'every demo went as told.';
  return [
    table(demos.map((each) => [each.demo, each.report ?? 'not written'])),
    ...failures.map(({ demo, message }) => wrap(`${demo}: ${message}`)),
    closingLine(verdict, `${ending}${report ? ` Open ${report}` : ''}`),
  ].join('\n\n');
}

function renderPart(part: Part): string[] {
  switch (part.kind) {
    case 'paragraph':
      return [wrap(part.text)];
    case 'table':
      return [renderTable(part)];
    case 'figure':
      return [part.text];
    case 'run':
      return renderRun(part);
  }
}

function renderRun({ label, setup, sections, violation }: Recording): string[] {
  const blocks = label === undefined ? [] : [colors.bold(`── ${label} `.padEnd(WIDTH, '─'))];
  for (const [index, section] of sections.entries()) {
    blocks.push([colors.bold(wrap(section.caption)), ...renderSteps(section, setup.model)].join('\n'));
    if (section.rows.size > 0 && !isDeepStrictEqual(section.rows, sections[index - 1]?.rows))
      blocks.push(renderRows(section.rows));
  }
  return violation ? [...blocks, renderViolation(violation)] : blocks;
}

function renderSteps({ start, entries }: Section, model: Model): string[] {
  const lines = storyOf(entries, model, start).map((line) => showLine(line, NUMBER_WIDTH));
  if (lines.length <= LINES_SHOWN) return lines;
  const atEachEnd = LINES_SHOWN / 2 - 1;
  const gap = colors.dim(`${' '.repeat(NUMBER_WIDTH + 6)}… ${lines.length - 2 * atEachEnd} more lines …`);
  return [...lines.slice(0, atEachEnd), gap, ...lines.slice(-atEachEnd)];
}

function renderRows(rows: ReadonlyMap<string, Cells>): string {
  const columns = [...new Set([...rows.values()].flatMap((cells) => Object.keys(cells)))];
  return renderTable({
    header: ['', ...columns],
    rows: [...rows].map(([key, cells]) => [key, ...columns.map((column) => cells[column]?.join(' | ') || '-')]),
  });
}

function renderViolation({ property, message, anomaly }: Violation): string {
  const edges = anomaly?.edges.map(({ kind, sentence }, index) => `  ${index + 1}. ${sentence} [${kind}]`) ?? [];
  return [wrap(`${colors.yellow(`Checked against ${property}`)}: ${message}`), ...edges].join('\n');
}

function renderTable({ header, rows }: Table): string {
  const widths = header.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)));
  const line = (cells: readonly string[]): string =>
    `      ${cells.map((cell, column) => cell.padEnd(widths[column])).join('   ')}`.trimEnd();
  return [colors.dim(line(header)), ...rows.map(line)].join('\n');
}

function wrap(text: string): string {
  return text.replace(new RegExp(`(?=.{${WIDTH + 1}})(.{1,${WIDTH}}) `, 'g'), '$1\n');
}
