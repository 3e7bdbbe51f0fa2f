// What ran before changes no result: a plan is reused only where it holds, and memory only where nothing reads it.
import { wasm } from "@weft/runtime-wasm";
import { cat, jit, tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";

async function setUp() {
  const device = await wasm({ threads: 1 });
  const upTo = (n) =>
    tensor(
      Float32Array.from({ length: n }, (_, i) => i + 1),
      { device },
    );
  return { device, upTo, at: (...positions) => tensor(positions, { dtype: "int32", device }) };
}

describe.each([
  ["without jit", (fn) => fn],
  ["with jit", jit],
])("computed sizes that were equal may part, %s", (_, wrap) => {
  test("the length of a strided slice", async () => {
    const { upTo } = await setUp();
    const odd = wrap((x) => x.slice([0, null, 2]));
    const results = [];
    for (const n of [5, 6, 9, 3]) results.push(await odd(upTo(n)).toArray());
    expect(results).toEqual([
      [1, 3, 5],
      [1, 3, 5],
      [1, 3, 5, 7, 9],
      [1, 3],
    ]);
  });

  test("the length of a concatenation", async () => {
    const { upTo } = await setUp();
    const total = wrap((a, b) => cat([a, b]).sum());
    const results = [];
    for (const [a, b] of [
      [2, 3],
      [3, 2],
      [3, 4],
      [2, 2],
    ])
      results.push(await total(upTo(a), upTo(b)).item());
    expect(results).toEqual([9, 9, 16, 6]);
  });
});

test("a scatter takes no memory that a pending update of another tensor was to have", async () => {
  const { upTo, at } = await setUp();
  const x = upTo(4);
  const copy = x.clone().scatter_(0, at(1), 8);
  expect(await x.scatter(0, at(0), 9).toArray()).toEqual([9, 2, 3, 4]);
  expect([await x.toArray(), await copy.toArray()]).toEqual([
    [1, 2, 3, 4],
    [1, 8, 3, 4],
  ]);
});

test("a Node Buffer is copied at the call, even behind a transfer", async () => {
  const { device } = await setUp();
  const moved = tensor([1]).to(device).realize();
  const bytes = Buffer.from([1, 2, 3]);
  const x = tensor(bytes, { device });
  bytes.fill(9);
  await moved;
  expect(await x.toArray()).toEqual([1, 2, 3]);
});
