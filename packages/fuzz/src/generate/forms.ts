// A pattern's forms: the pattern itself at each choice of operations and types, with a variable in every hole. Where
// `instance.ts` draws at random, this lists them all.
import { convert, type DType, dtypes, limits } from "@weft/dtype";
import { buffer, UOp, type UPat } from "@weft/uop";
import { isAlu, isCommutative } from "@weft/uop/internal";
import { everyOutcome } from "../choices.js";
import { lanesLike } from "./lanes.js";
import { type Part, tagged, variantsOf, withArgument } from "./parts.js";
import { Typing } from "./typing.js";

/** One form of a pattern. */
export interface Form {
  readonly node: UOp;
  readonly captures: ReadonlyMap<string, UOp>;
  /** What stands for any node, or for any constant. */
  readonly holes: readonly UOp[];
  /** The holes that stand for constants. A constant of bool is no hole: there is a form for each value. */
  readonly constants: readonly UOp[];
  /** For each hole, the variable that stands for one of its lanes. */
  readonly scalars: ReadonlyMap<UOp, UOp>;
  /** Whether it is another form with the sources of a commutative operation the other way round. */
  readonly isSwapped: boolean;
  /** False if the pattern asks for what has no end of forms, such as a loop. The node then means nothing. */
  readonly isWhole: boolean;
}

/** A variable that can have every value of its type, NaN included. */
function unlimited(name: string, dtype: DType): UOp<"VARIABLE"> {
  const { min, max } = dtype.kind === "float" ? { min: -Infinity, max: Infinity } : limits(dtype);
  return UOp.variable(name, min, max, dtype);
}

function formOf(typing: Typing, pick: <Item>(items: readonly Item[]) => Item): Form | undefined {
  const captures = new Map<string, UOp>();
  const [holes, constants]: UOp[][] = [[], []];
  const names = new Set<string>();
  const scalars = new Map<UOp, UOp>();
  let [isWhole, isWellTyped, isSwapped] = [true, true, false];

  function hole(dtype: DType, wanted = "x", isConstant = false): UOp {
    if (dtype.kind === "void") {
      isWhole = false;
      return UOp.of("SINK", dtype, []);
    }
    const name = names.has(wanted) ? `${wanted}_${holes.length}` : wanted;
    names.add(name);
    if (dtype.kind === "pointer") {
      holes.push(buffer(name, dtype.element));
      return holes[holes.length - 1];
    }
    const scalar = unlimited(name, dtype.element);
    let node: UOp = scalar;
    // A constant is the same in every lane.
    if (dtype.lanes > 1 && isConstant) node = UOp.of("VECTOR", dtype, new Array(dtype.lanes).fill(scalar));
    else if (dtype.lanes > 1) node = lanesLike(scalar, dtype.lanes);
    scalars.set(node, scalar);
    holes.push(node);
    if (isConstant) constants.push(node);
    return node;
  }

  function operation(part: Part, dtype: DType, name: string | undefined): UOp {
    const op = pick(typing.opsOf(part, dtype));
    if (op === "CONST") {
      const value = part.value ?? (dtype.kind === "bool" ? pick([0, 1]) : undefined);
      if (value !== undefined) return tagged(part, UOp.const(dtype, convert(dtype, value)));
      return hole(dtype, name, true);
    }
    if (op === "VARIABLE" || op === "BUFFER") return hole(dtype, name);
    if (!isAlu(op) && !["VECTOR", "LANE", "LOAD", "STORE"].includes(op)) return hole(dtypes.void);
    const types = pick(typing.signaturesOf(part, op, dtype));
    const src = types.map((type, i) => (part.src ? build(part.src[i], type) : hole(type)));
    if (op === "LANE") {
      const lanes = [...new Array(types[0].lanes).keys()].filter((lane) => (part.arg ?? lane) === lane);
      if (lanes.length === 0) isWellTyped = false;
      return tagged(part, UOp.of(op, dtype, src, pick(lanes)));
    }
    const swaps = part.src !== undefined && isCommutative(op) && pick([false, true]);
    isSwapped ||= swaps;
    return tagged(part, withArgument(part, UOp.of(op, dtype, swaps ? [src[1], src[0], ...src.slice(2)] : src)));
  }

  function build(part: Part, dtype: DType): UOp {
    const [name] = part.names;
    const known = part.names.map((each) => captures.get(each)).find((node) => node);
    const node = known ?? (part.ops ? operation(part, dtype, name) : hole(dtype, name));
    if (isWhole && node.dtype !== dtype) isWellTyped = false;
    for (const each of part.names) captures.set(each, node);
    return node;
  }

  const node = build(typing.pattern, pick(typing.roots));
  return isWellTyped ? { node, captures, holes, constants, scalars, isSwapped, isWhole } : undefined;
}

/** Every form of a pattern, among inputs whose vectors have `lanes` lanes. */
export function* formsOf(pattern: UPat, lanes: number): Generator<Form> {
  for (const variant of variantsOf(pattern)) {
    const typing = new Typing(variant, lanes);
    if (typing.roots.length === 0) continue;
    for (const form of everyOutcome((pick) => formOf(typing, pick))) if (form) yield form;
  }
}
