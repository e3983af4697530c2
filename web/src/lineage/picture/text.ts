let ruler: { context: CanvasRenderingContext2D | null; family: string } | undefined;

/** `font` is a weight and a size, as CSS writes them. */
export function widthOf(text: string, font: string): number {
  ruler ??= {
    context: document.createElement('canvas').getContext('2d'),
    family: getComputedStyle(document.documentElement).getPropertyValue('--ant-font-family') || 'sans-serif',
  };
  if (!ruler.context) return 0;
  ruler.context.font = `${font} ${ruler.family}`;
  return ruler.context.measureText(text).width;
}

/** SVG cuts no text short by itself. Names often differ only in their ends, so the middle goes. */
export function clipped(
  text: string,
  width: number,
  font: string,
  goes: 'middle' | 'start' | 'end' = 'middle',
) {
  if (widthOf(text, font) <= width) return text;
  const letters = Array.from(text);
  function keeping(count: number) {
    const front = { start: 0, middle: Math.ceil(count / 2), end: count }[goes];
    return [...letters.slice(0, front), '…', ...letters.slice(letters.length - count + front)].join('');
  }
  let [low, high] = [0, letters.length];
  while (high - low > 1) {
    const count = (low + high) >> 1;
    if (widthOf(keeping(count), font) <= width) low = count;
    else high = count;
  }
  return keeping(low);
}
