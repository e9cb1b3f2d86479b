import { isUtf8 } from 'node:buffer';

/** Files that people bring and that we do not judge: what each seems to be, and what to give instead. */

const GIVE_HISTORY = 'give the history.edn of that folder';
const CONVERT =
  'convert it to a Jepsen history, with a map such as {:type :ok, :process 0, :value [[:w 1 5] [:r 2 nil]]}';
export const WORKLOADS_JUDGED = 'give a history of the list-append or rw-register workload';

const inStore = (what: string): string => `this seems to be ${what} of a Jepsen store; ${GIVE_HISTORY}`;
const ofChecker = (what: string): string => `this seems to be ${what}; ${CONVERT} for each transaction`;

const BY_CONTENT: readonly (readonly [RegExp, string])[] = [
  [/^JEPSEN/, inStore('the test.jepsen')],
  [/^[ \t]*(?:\d+[ \t]+)?(?:\d+|:\w+)[ \t]+:(?:invoke|ok|fail|info)\s/, inStore('the history.txt')],
  [/^(?:\d{4}-\d\d-\d\d\b[^\n]{0,40})?\b(?:INFO|WARN|DEBUG)\s/, inStore('a log')],
  [/^<(?:!doctype|html|svg|\?xml)/i, inStore('a page or a plot')],
  [/^(?:#[\w.]+\s*)?\{.*(?::valid\?|"valid\?")/s, inStore('the results.edn')],
  [/^[rw]\(\s*-?\d+(?:\s*,\s*-?\d+){3}\s*\)/m, ofChecker('the text format of PolySI, Plume and AWDIT')],
  [/^[ \t]*\[[ \t]*\w+[ \t]*(?::=|==)/m, ofChecker("dbcop's text format")],
  [/"events"\s*:\s*\[|"n_variable"\s*:/, ofChecker("dbcop's JSON format")],
];

const BY_NAME: readonly (readonly [RegExp, string])[] = [
  [/\.(?:fressian|jepsen)$/i, inStore('a binary file')],
  [/\.bincode$/i, ofChecker("dbcop's binary format")],
  [/(?:^|[/\\])results\.(?:edn|json)$/i, inStore('the results')],
  [/(?:^|[/\\])(?:jepsen\.log|test\.edn)$/i, inStore('another file')],
];

const ARCHIVE_MAGIC = /^(?:1f8b|504b0304|425a68|fd377a58|28b52ffd)/;
const UTF16_MAGIC = /^(?:fffe|feff|(?:[0-7].00){4}|(?:00[0-7].){4})/;
const BYTES_LOOKED_AT = 8192;

/** For a file in which no operation could be read. Undefined if it is text that resembles nothing known. */
export function describeForeignFile(bytes: Buffer, name: string): string | undefined {
  const start = bytes.toString('latin1', 0, BYTES_LOOKED_AT).trimStart();
  const magic = bytes.toString('hex', 0, 8);
  if (ARCHIVE_MAGIC.test(magic)) return 'this is compressed; unpack it first';
  const known = BY_CONTENT.find(([pattern]) => pattern.test(start)) ?? BY_NAME.find(([pattern]) => pattern.test(name));
  if (known !== undefined) return known[1];
  const isText = UTF16_MAGIC.test(magic) || (/^[[({;#]/.test(start) && !start.includes('\0'));
  if (isUtf8(bytes) && !start.includes('\0')) return undefined;
  if (isText) return 'this is not UTF-8 text; save it as UTF-8';
  return `this is a binary file, not a history in EDN or JSON; if it is from a Jepsen store, ${GIVE_HISTORY}`;
}
