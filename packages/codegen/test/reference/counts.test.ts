import { countLaunch } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { buffer, load, UOp } from "@weft/uop";
import { expect, test } from "vitest";

const { float32, int32 } = dtypes;
const thread = UOp.of("ID", int32, [], "thread");
const [k, n] = ["k", "n"].map((name) => UOp.variable(name, int32));

/** The counts of 10 workgroups of 64 threads, which each load an element or a vector in a million iterations. */
function countsOf(memory, index, { lanes = 1, mask } = {}) {
  const value = load(buffer(memory, float32), index, mask, lanes);
  const kernel = {
    name: "loads",
    buffers: [{ name: "x", dtype: float32, written: false }],
    scalars: [{ name: "n", dtype: int32 }],
    locals: [{ name: "tile", dtype: float32, length: 4096 }],
    threads: 64,
    grid: [{ name: "point", dtype: int32 }],
    body: [{ kind: "for", name: "k", extent: n, body: [{ kind: "let", name: "v", value, mutable: false }] }],
  };
  return countLaunch({ kernel, buffers: [0], scalars: [1e6], locals: [4096], grid: [10], work: 0 });
}

const REQUESTS = 10 * 2 * 1e6;
const each = ({ actual, least }) => [actual / REQUESTS, least / REQUESTS];

test.each([
  ["neighbouring elements", thread.add(k.mul(64)), {}, [4, 4]],
  ["the same, off a boundary", thread.add(1), {}, [5, 4]],
  ["every second element", thread.mul(2), {}, [8, 4]],
  ["a column", thread.mul(1000).add(k), {}, [32, 4]],
  ["one element", k, {}, [1, 1]],
  ["aligned vectors", thread.mul(4), { lanes: 4 }, [16, 16]],
  ["vectors that must be read by elements", thread.mul(8).add(1), { lanes: 4 }, [128, 16]],
  ["a column, in the threads that a mask leaves", thread.mul(1000), { mask: thread.and(1).eq(0) }, [16, 2]],
])("the transactions of a subgroup that reads %s", (_, index, options, wanted) => {
  expect(each(countsOf("x", index, options).reads[0])).toEqual(wanted);
});

test.each([
  ["a row", thread, {}, [1, 1]],
  ["one element", UOp.const(int32, 5), {}, [1, 1]],
  ["a column", thread.mul(32), {}, [32, 1]],
  ["a column of padded rows", thread.mul(33), {}, [1, 1]],
  ["a row of vectors", thread.mul(4), { lanes: 4 }, [4, 4]],
  ["every second vector", thread.mul(8), { lanes: 4 }, [8, 4]],
])("the passes over the banks of a subgroup that reads %s", (_, index, options, wanted) => {
  expect(each(countsOf("tile", index, options).banks)).toEqual(wanted);
});

test("threads are those of all workgroups, and the serial path grows with the iterations", () => {
  // An ID has no operands, so the operations are the loop, and a sum and a load in each iteration.
  expect(countsOf("x", thread.add(k))).toMatchObject({ threads: 640, serialPath: 1 + 2e6 });
});
