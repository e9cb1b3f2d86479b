/** A mistake in what the user gave us. It is shown as one line, with exit status 2. */
export class InputError extends Error {
  override readonly name = 'InputError';
}

/** An `InputError` whose message starts with a file and line. */
export class PlacedError extends InputError {}

/** Finds an item by its name, in any letter case, or says which names there are. */
export function named<Item extends { readonly name: string }>(
  kind: string,
  name: string,
  items: readonly Item[],
): Item {
  const wanted = name.trim().toLowerCase();
  const item = items.find((candidate) => candidate.name.toLowerCase() === wanted);
  if (item) return item;
  const choices = items.length > 0 ? `choose from ${items.map((each) => each.name).join(', ')}` : 'there are none';
  throw new InputError(`unknown ${kind} ${JSON.stringify(name)}; ${choices}`);
}
