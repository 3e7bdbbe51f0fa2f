// From an image file to the tensors that the models take.
import { readFile } from "node:fs/promises";
import { type Tensor, tensor } from "@weft/tensor";
import sharp from "sharp";

/** Rows of pixels, each of a red, a green and a blue byte. */
export interface Image {
  readonly pixels: Uint8Array;
  readonly width: number;
  readonly height: number;
}

/** A point, or a step between two. */
export type Point = readonly [x: number, y: number];

/** A rectangle that may be tilted: its top left corner, and its top and left edges. */
export interface Box {
  readonly corner: Point;
  readonly across: Point;
  readonly down: Point;
}

/** Reads a PNG, JPEG, WebP, GIF, TIFF, AVIF or SVG file, the right way up, with white behind anything transparent. */
export async function readImage(path: string): Promise<Image> {
  const bytes = await readFile(path);
  try {
    const upright = sharp(bytes).autoOrient().flatten({ background: "white" }).toColourspace("srgb");
    const { data, info } = await upright.raw().toBuffer({ resolveWithObject: true });
    return { pixels: data, width: info.width, height: info.height };
  } catch (cause) {
    throw new Error(`${path} cannot be read as an image: ${cause instanceof Error ? cause.message : cause}`, { cause });
  }
}

/** The image stretched to another size. */
export async function resized({ pixels, ...size }: Image, width: number, height: number): Promise<Image> {
  const source = sharp(pixels, { raw: { ...size, channels: 3 } });
  return { pixels: await source.resize(width, height, { fit: "fill" }).raw().toBuffer(), width, height };
}

/** What lies in a box, set straight. Beyond the image's edge its last pixels repeat. */
export function cropped(image: Image, { corner, across, down }: Box): Image {
  const [width, height] = [across, down].map((edge) => Math.max(Math.round(Math.hypot(...edge)), 1));
  const pixels = new Uint8Array(3 * width * height);
  const inside = (place: number, size: number): number => Math.min(Math.max(Math.floor(place), 0), size - 1);
  for (let i = 0; i < width * height; i++) {
    const [u, v] = [((i % width) + 0.5) / width, (Math.floor(i / width) + 0.5) / height];
    const [x, y] = [0, 1].map((axis) => corner[axis] + u * across[axis] + v * down[axis]);
    const from = 3 * (inside(y, image.height) * image.width + inside(x, image.width));
    pixels.set(image.pixels.subarray(from, from + 3), 3 * i);
  }
  return { pixels, width, height };
}

/** A batch of the one image, with planes of blue, green and red, as `(value / 255 - mean) / deviation`. */
export function toBatch(
  { pixels, width, height }: Image,
  mean: readonly number[],
  deviation: readonly number[],
): Tensor {
  const area = width * height;
  const planes = new Float32Array(3 * area);
  for (let plane = 0; plane < 3; plane++) {
    for (let i = 0; i < area; i++)
      planes[plane * area + i] = (pixels[3 * i + 2 - plane] / 255 - mean[plane]) / deviation[plane];
  }
  return tensor(planes, { shape: [1, 3, height, width] });
}
