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

type Template = (...values: Parameter[]) => Statement;

/** The one table that we touch, and every statement on that table. Values are stored as JSON. */
export class Table {
  readonly name = `percolab_${randomBytes(6).toString('hex')}`;
  readonly create: Statement;
  readonly clear: Statement;
  readonly drop: Statement = { sql: `DROP TABLE IF EXISTS ${this.name}` };
  readonly read: (key: string) => Statement;
  readonly lock: (key: string) => Statement;
  readonly scan: (from: string, to: string) => Statement;
  private readonly updating: Template;
  private readonly upserting: Template;
  private readonly appending: Template;

  constructor(
    private readonly dialect: Dialect,
    server: Pick<Server, 'tableDefinition' | 'clear'>,
  ) {
    const { name } = this;
    const select = `SELECT k, v, tag FROM ${name} WHERE k`;
    const upsert = `INSERT INTO ${name} VALUES (?, ?, ?) ${dialect.onConflict}`;
    this.create = { sql: `CREATE TABLE ${name} ${server.tableDefinition}` };
    this.clear = { sql: `${server.clear} ${name}` };
    this.read = this.template(`${select} = ?`);
    this.lock = this.template(`${select} = ? FOR UPDATE`);
    this.scan = this.template(`${select} BETWEEN ? AND ?`);
    this.updating = this.template(`UPDATE ${name} SET v = ?, tag = ? WHERE k = ?`);
    this.upserting = this.template(`${upsert} v = ?, tag = ?`);
    this.appending = this.template(`${upsert} v = REPLACE(${name}.v, ']', ?), tag = ?`);
  }

  fill(initial: ReadonlyMap<string, Value>): Statement[] {
    const rows = [...initial].map(([key, value]) => [key, JSON.stringify(value), INITIAL_TAG]);
    return Array.from({ length: Math.ceil(rows.length / ROWS_PER_INSERT) }, (_, batch) => {
      const some = rows.slice(batch * ROWS_PER_INSERT, (batch + 1) * ROWS_PER_INSERT);
      return this.template(`INSERT INTO ${this.name} VALUES ${some.map(() => '(?, ?, ?)').join(', ')}`)(...some.flat());
    });
  }

  /** Rows are never removed, so a key that had one at the start needs only an `UPDATE`. */
  write(key: string, { value, tag }: Cell, hasRow: boolean): Statement {
    const text = value === null ? null : JSON.stringify(value);
    return hasRow ? this.updating(text, tag, key) : this.upserting(key, text, tag, text, tag);
  }

  /** One statement, so that no isolation level excuses losing the element. */
  append(key: string, element: number, tag: number): Statement {
    return this.appending(key, `[${element}]`, tag, `,${element}]`, tag);
  }

  /** The statement as a person would type it. */
  show({ sql, values = [] }: Statement): string {
    let next = 0;
    const literal = (value: Parameter): string =>
      typeof value === 'string' ? this.dialect.literal(value) : String(value ?? 'NULL');
    return `${sql.replace(/\?|\$\d+/g, () => literal(values[next++]))};`;
  }

  private template(text: string): Template {
    const sql = this.dialect.placeholders(text);
    return (...values) => ({ sql, values });
  }
}
