// Builds a tensor graph that a pattern matches, from the top down: given the shape that a node is to have, it chooses
// the node's argument, and with that its sources' shapes. Whatever turns out malformed is thrown away.
import { convert, type DType, dtypes } from "@weft/dtype";
import { type Op, UOp, type UPat, VerifyError, verify } from "@weft/uop";
import { arityOf, isAlu, isComparison } from "@weft/uop/internal";
import type { Choices } from "../choices.js";
import type { Instantiate } from "./instance.js";
import { fieldsOf, type Part, partsOf, tagged, variantsOf, withArgument } from "./parts.js";
import { KINDS, type Shape, Shapes, TENSOR_OPS, type TensorOp } from "./shapes.js";
import { scalarTypes } from "./signatures.js";
import { drawValue } from "./values.js";

const ANYTHING: Part = { ops: undefined, dtypes: undefined, names: [], src: undefined, arg: undefined, tag: undefined };
// A rule may look beneath what it captures.
const BENEATH: readonly Op[] = ["RESHAPE", "PERMUTE", "EXPAND", "FLIP", "NEG", "ADD"];

const isTensorOp = (op: Op): op is TensorOp => Object.hasOwn(TENSOR_OPS, op);
const elementTypes = (): DType[] => scalarTypes().filter((dtype) => dtype !== dtypes.index);

/** Whether a pattern names an operation that only tensors have. */
export const isTensorPattern = (pattern: UPat): boolean =>
  variantsOf(pattern).some((variant) => partsOf(variant).some(({ ops }) => ops?.some(isTensorOp)));

/** The choices so far lead to no tensor, and not even to a node that the verifier could refuse. */
class NoTensor extends Error {}

/** One graph in the making. */
class Instance {
  private readonly captures = new Map<string, UOp>();
  private inputs = 0;

  constructor(
    private readonly choices: Choices,
    private readonly shapes: Shapes,
    /** The type to use where neither the pattern nor a user of the node asks for one. */
    private readonly theme: DType,
  ) {}

  /** A node for a part, which has the given type and shape unless the part rules that out. */
  build(part: Part, wanted: DType, shape: Shape): UOp {
    const dtype = !part.dtypes || part.dtypes.includes(wanted) ? wanted : this.choices.pick(part.dtypes);
    const node = this.captured(part) ?? tagged(part, this.node(part, dtype, shape));
    for (const name of part.names) this.captures.set(name, node);
    return node;
  }

  private captured(part: Part | undefined): UOp | undefined {
    return part?.names.map((name) => this.captures.get(name)).find((node) => node);
  }

  private node(part: Part, dtype: DType, shape: Shape): UOp {
    const { choices } = this;
    const op = part.ops ? choices.pick(part.ops) : choices.oneIn(5) ? choices.pick(BENEATH) : "INPUT";
    if (op === "CONST")
      return UOp.const(dtype, part.value === undefined ? drawValue(choices, dtype, []) : convert(dtype, part.value));
    if (op === "INPUT") return UOp.of(op, dtype, [], { name: `t${this.inputs++}`, shape, ...fieldsOf(part) });
    if (isAlu(op)) return withArgument(part, this.arithmetic(part, op, dtype, shape));
    if (!isTensorOp(op)) throw new NoTensor();
    const captured = this.captured(part.src?.[0]);
    // A cast, since the sizes of these graphs are all numbers.
    const given = { fields: fieldsOf(part), count: part.src?.length, source: captured?.shape as Shape | undefined };
    const { arg, sources } = TENSOR_OPS[op](this.shapes, shape, given);
    const reducer = "reducer" in arg ? arg.reducer : undefined;
    const givesPosition = reducer === "argmax" || reducer === "argmin";
    const kind = "kind" in arg ? arg.kind : undefined;
    const isInteger = (position: number): boolean =>
      position === 1 ? op === "GATHER" || op === "SCATTER" : kind === "dequantize";
    const typeOf = (position: number): DType =>
      isInteger(position) ? dtypes.int32 : givesPosition ? this.theme : dtype;
    const src = sources.map((own, i) => this.build(part.src?.[i] ?? ANYTHING, typeOf(i), own));
    const lacksAxis = "axis" in arg && arg.axis >= shape.length;
    const hasOtherRank = op !== "RESHAPE" && src.some((source, i) => source.shape.length !== sources[i].length);
    const lacksWindowAxis =
      op === "WINDOW" && "windows" in arg && arg.windows.some(({ axis }) => axis >= sources[0].length);
    const isOtherKind = kind !== undefined && !KINDS.some((known) => known === kind);
    if (lacksAxis || hasOtherRank || lacksWindowAxis || isOtherKind) throw new NoTensor();
    return UOp.of<Op>(
      op,
      givesPosition ? dtypes.int32 : (src[kind === "dequantize" ? 1 : 0]?.dtype ?? dtype),
      src,
      arg,
    );
  }

  private arithmetic(part: Part, op: Parameters<typeof arityOf>[0], dtype: DType, shape: Shape): UOp {
    const { choices } = this;
    const converts = op === "CAST" || op === "BITCAST";
    const operand = converts ? choices.pick(elementTypes()) : isComparison(op) ? this.theme : dtype;
    const src = Array.from({ length: arityOf(op) }, (_, i) => {
      // An operand of no dimensions joins one of any shape.
      const own = i > 0 && choices.oneIn(8) ? [] : shape;
      return this.build(part.src?.[i] ?? ANYTHING, op === "WHERE" && i === 0 ? dtypes.bool : operand, own);
    });
    return UOp.of(op, converts ? dtype : isComparison(op) ? dtypes.bool : src[src.length - 1].dtype, src);
  }
}

/** The maker of a pattern's instances as tensor graphs. */
export function tensorInstancesOf(pattern: UPat): Instantiate {
  const variants = variantsOf(pattern);
  return (choices) => {
    const variant = choices.pick(variants);
    const named = partsOf(variant).flatMap((part) => part.dtypes ?? []);
    const theme = choices.pick(named.length > 0 && !choices.oneIn(4) ? named : elementTypes());
    const shapes = new Shapes(choices);
    try {
      const node = new Instance(choices, shapes, theme).build(variant, theme, shapes.any());
      verify(node);
      return node;
    } catch (error) {
      if (error instanceof VerifyError || error instanceof NoTensor) return undefined;
      throw error;
    }
  };
}
