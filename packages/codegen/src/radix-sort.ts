// A stable radix sort for processors, from the least significant digit up. Its stores go where the data say, which no
// kernel of the tensor graph can express, so it is written as statements. One program serves all sizes.
import { dtypes } from "@weft/dtype";
import { buffer, load, UOp } from "@weft/uop";
import { interning } from "@weft/uop/internal";
import type { Target } from "./backend.js";
import { int, Writer } from "./collectives/writer.js";
import type { ReadyKernel } from "./custom/compile.js";
import type { Memory } from "./custom/memory.js";
import { CompileError } from "./errors.js";
import { finishProgram } from "./lower.js";
import type { Expression, Program } from "./program.js";

/** The values of the widest digit. */
export const RADIX = 2 ** 11;

const { int32 } = dtypes;
const INPUTS = ["keys", "sizes"];
const OUTPUTS = ["order", "scratch"];

function writeBody(w: Writer): void {
  const [keys, sizes, order, scratch] = [...INPUTS, ...OUTPUTS].map((name) => buffer(name, int32));
  const point = UOp.variable("point", int32);
  const points = UOp.variable("points", int32);
  const length = w.let("size", load(sizes, int(1)));
  // A wider digit takes fewer passes, but each pass clears and sums a count for each of its values.
  const bits = w.let("bits", length.lt(128).where(int(4), length.lt(RADIX).where(int(8), int(11))));
  const radix = w.let("radix", int(1).shl(bits));
  const mask = w.let("mask", radix.sub(1));
  const firstCount = w.let("bins", point.mul(length.mul(4).add(RADIX)));
  // Each pass moves the pairs of a key and its position from one half of the point's memory to the other.
  const from = w.let("source", firstCount.add(RADIX), true);
  const to = w.let("destination", from.add(length.mul(2)), true);
  const pairAt = (i: Expression): Expression => from.add(i.mul(2));

  function sortByDigit(shift: Expression): void {
    const binOf = (key: Expression): Expression => w.let("bin", firstCount.add(key.shr(shift).and(mask)));
    w.for(radix, (digit) => w.store(scratch, firstCount.add(digit), int(0)));
    w.for(length, (i) => {
      const bin = binOf(load(scratch, pairAt(i)));
      w.store(scratch, bin, load(scratch, bin).add(1));
    });
    const digitsDiffer = load(scratch, binOf(load(scratch, from))).lt(length);
    w.if(digitsDiffer, () => {
      // Each count becomes the place of the next pair with its digit.
      const next = w.let("next", to, true);
      w.for(radix, (digit) => {
        const count = w.let("count", load(scratch, firstCount.add(digit)));
        w.store(scratch, firstCount.add(digit), next);
        w.assign(next, next.add(count.mul(2)));
      });
      w.for(length, (i) => {
        const key = w.let("key", load(scratch, pairAt(i)));
        const position = w.let("position", load(scratch, pairAt(i).add(1)));
        const bin = binOf(key);
        const place = w.let("place", load(scratch, bin));
        w.store(scratch, bin, place.add(2));
        w.store(scratch, place, key);
        w.store(scratch, place.add(1), position);
      });
      const emptied = w.let("emptied", from);
      w.assign(from, to);
      w.assign(to, emptied);
    });
  }

  const ownLines = load(sizes, int(0)).sub(point).add(points).sub(1).idiv(points);
  w.for(ownLines, (turn) => {
    const start = w.let("start", turn.mul(points).add(point).mul(length));
    w.for(length, (i) => {
      // With the sign bit flipped, the digits sort as the signed key does.
      w.store(scratch, pairAt(i), load(keys, start.add(i)).xor(-(2 ** 31)));
      w.store(scratch, pairAt(i).add(1), i);
    });
    w.for(bits.add(31).idiv(bits), (pass) => sortByDigit(w.let("shift", pass.mul(bits))));
    w.for(length, (i) => w.store(order, start.add(i), load(scratch, pairAt(i).add(1))));
  });
}

/**
 * The kernel that sorts rows of int32 keys. Its inputs are the keys and their two sizes, and its numbers are the grid's
 * points and its work. Its outputs are the positions in order, and scratch memory: `RADIX` counts and four rows for each
 * point that has a row.
 */
export function radixSort(target: Target): ReadyKernel {
  const name = "radix_sort";
  if (target.writes !== "anywhere") throw new CompileError(`${name} is for a target that can write anywhere`);
  const memory = (role: Memory["role"]) => (name: string) => ({ name, role, dtype: int32, shape: [] });
  const heading: Program = {
    name,
    buffers: [...INPUTS, ...OUTPUTS].map((name) => ({ name, dtype: int32, written: OUTPUTS.includes(name) })),
    scalars: [{ name: "points", dtype: int32 }],
    locals: [],
    grid: [{ name: "point", dtype: int32 }],
    body: [],
  };
  const [points, work] = ["points", "work"].map((size) => UOp.variable(size, 0, Number.MAX_SAFE_INTEGER));
  const lowered = interning(() => {
    const writer = new Writer(heading, target);
    const program = { ...heading, body: writer.collect(() => writeBody(writer)) };
    return finishProgram({ program, grid: [points], locals: [], work }, target);
  });
  return {
    lowered,
    key: name,
    numbers: [
      { name: "points", dtype: int32, value: 1 },
      { name: "work", dtype: dtypes.float32, value: 1 },
    ],
    inputs: INPUTS.map(memory("input")),
    outputs: OUTPUTS.map(memory("output")),
    results: 0,
  };
}
