// Restates a written program, which has a grid point for each element, for a target that has one for each texel.
import type { Statement } from "@weft/codegen";
import { type DType, dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { assign, declare, int, mutable, named, repeat, when, write } from "../build/statements.js";
import { upTo } from "../case.js";
import type { Sketch } from "./written.js";

const LANES = 4;

/** The same, by a loop over the texel's elements. The sketch has one output, which its last statement stores. */
export function inTexels(sketch: Sketch): Sketch {
  const { grid = {}, open = [], types, outputs, body } = sketch;
  const [output] = Object.keys(outputs);
  const dtype: DType = types?.[output] ?? dtypes.int32;
  const [texel, lane] = [named("texel"), named("lane")];
  const axes = Object.entries(grid);
  const countFrom = (axis: number): number => axes.slice(axis).reduce((count, [, extent]) => count * extent, 1);
  let rest = texel.mul(LANES).add(lane);
  const coordinates = axes.map(([name], axis) => {
    const stride = countFrom(axis + 1);
    const coordinate = declare(name, axis === axes.length - 1 ? rest : rest.idiv(stride));
    rest = rest.add(named(name).mul(-stride));
    return coordinate;
  });
  const words = upTo(LANES, (position) => `word${position}`);
  const keep = (statement: Statement): Statement[] =>
    statement.kind === "store"
      ? [
          declare("word", statement.value),
          ...words.map((word, position) => when(lane.eq(position), assign(word, named("word", dtype)))),
        ]
      : [statement];
  return {
    ...sketch,
    grid: { texel: Math.ceil(countFrom(0) / LANES) },
    open: open.length > 0 ? ["texel"] : [],
    body: [
      ...words.map((word) => mutable(word, UOp.const(dtype, 0))),
      repeat("lane", int(LANES), ...coordinates, ...body.flatMap(keep)),
      write(output, texel.mul(LANES), UOp.vector(words.map((word) => named(word, dtype)))),
    ],
  };
}
