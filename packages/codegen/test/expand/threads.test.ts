import { assignThreads } from "@weft/codegen/internal";
import { dtypes } from "@weft/dtype";
import { buffer, load, loop, range, store } from "@weft/uop";
import { expect, test } from "vitest";
import { words } from "../decompose/targets.ts";

test("a kernel may have more nodes than a call may have arguments", () => {
  const [x, out] = ["x", "out"].map((name) => buffer(name, dtypes.float32));
  const i = range("i", 8, "thread");
  let value = load(x, range("row", 1));
  const [row] = value.ranges;
  for (let step = 0; step < 130_000; step++) value = value.sqrt();
  const kernel = assignThreads(loop([row, i], [store(out, i, value)]), words);
  expect(kernel.bound.map(({ arg }) => arg.name)).toEqual(["thread", "row"]);
});
