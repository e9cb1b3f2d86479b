import type { Tag } from '../tags';
import { h, render } from './dom';

/** What the page's style sheets and theme may give to a shape. */
const PAINT = `color fill fill-opacity stroke stroke-opacity stroke-width stroke-dasharray stroke-linejoin paint-order
  font-family font-size font-style font-weight text-anchor dominant-baseline`.split(/\s+/);

/** Saves a drawing that is on the page, or one that is made when asked for. */
export function saveButton(name: string, drawing: SVGSVGElement | (() => Tag)): HTMLElement {
  const click = (): void => {
    const svg = typeof drawing === 'function' ? document.body.appendChild(render(drawing())) : drawing;
    const file = new Blob([standalone(svg as SVGSVGElement)], { type: 'image/svg+xml' });
    if (svg !== drawing) svg.remove();
    const words = `${document.title.split(/[:·]/)[0]} ${name}`.match(/[\p{L}\p{N}]+/gu)!;
    h('a', { href: URL.createObjectURL(file), download: `${words.join('-').slice(0, 100)}.svg` }).click();
  };
  return h('button', { class: 'save', click }, 'Save SVG');
}

export function offerToSave(svg: SVGSVGElement): void {
  const figure = h('figure');
  svg.replaceWith(figure);
  figure.append(svg, saveButton(svg.getAttribute('aria-label')?.split(/[:.]/)[0] ?? 'figure', svg));
}

/** Colours and fonts become attributes, over a background, so that the file needs no style sheet and no browser. */
function standalone(svg: SVGSVGElement): string {
  const copy = svg.cloneNode(true) as SVGSVGElement;
  const shapes = [copy, ...copy.querySelectorAll<SVGElement>('*')];
  for (const [index, original] of [svg, ...svg.querySelectorAll('*')].entries()) {
    const [own, inherited] = [getComputedStyle(original), getComputedStyle(original.parentElement!)];
    const shape = shapes[index];
    for (const name of PAINT) {
      const value = own.getPropertyValue(name).replace(/^currentcolor$/i, own.color);
      const isOwn = index === 0 || shape.hasAttribute(name) || value !== inherited.getPropertyValue(name);
      if (isOwn) shape.setAttribute(name, value);
      shape.style.removeProperty(name);
    }
    if (shape.matches('a[data-edge]')) shape.removeAttribute('href');
  }
  const { x, y, width, height } = svg.viewBox.baseVal?.width ? svg.viewBox.baseVal : svg.getBBox();
  const fill = getComputedStyle(document.querySelector('.panel')!).backgroundColor;
  copy.prepend(render({ name: 'rect', attributes: { x, y, width, height, fill, stroke: 'none' }, children: [] }, svg));
  copy.removeAttribute('style');
  for (const [name, value] of Object.entries({ width, height, viewBox: `${x} ${y} ${width} ${height}` }))
    copy.setAttribute(name, `${value}`);
  return new XMLSerializer().serializeToString(copy);
}
