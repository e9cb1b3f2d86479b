import { SaxesParser } from 'saxes';

/** Every element of a document, in order, with its own text. Throws unless the document is well formed. */
export function elementsOf(xml) {
  const elements = [];
  const open = [];
  const parser = new SaxesParser();
  parser.on('opentag', ({ name, attributes }) => {
    open.push({ name, attributes: { ...attributes }, text: '' });
    elements.push(open.at(-1));
  });
  parser.on('text', (text) => {
    if (open.length > 0) open.at(-1).text += text;
  });
  parser.on('closetag', () => open.pop());
  parser.write(xml).close();
  return elements;
}
