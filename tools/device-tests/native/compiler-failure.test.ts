import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { native } from "@weft/runtime-native";
import { tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { folder, spyCompiler } from "../../../packages/runtime-native/test/support.ts";

test("the device works again after its compiler has failed behind a transfer", async () => {
  const full = join(folder(), "full");
  const { compiler } = spyCompiler("spy", `if [ -e "${full}" ]; then echo No space left >&2; exit 1; fi`);
  const device = await native({ compiler, cache: false });
  const kept = tensor([5, 6], { device });
  const sum = () => tensor([1, 2]).to(device).add(kept).toArray();
  writeFileSync(full, "");
  await expect(sum()).rejects.toThrow("No space left");
  rmSync(full);
  expect([await kept.toArray(), await sum()]).toEqual([
    [5, 6],
    [6, 8],
  ]);
});
