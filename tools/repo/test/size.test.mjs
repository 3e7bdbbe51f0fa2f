import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { bundleSize, checkSize, MATMUL_PROGRAM } from "../src/size.mjs";
import { folder, manifestOf } from "./fixture.mjs";

/** Measures the program against a stand-in for the tensor package that holds `bytes` of noise, which gzip cannot shrink. */
async function check(bytes) {
  const noise = createHash("shake256", { outputLength: bytes }).update("noise").digest("base64");
  const code = `export const tensor = () => "${noise}";`;
  const dir = folder({ "package.json": manifestOf("tensor"), "dist/index.js": code });
  return checkSize(await bundleSize(MATMUL_PROGRAM, dir));
}

test("68 kB passes", async () => expect(await check(68_000)).toEqual([]));

test("71 kB fails", async () => expect(await check(71_000)).toEqual([expect.stringContaining("limit is 70 kB")]));
