import { InputError } from '../support/input-error';

/** Specs, cases and results name a Maelstrom node as a model, by this prefix and its file. */
const PREFIX = 'maelstrom:';

export function nodeModel(file: string): string {
  return PREFIX + file;
}

/** The file, if the model is a node. */
export function nodeFileOf(model: unknown): string | undefined {
  return typeof model === 'string' && model.startsWith(PREFIX) ? model.slice(PREFIX.length) : undefined;
}

/** The model that some options name. */
export function modelIn<Model>({ model, node }: { model?: Model; node?: string }): Model | string | undefined {
  if (node === '') throw new InputError('--node needs the name of a file');
  return node === undefined ? model : nodeModel(node);
}

/** The option that names a model, and its value. */
export function modelOption(model: string | undefined): [option: 'node' | 'model', value: string | undefined] {
  const file = nodeFileOf(model);
  return file === undefined ? ['model', model] : ['node', file];
}
