import { expect, test } from "vitest";
import { PIXELS, SIDE, toMnist } from "../src/train/digit.js";

/** A drawing of 100 by 100 with one full rectangle. */
const rectangle = (left, top, width, height) =>
  Uint8Array.from({ length: 100 * 100 }, (_, i) => {
    const [x, y] = [(i % 100) - left, Math.floor(i / 100) - top];
    return x >= 0 && x < width && y >= 0 && y < height ? 255 : 0;
  });

test("a blank drawing is no image", () => {
  expect(toMnist(rectangle(0, 0, 0, 0), 100)).toBeUndefined();
});

test.each([
  [0, 0, 10, 40],
  [75, 0, 25, 100],
  [31, 80, 5, 20],
])("a bar at (%d, %d) of %d by %d becomes 5 by 20 pixels in the middle", (...place) => {
  // Its centre is that of pixel (14, 14), so its ends cover half of rows 4 and 24.
  const inkAt = (x, y) => (Math.abs(x - 14) > 2 || Math.abs(y - 14) > 10 ? 0 : Math.abs(y - 14) === 10 ? 128 : 255);
  const wanted = Uint8Array.from({ length: PIXELS }, (_, i) => inkAt(i % SIDE, Math.floor(i / SIDE)));
  expect(toMnist(rectangle(...place), 100)).toEqual(wanted);
});
