import type { Area } from './scene';

const SVG = 'http://www.w3.org/2000/svg';
/** The properties that the style sheet sets, with the values that a file need not state. */
const PAINT = {
  fill: '',
  'fill-opacity': '1',
  stroke: 'none',
  'stroke-width': '1px',
  'stroke-dasharray': 'none',
  'stroke-linecap': 'butt',
};
const TYPE = { ...PAINT, 'font-size': '', 'font-weight': '400', 'font-style': 'normal' };
const SHAPES = 'rect, circle, path, text';
/** What every browser's canvas holds. */
const MOST = { side: 16_000, pixels: 16_000_000 };

/** A drawing that is on the page as a file that needs no style sheet. */
export function svgOf(drawing: SVGGElement, { x, y, width, height }: Area, background: string): string {
  const copy = drawing.cloneNode(true) as SVGGElement;
  const copies = copy.querySelectorAll(SHAPES);
  drawing.querySelectorAll(SHAPES).forEach((element, index) => {
    const style = getComputedStyle(element);
    if (style.fill === 'rgba(0, 0, 0, 0)' && style.stroke === 'none') return copies[index]?.remove();
    for (const [name, usual] of Object.entries(element.matches('text') ? TYPE : PAINT)) {
      const value = style.getPropertyValue(name);
      if (value !== usual) copies[index]?.setAttribute(name, value);
    }
  });
  copy.removeAttribute('transform');
  for (const element of copy.querySelectorAll('[data-control], title')) element.remove();
  for (const element of copy.querySelectorAll('*'))
    for (const name of element.getAttributeNames())
      if (/^(class|role|tabindex|aria-|data-)/.test(name)) element.removeAttribute(name);

  const font = getComputedStyle(drawing).fontFamily;
  const root = made('svg', { width, height, viewBox: `${x} ${y} ${width} ${height}`, 'font-family': font });
  root.append(made('rect', { x, y, width, height, fill: background }), copy);
  // XML has no way to write these, and a name may hold them.
  return new XMLSerializer().serializeToString(root).replace(/(?![\t\n\r])\p{Cc}/gu, '\ufffd');
}

function made(name: string, attributes: Record<string, string | number>) {
  const element = document.createElementNS(SVG, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  return element;
}

export async function pngOf(svg: string, { width, height }: Area): Promise<Blob> {
  const image = new Image();
  // The content security policy lets in no `blob:` image.
  image.src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
  await image.decode();
  const scale = Math.min(2, MOST.side / Math.max(width, height), Math.sqrt(MOST.pixels / (width * height)));
  const canvas = new OffscreenCanvas(Math.ceil(width * scale), Math.ceil(height * scale));
  canvas.getContext('2d')?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}
