import type { Area } from './scene';

const SVG = 'http://www.w3.org/2000/svg';
const PAINT = [
  'fill',
  'fill-opacity',
  'stroke',
  'stroke-width',
  'stroke-dasharray',
  'stroke-linecap',
  'opacity',
];
const TYPE = ['font-family', 'font-size', 'font-weight', 'font-style', 'text-anchor'];
const UNWANTED = ['class', 'role', 'tabindex'];
/** What every browser's canvas holds. */
const MOST = { side: 16_000, pixels: 16_000_000 };

/** A drawing that is on the page as a file that needs no style sheet. */
export function svgOf(drawing: SVGGElement, { x, y, width, height }: Area, background: string): string {
  const copy = drawing.cloneNode(true) as SVGGElement;
  const copies = copy.querySelectorAll('*');
  drawing.querySelectorAll('*').forEach((element, index) => {
    const style = getComputedStyle(element);
    for (const name of element.matches('text, tspan') ? [...PAINT, ...TYPE] : PAINT)
      copies[index]?.setAttribute(name, style.getPropertyValue(name));
    for (const name of UNWANTED) copies[index]?.removeAttribute(name);
  });
  copy.removeAttribute('transform');
  for (const element of copy.querySelectorAll('[data-control]')) element.remove();

  const root = made('svg', { width, height, viewBox: `${x} ${y} ${width} ${height}` });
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
