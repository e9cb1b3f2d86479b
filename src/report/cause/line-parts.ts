/**
 * A server's line about itself is a list of facts, such as "term 1, max_ts 5". A list that follows a colon is one fact, up to
 * the next semicolon, since a part of it would read as all of it. The page uses this file too.
 */
export function partsOf(line: string): string[] {
  return line.match(/(?! )(?:[^,;:]*: [^;]*|(?:[^,;]|,(?! ))+)/g) ?? [];
}

export function separatorAfter(part: string): string {
  return part.includes(': ') ? '; ' : ', ';
}

export function changedParts(before: string, after: string): { before: string; after: string } {
  const only = (line: string, other: string): string =>
    partsOf(line)
      .filter((part) => !partsOf(other).includes(part))
      .map((part, at, parts) => (at > 0 ? separatorAfter(parts[at - 1]) : '') + part)
      .join('');
  return { before: only(before, after), after: only(after, before) };
}
