// A custom kernel on a target whose grid points each write their own element or texel. The builder has refused every
// store but that of a thread to the element of its own number, so a grid point can run that thread and keep its result.
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { elementsOf } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { int } from "../collectives/writer.js";
import { decomposeIndices } from "../decompose/index.js";
import { variable } from "../decompose/writer.js";
import type { Expression, Program, Statement } from "../program.js";
import { loadWords, wordOf } from "../texels/grid.js";
import { TEXEL, wordsOf } from "../texels/layout.js";
import { axisName, type Grid } from "./declarations.js";
import { startsOf } from "./lanes.js";

/** A load as a target with texels has it: of words, and with no mask, since any address is harmless there. */
function fetched(node: Expression): Expression {
  const [memory, index, mask] = node.src;
  const value = loadWords(node.withSources([memory, index]));
  return mask ? mask.where(value, UOp.const(node.dtype, 0)) : value;
}

/** The program with a grid over the `length` elements of its output. One that no thread writes is `fill`. */
export function byElements(program: Program, grid: Grid, length: number, fill: UOp, target: Target): Program {
  const [element, texel, word] = ["element", "texel", "word"].map((name) => variable(name, dtypes.int32));
  const result = variable("result", fill.dtype);
  const named = (name: string, value: Expression, mutable = false): Statement => ({
    kind: "let",
    name,
    value: decomposeIndices(value, target),
    mutable,
  });
  const restate = (statement: Statement): Statement => {
    if (statement.kind === "store") return { kind: "assign", name: result.arg.name, value: statement.value };
    if ("body" in statement) return { ...statement, body: statement.body.map(restate) };
    const isFetch = target.texels && statement.kind === "let" && statement.value.op === "LOAD";
    return isFetch ? named(statement.name, fetched(statement.value)) : statement;
  };

  const sizes = [...grid.extents, grid.threads];
  const ids = sizes.map((size, i) => {
    const inner = elementsOf(sizes.slice(i + 1));
    const rest = inner <= 1 ? element : element.idiv(inner);
    return named(i < grid.extents.length ? axisName(i) : "thread", i === 0 || size === 0 ? rest : rest.mod(size));
  });
  const condition = element.lt(Math.min(length, elementsOf(sizes)));
  const thread: Statement[] = [
    named(result.arg.name, fill, true),
    { kind: "if", condition, body: [...ids, ...program.body.map(restate)] },
  ];
  const output = program.buffers[program.buffers.length - 1].name;
  const over = ({ arg, dtype }: UOp<"VARIABLE">, extent: number) => ({
    threads: 1,
    grid: [{ name: arg.name, dtype, extent }],
  });
  if (!target.texels) {
    const body: Statement[] = [...thread, { kind: "store", buffer: output, index: element, value: result }];
    return { ...program, ...over(element, length), body };
  }

  const own = wordOf(result, word);
  const words = startsOf(TEXEL).map((lane) => variable(`word${lane}`, own.dtype));
  const keep = ({ arg }: UOp<"VARIABLE">, lane: number): Statement => ({
    kind: "if",
    condition: word.eq(lane),
    body: [{ kind: "assign", name: arg.name, value: variable("bits", own.dtype) }],
  });
  const [first, wordsEach] = [texel.mul(TEXEL), wordsOf(result.dtype)];
  const turn = [named(element.arg.name, first.add(word).shr(wordsEach - 1)), ...thread, named("bits", own)];
  const body: Statement[] = [
    ...words.map(({ arg, dtype }) => named(arg.name, UOp.const(dtype, 0), true)),
    { kind: "for", name: word.arg.name, extent: int(TEXEL), body: [...turn, ...words.map(keep)] },
    { kind: "store", buffer: output, index: first, value: UOp.vector(words) },
  ];
  const buffers = program.buffers.map((each) => (each.dtype.bits === 32 ? each : { ...each, dtype: dtypes.uint32 }));
  return { ...program, ...over(texel, Math.ceil((length * wordsEach) / TEXEL)), buffers, body };
}
