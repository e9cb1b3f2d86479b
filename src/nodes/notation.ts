import { addTo } from '../support/collections';
import { plural } from '../support/words';

/** How what the code stores and sends is shown. */

const LONGEST_VALUE = 160;

export function brief(text: string): string {
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}...` : text;
}

export function isRecord(data: unknown): data is Record<string, unknown> {
  return typeof data === 'object' && data !== null && !Array.isArray(data);
}

/** Without the quotes that a reader does not need. */
function show(data: unknown): string {
  if (Array.isArray(data)) return `[${data.map(show).join(', ')}]`;
  if (isRecord(data)) return `{${showFields(data)}}`;
  const isWord = typeof data === 'string' && /^(?!null$|true$|false$|nothing$|-?\d[\d.]*$)[\w#/@.-]+$/.test(data);
  return isWord ? data : JSON.stringify(data);
}

function showFields(record: Record<string, unknown>): string {
  return Object.entries(record)
    .map(([field, value]) => `${field}: ${show(value)}`)
    .join(', ');
}

export function showJson(json: string | undefined): string {
  return json === undefined ? 'nothing' : brief(show(JSON.parse(json)));
}

function cellOf(data: unknown): string {
  return brief((isRecord(data) && showFields(data)) || show(data));
}

/**
 * Lays the rows of one key out as a model's are. Of a record in the row `a`, each field is a column, with a cell for each
 * item of a list. Rows such as `data/a@7` and `data/a@9` are the cells of the column `data`.
 */
export function columnsOf(key: string, rows: readonly (readonly [string, string])[]): Record<string, string[]> {
  const columns = new Map<string, string[]>();
  for (const [name, json] of rows) {
    const data: unknown = JSON.parse(json);
    if (name === key && isRecord(data)) {
      for (const [field, value] of Object.entries(data)) {
        for (const item of Array.isArray(value) ? value : value === null ? [] : [value])
          addTo(columns, field, cellOf(item));
      }
    } else {
      const column = name.split(/\W|_/).find((word) => word !== key && /^[a-z]+$/i.test(word)) ?? 'value';
      addTo(columns, column, name === key ? cellOf(data) : `${name} = ${showJson(json)}`);
    }
  }
  return Object.fromEntries(columns);
}

const MOST_BYTES_READ = 8_192;
const HTTP_HEAD = /^(?:([A-Z]+ \S+) HTTP\/1\.[01]|HTTP\/1\.[01] (\d{3}[^\r]*))\r\n.*?\r\n\r\n/s;
const CHUNK = /(?:^|\r\n)[\da-f]+\r\n/gi;

function showLine(line: string): string {
  try {
    return showJson(line);
  } catch {
    // Some framing may come before the JSON, such as a length or a checksum.
    const start = line.indexOf('{');
    if (start > 0 && line.trimEnd().endsWith('}')) return showLine(line.slice(start));
    return /[\p{Cc}\uFFFD]/u.test(line.trim())
      ? plural(Buffer.byteLength(line), 'byte')
      : brief(JSON.stringify(line.trim()));
  }
}

/** What a segment or a write says, if that is lines of JSON or text, or HTTP. */
export function showBytes(bytes: Uint8Array): string {
  const text = Buffer.from(bytes.subarray(0, MOST_BYTES_READ)).toString();
  const [head = '', request, status] = HTTP_HEAD.exec(text) ?? [];
  const body = /^transfer-encoding: chunked/im.test(head)
    ? text.slice(head.length).replace(CHUNK, '')
    : text.slice(head.length);
  const lines = body.split('\n').filter((line) => line.trim() !== '');
  if (!head && /[\0\uFFFD]/.test(text) && !text.includes('{"')) return plural(bytes.length, 'byte');
  return brief([request ?? status ?? [], ...lines.map(showLine)].flat().join(' ')) || plural(bytes.length, 'byte');
}
