// The files that mnist-plugin.mjs puts beside the page, and batches from them.
import { type Tensor, tensor } from "@weft/tensor";
import { PIXELS, SIDE } from "./digit.js";

/** An image, with ink from 0 to 255, and the digit that it shows. */
export interface Example {
  readonly pixels: Uint8Array;
  readonly label: number;
}

/** Downloads a file of examples. */
export async function loadExamples(url: URL): Promise<Example[]> {
  try {
    const { ok, status, body } = await fetch(url);
    if (!ok || !body) throw new Error(`the server answered ${status}`);
    const bytes = new Uint8Array(await new Response(body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
    return Array.from({ length: bytes.length / (1 + PIXELS) }, (_, i) => {
      const record = bytes.subarray(i * (1 + PIXELS), (i + 1) * (1 + PIXELS));
      return { label: record[0], pixels: record.subarray(1) };
    });
  } catch (cause) {
    throw new Error(`cannot download ${url.pathname} (${cause})`, { cause });
  }
}

/** One of the items, at random. */
export const pick = <Item>(items: readonly Item[], random: () => number): Item =>
  items[Math.floor(random() * items.length)];

/**
 * An example turned, scaled and moved a little, at random. A digit drawn with a mouse is less regular than one written
 * with a pen, and a network that has seen only MNIST's own misreads it more often.
 */
export function distort({ pixels, label }: Example, random: () => number): Example {
  const within = (limit: number): number => (2 * random() - 1) * limit;
  const [xx, xy, yx, yy] = [1 + within(0.2), within(0.25), within(0.15), 1 + within(0.1)];
  const middle = (SIDE - 1) / 2;
  const [originX, originY] = [middle + within(1.5), middle + within(1.5)];
  const moved = new Uint8Array(PIXELS);
  for (let row = 0; row < SIDE; row++) {
    for (let column = 0; column < SIDE; column++) {
      const x = Math.round(originX + xx * (column - middle) + xy * (row - middle));
      const y = Math.round(originY + yx * (column - middle) + yy * (row - middle));
      if (x >= 0 && x < SIDE && y >= 0 && y < SIDE) moved[row * SIDE + column] = pixels[y * SIDE + x];
    }
  }
  return { pixels: moved, label };
}

/** Images as a tensor of shape [count, 1, 28, 28], with ink from 0 to 255. */
export function imagesOf(examples: readonly Pick<Example, "pixels">[]): Tensor {
  const all = new Float32Array(examples.length * PIXELS);
  for (const [i, { pixels }] of examples.entries()) all.set(pixels, i * PIXELS);
  return tensor(all, { shape: [examples.length, 1, SIDE, SIDE] });
}

/** Their labels as a tensor. */
export const labelsOf = (examples: readonly Example[]): Tensor =>
  tensor(Int32Array.from(examples, ({ label }) => label));
