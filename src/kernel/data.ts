/** States, messages and arguments are plain data: primitives, arrays and plain objects, without cycles. */

/** Many times faster than `structuredClone` on the small values that a run copies. */
export function copy<Data>(data: Data): Data {
  if (typeof data !== 'object' || data === null) return data;
  if (Array.isArray(data)) {
    const items = data.slice();
    for (let index = 0; index < items.length; index++)
      if (typeof items[index] === 'object') items[index] = copy(items[index]);
    return items as Data;
  }
  if (data.constructor !== Object) throw notPlain(data);
  const result = {} as Data & object;
  for (const field in data) {
    const value = data[field];
    result[field] = typeof value === 'object' ? copy(value) : value;
  }
  return result;
}

/** Text that is equal exactly when the data is, whatever the order of fields. */
export function canonical(data: unknown): string {
  if (typeof data === 'string') return quoted(data);
  if (typeof data === 'function') throw notPlain(data);
  if (typeof data !== 'object' || data === null) return String(data);
  if (Array.isArray(data)) return `[${data.map(canonical).join()}]`;
  if (data.constructor !== Object) throw notPlain(data);
  let text = '{';
  for (const field of Object.keys(data).sort()) {
    const value = (data as Record<string, unknown>)[field];
    if (value !== undefined) text += `${quoted(field)}:${canonical(value)},`;
  }
  return `${text}}`;
}

/** Most strings need no escapes, and skipping `JSON.stringify` for them halves the cost of `canonical`. */
function quoted(text: string): string {
  return /^[\w -]*$/.test(text) ? `"${text}"` : JSON.stringify(text);
}

function notPlain(data: object): Error {
  const kind = data.constructor?.name ?? 'object without a prototype';
  return new Error(`state, messages and arguments must be plain objects, arrays and primitives, not a ${kind}`);
}
