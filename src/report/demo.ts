import { isDeepStrictEqual } from 'node:util';
import colors from 'picocolors';
import type { Violation } from '../check/violation';
import { messageName } from '../kernel/steps';
import type { TraceEntry } from '../kernel/trace';
import type { Part, Table, Telling } from '../script/demo';
import type { Beat, Cells, Recording } from '../script/script';

/** A demo, narrated for the terminal. */

const WIDTH = 100;
/** Of a longer stretch of steps, only both ends are printed. The page has them all. */
const STEPS_SHOWN = 12;

export function renderDemo({ name, summary, parts, wentAsTold, conclusion }: Telling): string {
  const paint = wentAsTold ? colors.green : colors.red;
  return [wrap(`${colors.bold(name)}: ${summary}`), ...parts.flatMap(renderPart), paint(wrap(conclusion))].join('\n\n');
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

function renderRun({ label, beats, violation }: Recording): string[] {
  const blocks = label === undefined ? [] : [colors.bold(`── ${label} `.padEnd(WIDTH, '─'))];
  for (const [index, beat] of beats.entries()) {
    blocks.push([colors.bold(wrap(beat.caption)), ...renderSteps(beat)].join('\n'));
    if (beat.rows.size > 0 && !isDeepStrictEqual(beat.rows, beats[index - 1]?.rows)) blocks.push(renderRows(beat.rows));
  }
  return violation ? [...blocks, renderViolation(violation)] : blocks;
}

function renderSteps({ start, entries }: Beat): string[] {
  const lines = entries.map((entry, index) => `${colors.dim(String(start + index + 1).padStart(4))}  ${words(entry)}`);
  if (lines.length <= STEPS_SHOWN) return lines;
  const atEachEnd = STEPS_SHOWN / 2 - 1;
  const gap = colors.dim(`      … ${lines.length - 2 * atEachEnd} more steps …`);
  return [...lines.slice(0, atEachEnd), gap, ...lines.slice(-atEachEnd)];
}

function words({ step }: TraceEntry): string {
  if ('request' in step) return `${step.do} ${messageName(step)}`;
  return Object.values(step).join(' ');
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
