// Other grids for a program whose outputs lie in words, on a target with no atomics to let grid points share one.
import { dtypes } from "@weft/dtype";
import { type Size, UOp } from "@weft/uop";
import { elementsOf, mapGraph, multiplySizes } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { indexTypeOf } from "../linearize/indices.js";
import type { Lowered } from "../linearize/linearize.js";
import type { Declaration, Expression, Program, Statement } from "../program.js";
import { countOf } from "../texels/layout.js";
import { decomposeIndices } from "./decompose.js";
import { variable, Writer } from "./writer.js";

/** Writes a new body around a program's own, for a grid of one axis. */
class Regrid {
  readonly writer: Writer;
  readonly point: UOp<"VARIABLE">;
  readonly #scalars: Declaration[];

  constructor(
    private readonly lowered: Lowered,
    private readonly target: Target,
  ) {
    this.writer = new Writer(target, lowered.program);
    this.point = variable(this.writer.fresh("point"), dtypes.int32);
    this.#scalars = [...lowered.program.scalars];
  }

  /** An int32 for a size that the host has worked out until now. Its variables become scalars. */
  size(size: Size): Expression {
    if (typeof size === "number") return UOp.const(dtypes.int32, size);
    const root = decomposeIndices(size.cast(dtypes.int32), this.target);
    const indexType = indexTypeOf(root);
    const value = mapGraph<Expression>(root, (node, src) => {
      const dtype = node.dtype === dtypes.index ? indexType : node.dtype;
      if (node.is("CONST")) return UOp.const(dtype, node.arg);
      if (node.op === "CAST") return src[0].cast(dtype);
      return node.is("VARIABLE")
        ? this.#scalar({ name: node.arg.name, dtype }).cast(dtype)
        : node.replace({ dtype, src });
    });
    return this.writer.declare(value);
  }

  #scalar(wanted: Declaration): Expression {
    const passed = this.#scalars.find(({ name }) => name === wanted.name);
    if (!passed) this.#scalars.push(wanted);
    return variable(wanted.name, (passed ?? wanted).dtype);
  }

  /** The program with so many grid points, and the body that `fill` writes. */
  finish(points: Size, fill: () => void, changes?: Partial<Program>): Lowered {
    const body = this.writer.block(fill);
    const axis = {
      name: this.point.arg.name,
      dtype: dtypes.int32,
      ...(typeof points === "number" && { extent: points }),
    };
    const program = { ...this.lowered.program, scalars: this.#scalars, grid: [axis], body, ...changes };
    return { ...this.lowered, program, grid: [points] };
  }
}

/** The program with loops in place of its grid, so that it may read a word, change a part and write it back. */
export function asOnePoint(lowered: Lowered, target: Target): Lowered {
  const { program, grid } = lowered;
  const regrid = new Regrid(lowered, target);
  const { writer } = regrid;
  // A launch that had no points must still have none, since its buffers may be empty.
  const points = elementsOf(grid);
  return regrid.finish(typeof points === "number" ? Math.min(points, 1) : points.minimum(1), () => {
    const extents = program.grid.map(({ dtype }, axis) => writer.declare(regrid.size(grid[axis]).cast(dtype)));
    const loops = program.grid.reduceRight(
      (body: readonly Statement[], { name }, axis): Statement[] => [{ kind: "for", name, extent: extents[axis], body }],
      program.body,
    );
    for (const statement of loops) writer.push(statement);
  });
}

/**
 * For a target that writes only its own element: the program with uint32 for the type of its output, and a grid point
 * for each word of that. A point computes all the elements in its word, or the one of which its word is half.
 */
export function withPointPerWord(lowered: Lowered, output: Declaration, target: Target): Lowered {
  const { program, grid } = lowered;
  const { bits } = output.dtype;
  const regrid = new Regrid(lowered, target);
  const { writer, point } = regrid;
  const length = elementsOf(grid);

  /** Writes the body for one element, which changes `word` in place of storing. */
  function compute(element: Expression, word: UOp<"VARIABLE">, changed: (value: Expression) => Expression): void {
    let rest = writer.declare(element);
    for (const [axis, { name, dtype }] of program.grid.entries()) {
      const stride = regrid.size(elementsOf(grid.slice(axis + 1)));
      const [coordinate, left] = writer.atoms([rest.idiv(stride), rest.mod(stride)]);
      writer.declare(coordinate.cast(dtype), false, name);
      rest = writer.declare(left);
    }
    const restate = (statement: Statement): Statement => {
      if ("body" in statement) return { ...statement, body: statement.body.map(restate) };
      if (statement.kind !== "store" || statement.buffer !== output.name) return statement;
      return { kind: "assign", name: word.arg.name, value: changed(statement.value) };
    };
    for (const statement of program.body) writer.push(restate(statement));
  }

  function fill(): void {
    const word = writer.declare(UOp.const(dtypes.uint32, 0), true);
    if (bits === 64) {
      const shift = point.and(1).mul(32).cast(output.dtype);
      compute(point.shr(1), word, (value) => value.shr(shift).cast(dtypes.uint32));
    } else {
      const slot = variable(writer.fresh("slot"), dtypes.int32);
      const [element, shift] = [point.mul(32 / bits).add(slot), slot.mul(bits).cast(dtypes.uint32)];
      const field = (value: Expression): Expression => value.cast(dtypes.uint32).and(2 ** bits - 1);
      const isInside = element.lt(regrid.size(length));
      const body = writer.block(() =>
        writer.guard(isInside, () => compute(element, word, (value) => word.or(field(value).shl(shift)))),
      );
      writer.push({ kind: "for", name: slot.arg.name, extent: regrid.size(32 / bits), body });
    }
    writer.push({ kind: "store", buffer: output.name, index: point, value: word });
  }

  const buffers = program.buffers.map((each) => (each === output ? { ...each, dtype: dtypes.uint32 } : each));
  return regrid.finish(bits === 64 ? multiplySizes(length, 2) : countOf(length, 32 / bits), fill, { buffers });
}
