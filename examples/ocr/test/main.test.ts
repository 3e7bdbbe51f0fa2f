// The program as a user runs it.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import sharp from "sharp";
import { afterAll, expect, test } from "vitest";
import { readImage } from "../dist/image.js";

const near = (path) => fileURLToPath(new URL(path, import.meta.url));
const run = (...args) => promisify(execFile)(process.execPath, [near("../dist/main.js"), ...args]);

const folder = mkdtempSync(join(tmpdir(), "weft-ocr-"));
afterAll(() => rmSync(folder, { recursive: true }));

test("it reads a tilted photograph that is stored on its side", async () => {
  const path = join(folder, "photo.jpg");
  const tilted = await sharp(near("../sample.png")).rotate(6, { background: "white" }).toBuffer();
  await sharp(tilted).rotate(-90).withMetadata({ orientation: 6 }).toFile(path);
  expect((await run(path)).stdout).toBe("Warp and weft\nInvoice 2048\n");
});

test("grey, 16-bit and transparent images become plain colour", async () => {
  const path = join(folder, "clear.png");
  const create = { width: 2, height: 1, channels: 4, background: { r: 0, g: 0, b: 0, alpha: 0 } };
  await sharp({ create }).toColourspace("grey16").toFile(path);
  expect([...(await readImage(path)).pixels]).toEqual(Array(6).fill(255));
});

test("a file that is no image is refused by name", () =>
  expect(run(near("../README.md"))).rejects.toThrow(/README.md cannot be read as an image/));
