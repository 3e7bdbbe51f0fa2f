// Runs YOLOX on a photo: its input, and the boxes in its output.
import type { Input, LoadedProgram } from "@weft/run";
import { LABELS } from "./labels.js";

/** An object, with its box in the photo's pixels. */
export interface Detection {
  readonly label: string;
  readonly score: number;
  readonly left: number;
  readonly top: number;
  readonly width: number;
  readonly height: number;
}

/** The output has a row for each cell of a grid at each of these strides. */
const STRIDES = [8, 16, 32];
const LEAST_SCORE = 0.3;
/** Of two boxes of one class that share more of their union than this, only the better is kept. */
const MOST_OVERLAP = 0.45;

/** The photo in the top left corner of a grey ground, as planes of blue, green and red from 0 to 255. */
function inputFor(photo: ImageBitmap, scale: number, width: number, height: number): Input {
  const context = new OffscreenCanvas(width, height).getContext("2d");
  if (!context) throw new Error("this browser gives no canvas");
  context.fillStyle = "rgb(114 114 114)";
  context.fillRect(0, 0, width, height);
  context.imageSmoothingQuality = "high";
  context.drawImage(photo, 0, 0, photo.width * scale, photo.height * scale);
  const pixels = context.getImageData(0, 0, width, height).data;
  const area = width * height;
  const data = new Float32Array(3 * area);
  for (let plane = 0; plane < 3; plane++) {
    for (let i = 0; i < area; i++) data[plane * area + i] = pixels[4 * i + 2 - plane];
  }
  return { data, shape: [1, 3, height, width] };
}

/** A row has its box's centre within the cell, the logarithms of its sides, the odds of any object, and those of each class. */
function* candidatesIn(rows: Float32Array, scale: number, width: number, height: number): Generator<Detection> {
  const length = 5 + LABELS.length;
  let start = 0;
  for (const stride of STRIDES) {
    const [columns, size] = [width / stride, stride / scale];
    for (let cell = 0; cell < columns * (height / stride); cell++, start += length) {
      if (rows[start + 4] < LEAST_SCORE) continue;
      const [x, y, logWidth, logHeight, presence, ...classes] = rows.subarray(start, start + length);
      const best = Math.max(...classes);
      const box = { width: Math.exp(logWidth) * size, height: Math.exp(logHeight) * size };
      const left = (x + (cell % columns)) * size - box.width / 2;
      const top = (y + Math.floor(cell / columns)) * size - box.height / 2;
      const score = presence * best;
      if (score >= LEAST_SCORE) yield { label: LABELS[classes.indexOf(best)], score, left, top, ...box };
    }
  }
}

function overlapOf(a: Detection, b: Detection): number {
  const width = Math.min(a.left + a.width, b.left + b.width) - Math.max(a.left, b.left);
  const height = Math.min(a.top + a.height, b.top + b.height) - Math.max(a.top, b.top);
  const shared = Math.max(0, width) * Math.max(0, height);
  return shared / (a.width * a.height + b.width * b.height - shared);
}

/** The objects in a photo, surest first. */
export async function detect(program: LoadedProgram, photo: ImageBitmap): Promise<Detection[]> {
  const [, , height, width] = program.inputs[0].shape.map(Number);
  const scale = Math.min(width / photo.width, height / photo.height);
  const [{ data, shape }] = await program.run([inputFor(photo, scale, width, height)]);
  if (!(data instanceof Float32Array) || shape[2] !== 5 + LABELS.length) throw new Error("the model is not a YOLOX");
  const kept: Detection[] = [];
  for (const found of [...candidatesIn(data, scale, width, height)].sort((a, b) => b.score - a.score)) {
    if (kept.every((other) => other.label !== found.label || overlapOf(other, found) <= MOST_OVERLAP)) kept.push(found);
  }
  return kept;
}
