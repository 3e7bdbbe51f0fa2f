// The device under test, and how thoroughly to test it.
import { wasm } from "@weft/runtime-wasm";
import { webgl } from "@weft/runtime-webgl";
import { webgpu } from "@weft/runtime-webgpu";
import { afterAll, inject } from "vitest";

/** `subgroupSize` is set on lavapipe, which must then have subgroups of that size and f16. */
export const { host, isFull, seed, runs, histories, subgroupSize } = inject("settings");

export const isGpu = host !== "wasm" && host !== "native";

// A name that Vite cannot see, since a page cannot load the package.
const NATIVE = "@weft/runtime-native";

// With no cache, so that every run compiles afresh and leaves nothing behind.
const native = async () => (await import(/* @vite-ignore */ NATIVE)).native({ threads: 2, cache: false });

const factories = {
  wasm: () => wasm({ threads: 1 }),
  native,
  dawn: () => webgpu({ subgroupMatrices: true }),
  chromium: webgpu,
  webgl,
};

/** A new device, which ends with the test file. */
export async function deviceForFile() {
  const device = await factories[host]();
  afterAll(() => device.destroy?.());
  return device;
}

/** The same small whole numbers on every run, whose sums and products are exact. */
export const pattern = (length, salt = 0) =>
  Float32Array.from({ length }, (_, i) => ((Math.imul(i + salt, 0x9e3779b1) >>> 16) % 7) - 3);

/** The first position at which the arrays differ, or -1. Quicker than `toEqual`, and with a short message. */
export const firstDifference = (got, want) =>
  got.length === want.length ? got.findIndex((value, i) => value !== want[i]) : Math.min(got.length, want.length);
