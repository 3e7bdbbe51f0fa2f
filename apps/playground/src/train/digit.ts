// Makes a drawing into an image like MNIST's: cropped, scaled to fit 20 pixels, and placed by its centre of mass.

/** The width and height of an image. */
export const SIDE = 28;
/** The pixels of an image. */
export const PIXELS = SIDE * SIDE;

const BOX = 20;

/** The image for a square drawing of ink from 0 to 255, or undefined if that is blank. */
export function toMnist(ink: ArrayLike<number>, side: number): Uint8Array | undefined {
  let [left, right, top, bottom] = [side, 0, side, 0];
  let [mass, momentX, momentY] = [0, 0, 0];
  for (let y = 0; y < side; y++) {
    for (let x = 0; x < side; x++) {
      const value = ink[y * side + x];
      if (value === 0) continue;
      [left, right] = [Math.min(left, x), Math.max(right, x + 1)];
      [top, bottom] = [Math.min(top, y), Math.max(bottom, y + 1)];
      mass += value;
      momentX += value * (x + 0.5);
      momentY += value * (y + 0.5);
    }
  }
  if (mass === 0) return undefined;

  // Each pixel is the mean of a square of the drawing, this wide. MNIST's centre of mass is that of pixel (14, 14).
  const width = Math.max(right - left, bottom - top) / BOX;
  const edge = (pixel: number, moment: number): number => moment / mass + (pixel - SIDE / 2 - 0.5) * width;
  const overlap = (cell: number, start: number): number => Math.min(cell + 1, start + width) - Math.max(cell, start);
  return Uint8Array.from({ length: PIXELS }, (_, i) => {
    const [startX, startY] = [edge(i % SIDE, momentX), edge(Math.floor(i / SIDE), momentY)];
    let sum = 0;
    for (let y = Math.max(top, Math.floor(startY)); y < Math.min(bottom, startY + width); y++) {
      for (let x = Math.max(left, Math.floor(startX)); x < Math.min(right, startX + width); x++) {
        sum += ink[y * side + x] * overlap(x, startX) * overlap(y, startY);
      }
    }
    return Math.round(sum / width ** 2);
  });
}
