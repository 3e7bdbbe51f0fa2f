// Finds lines of text. The model marks the core of each line, which is then grown to the line's full size.
import type { OnnxModel } from "@weft/onnx";
import { type Box, type Image, type Point, resized, toBatch } from "./image.js";

// The settings that PaddleOCR gives this model.
const MEAN = [0.485, 0.456, 0.406];
const DEVIATION = [0.229, 0.224, 0.225];
const PIXEL_THRESHOLD = 0.3;
const LINE_THRESHOLD = 0.6;
const GROWTH = 1.5;
const SIZE_STEP = 32;

/** The connected sets of marked pixels that are sure enough to be text. It clears the map as it goes. */
function regionsIn(map: Float32Array, width: number): Point[][] {
  const regions: Point[][] = [];
  for (let seed = 0; seed < map.length; seed++) {
    if (!(map[seed] > PIXEL_THRESHOLD)) continue;
    const [open, region]: [number[], Point[]] = [[seed], []];
    let total = 0;
    for (let at = open.pop(); at !== undefined; at = open.pop()) {
      if (!(map[at] > PIXEL_THRESHOLD)) continue;
      const x = at % width;
      region.push([x + 0.5, (at - x) / width + 0.5]);
      total += map[at];
      map[at] = 0;
      open.push(at - width, at + width, x > 0 ? at - 1 : at, x < width - 1 ? at + 1 : at);
    }
    if (region.length >= 9 && total / region.length >= LINE_THRESHOLD) regions.push(region);
  }
  return regions;
}

/** The smallest rectangle around the points that is tilted by at most 45°, grown by the margin that training took off. */
function boxAround(points: readonly Point[]): Box {
  function fitAt(degrees: number): {
    cos: number;
    sin: number;
    left: number;
    top: number;
    width: number;
    height: number;
  } {
    const [cos, sin] = [Math.cos((degrees * Math.PI) / 180), Math.sin((degrees * Math.PI) / 180)];
    let [left, right, top, bottom] = [Infinity, -Infinity, Infinity, -Infinity];
    for (const [x, y] of points) {
      [left, right] = [Math.min(left, x * cos + y * sin), Math.max(right, x * cos + y * sin)];
      [top, bottom] = [Math.min(top, y * cos - x * sin), Math.max(bottom, y * cos - x * sin)];
    }
    return { cos, sin, left: left - 0.5, top: top - 0.5, width: right - left + 1, height: bottom - top + 1 };
  }
  const level = fitAt(0);
  const best = Array.from({ length: 181 }, (_, i) => fitAt(i / 2 - 45)).reduce((a, b) =>
    b.width * b.height < a.width * a.height ? b : a,
  );
  // A blob, such as one character, has no direction of its own.
  const { cos, sin, left, top, width, height } = best.width > 2 * best.height ? best : level;
  const margin = (GROWTH * width * height) / (2 * (width + height));
  const turned = (u: number, v: number): Point => [u * cos - v * sin, u * sin + v * cos];
  return {
    corner: turned(left - margin, top - margin),
    across: turned(width + 2 * margin, 0),
    down: turned(0, height + 2 * margin),
  };
}

/** A box for each run of text. The model sees the image with at most `maxSide` pixels a side. */
export async function detect(model: OnnxModel, image: Image, maxSide: number): Promise<Box[]> {
  const scale = Math.min(1, maxSide / Math.max(image.width, image.height));
  const [width, height] = [image.width, image.height].map(
    (size) => SIZE_STEP * Math.max(Math.round((size * scale) / SIZE_STEP), 1),
  );
  const [map] = Object.values(await model.run({ x: toBatch(await resized(image, width, height), MEAN, DEVIATION) }));
  const restored = ([x, y]: Point): Point => [(x * image.width) / width, (y * image.height) / height];
  return regionsIn(Float32Array.from(await map.data(), Number), width)
    .map(boxAround)
    .map(({ corner, across, down }) => ({ corner: restored(corner), across: restored(across), down: restored(down) }));
}

/** The boxes as lines from top to bottom, each from left to right. On a tilted page, top and left are the text's own. */
export function inReadingOrder(boxes: readonly Box[]): Box[][] {
  const [dx, dy] = [0, 1].map((axis) => boxes.reduce((sum, { across }) => sum + across[axis], 0));
  const placed = boxes.map((box) => {
    const [x, y] = [0, 1].map((axis) => box.corner[axis] + (box.across[axis] + box.down[axis]) / 2);
    return { box, along: x * dx + y * dy, level: (y * dx - x * dy) / Math.hypot(dx, dy) };
  });
  const lines: (typeof placed)[] = [];
  for (const each of placed.sort((a, b) => a.level - b.level)) {
    const line = lines.at(-1);
    const reach = line ? Math.min(Math.hypot(...line[0].box.down), Math.hypot(...each.box.down)) / 2 : 0;
    if (line && each.level - line[0].level < reach) line.push(each);
    else lines.push([each]);
  }
  return lines.map((line) => line.sort((a, b) => a.along - b.along).map(({ box }) => box));
}
