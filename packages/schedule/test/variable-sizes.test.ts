// Plans with variable sizes that random programs have shown to need care. The reference device checks every access.

import { printProgram, reference } from "@weft/codegen";
import { glslRenderer } from "@weft/codegen/glsl";
import { lower } from "@weft/codegen/internal";
import { schedule } from "@weft/schedule";
import { print, UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { checkRuns } from "./support/check.ts";
import { graphOf, input } from "./support/graph.ts";
import { compile } from "./support/run.ts";

const upTo = (length) => Array.from({ length }, (_, i) => i + 1);
const concat = (...parts) => UOp.of("CONCAT", parts[0].dtype, parts, { axis: 0 });

test.each([
  ["its own element", reference({ target: { maxBuffers: 4, maxLocalBytes: 0, writes: "own-element" } })],
  ["its own texel", reference({ renderer: glslRenderer() })],
])("a size that several kernels need is not stored, on a target that writes only %s", async (_, device) => {
  const x = input("x", [UOp.variable("n", 2, 4096)]);
  const joined = concat(input("y", [3]), x, x);
  const held = joined.maximum(2).minimum(4);
  const graph = graphOf(concat(held, joined, input("z", [2]), held, held));
  const runs = [2, 5].map((n) => ({ n, x: upTo(n), y: upTo(3), z: upTo(2) }));
  await checkRuns({ graph, runs }, compile(graph, device));
});

test("a size whose limit is an expression keeps that limit in its kernels", async () => {
  const device = reference({ renderer: glslRenderer() });
  const rows = UOp.variable("rows", 1, UOp.variable("room", 1, 64));
  const graph = graphOf(input("x", [rows, 2]).reduce("sum", [0]));
  const runs = [1, 5].map((rows) => ({ rows, room: 5, x: upTo(2 * rows) }));
  await checkRuns({ graph, runs }, compile(graph, device));
  const [{ kernel }] = schedule(graph, device.renderer.target).steps;
  expect(print(kernel.root)).toContain("n1: index = variable from 1 to n0");
});

const split = (range, factor, tail) => ({ kind: "split", range, factor, tail });
const stage = (range) => ({ kind: "stage", name: "copy", ranges: [range] });
const unroll = (range) => ({ kind: "bind", range, to: "unrolled" });

// Once a range is simplified out of an address, nothing keeps that access inside the range's loop.
test.each([
  ["a tail of one element or none", [2, 4096], 1, [split("i0", 2, "peel")]],
  ["one whole tile or none", [2, 9], 1, [split("i0", 5, "peel"), unroll("i0i")]],
  [
    "a shifted tile or none",
    [2, 9],
    1,
    [split("i0", 3, "peel"), unroll("i0i"), split("i0o", 4, "shift"), unroll("i0oi")],
  ],
  ["a shifted tail or none", [2, 4096], 1, [split("i0", 4, "peel"), split("i0t", 4, "shift"), unroll("i0ti")]],
  [
    "a staged tail or none",
    [2, 4096],
    1,
    [split("i0", 3, "peel"), stage("i0t"), split("copy_i0t", 4, "shift"), unroll("copy_i0ti")],
  ],
  ["one tile to shift or none", [2, 9], 1, [split("i0", 9, "shift-or-peel"), unroll("i0i")]],
  ["never a tile to shift", [2, 9], 1, [split("i0", 16, "shift-or-peel"), unroll("i0i")]],
  ["never a whole tile", [2, 9], 1, [split("i0", 16, "peel"), unroll("i0i")]],
  ["never a tail", [2, 4096], 4, [split("i0", 4, "peel"), unroll("i0i")]],
])("a loop that turns out empty touches no memory: %s", async (_, [min, max], multiple, transforms) => {
  const graph = graphOf(input("x", [UOp.variable("n", min, max).mul(multiple)]).neg());
  const runs = [2, 3, 4, 5, 8, 9].map((n) => ({ n, x: upTo(n * multiple) }));
  await checkRuns(
    { graph, runs },
    compile(graph, reference(), () => transforms),
  );
});

test("a fold's tail that is always empty reads nothing", async () => {
  const n = UOp.variable("n", 4, 4096);
  const repeated = input("x", [8, 1])
    .expand([8, n])
    .reshape([n.mul(8)]);
  const graph = graphOf(repeated.mul(input("y", [n.mul(8)])).reduce("sum", [0]));
  const runs = [{ n: 5, x: upTo(8), y: upTo(40) }];
  await checkRuns(
    { graph, runs },
    compile(graph, reference(), () => [split("k0", 4, "peel")]),
  );
});

test("a trimmed tile whose limit is simplified away is still unrolled by that limit", async () => {
  const graph = graphOf(input("x", [UOp.variable("n", 1, 4096)]).neg());
  const transforms = [split("i0", 2, "peel"), split("i0t", 2, "trim"), unroll("i0ti")];
  const [{ kernel }] = schedule(graph, reference().renderer.target).steps;
  const { program } = lower(kernel, reference().renderer.target, () => transforms);
  expect(printProgram(program).match(/out0\[/g).length).toBeLessThan(5);
  const runs = [1, 2, 5].map((n) => ({ n, x: upTo(n) }));
  await checkRuns(
    { graph, runs },
    compile(graph, reference(), () => transforms),
  );
});

test("a stage of a tail of a fixed size has a fixed length, as a workgroup's memory must", () => {
  const { target } = reference().renderer;
  const [{ kernel }] = schedule(graphOf(input("x", [11]).neg()), target).steps;
  const { program } = lower(kernel, target, () => [split("i0", 4, "shift-or-peel"), stage("i0o")]);
  expect(program.locals.map(({ length }) => length)).toEqual([3]);
});
