import { randomBytes } from 'node:crypto';
import { INITIAL_TAG, type Value } from '../history/run';
import type { Dialect, Parameter, Row, Server, Statement } from './dialect';

const ROWS_PER_INSERT = 500;

/** What a row holds. The tag tells which write put the value there, and `null` is what a delete leaves. */
export interface Cell {
  readonly value: Value | null;
  readonly tag: number;
}

/** Reads a row of any of the table's queries. */
export function cellOf([key, value, tag]: Row): [key: string, cell: Cell] {
  return [String(key), { value: value === null ? null : JSON.parse(String(value)), tag: Number(tag) }];
}

/** The one table that we touch, and every statement on that table. Values are stored as JSON. */
export class Table {
  readonly name = `percolab_${randomBytes(6).toString('hex')}`;
  readonly create: Statement;
  readonly clear: Statement;
  readonly drop: Statement = { sql: `DROP TABLE IF EXISTS ${this.name}` };
  private readonly select = `SELECT k, v, tag FROM ${this.name} WHERE k`;
  private readonly upsert: string;

  constructor(
    private readonly dialect: Dialect,
    server: Pick<Server, 'tableDefinition' | 'clear'>,
  ) {
    this.create = { sql: `CREATE TABLE ${this.name} ${server.tableDefinition}` };
    this.clear = { sql: `${server.clear} ${this.name}` };
    this.upsert = `INSERT INTO ${this.name} VALUES (?, ?, ?) ${dialect.onConflict}`;
  }

  read(key: string): Statement {
    return { sql: `${this.select} = ?`, values: [key] };
  }

  lock(key: string): Statement {
    return { sql: `${this.select} = ? FOR UPDATE`, values: [key] };
  }

  scan(from: string, to: string): Statement {
    return { sql: `${this.select} BETWEEN ? AND ?`, values: [from, to] };
  }

  fill(initial: ReadonlyMap<string, Value>): Statement[] {
    const rows = [...initial].map(([key, value]) => [key, JSON.stringify(value), INITIAL_TAG]);
    return Array.from({ length: Math.ceil(rows.length / ROWS_PER_INSERT) }, (_, batch) => {
      const some = rows.slice(batch * ROWS_PER_INSERT, (batch + 1) * ROWS_PER_INSERT);
      return { sql: `INSERT INTO ${this.name} VALUES ${some.map(() => '(?, ?, ?)').join(', ')}`, values: some.flat() };
    });
  }

  /** Rows are never removed, so a key that had one at the start needs only an `UPDATE`. */
  write(key: string, { value, tag }: Cell, hasRow: boolean): Statement {
    const text = value === null ? null : JSON.stringify(value);
    if (hasRow) return { sql: `UPDATE ${this.name} SET v = ?, tag = ? WHERE k = ?`, values: [text, tag, key] };
    return { sql: `${this.upsert} v = ?, tag = ?`, values: [key, text, tag, text, tag] };
  }

  /** One statement, so that no isolation level excuses losing the element. */
  append(key: string, element: number, tag: number): Statement {
    const sql = `${this.upsert} v = REPLACE(${this.name}.v, ']', ?), tag = ?`;
    return { sql, values: [key, `[${element}]`, tag, `,${element}]`, tag] };
  }

  /** The statement as a person would type it. */
  show({ sql, values = [] }: Statement): string {
    let next = 0;
    const literal = (value: Parameter): string =>
      typeof value === 'string' ? this.dialect.literal(value) : String(value ?? 'NULL');
    return `${sql.replaceAll('?', () => literal(values[next++]))};`;
  }
}
