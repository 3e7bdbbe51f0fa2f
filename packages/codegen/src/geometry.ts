// Writes the sizes of plans and launches down as formulas.
import { dtypes } from "@weft/dtype";
import { nameOf } from "@weft/dtype/internal";
import type { Geometry } from "@weft/runtime";
import {
  type Formula,
  geometryFor,
  type LaunchFormulas,
  SIZE_OPS,
  type SizeFormula,
  sizesFor,
  type Variables,
} from "@weft/runtime/internal";
import type { Size, UOp } from "@weft/uop";
import { postorder } from "@weft/uop/internal";
import { CompileError } from "./errors.js";
import type { Lowered } from "./linearize/linearize.js";

const isSizeOp = (op: string): op is keyof typeof SIZE_OPS => Object.hasOwn(SIZE_OPS, op);

/** Gathers the formulas of some sizes in one list, in which they share what they have in common. */
export class FormulaWriter {
  readonly formulas: Formula[] = [];
  readonly #written = new Map<UOp, SizeFormula>();

  /** Adds a size. */
  add(size: Size): SizeFormula {
    if (typeof size === "number") return size;
    for (const node of postorder([size], (each) => (this.#written.has(each) ? [] : each.src))) {
      if (!this.#written.has(node)) this.#written.set(node, this.#write(node));
    }
    return this.#written.get(size) ?? 0;
  }

  #write(node: UOp): SizeFormula {
    if (node.is("CONST")) return Number(node.arg);
    if (node.is("VARIABLE")) {
      const { name, min, max } = node.arg;
      return { formula: this.formulas.push({ op: "VARIABLE", name, min: Number(min), max: Number(max) }) - 1 };
    }
    const { op, dtype, src } = node;
    // Only these types never wrap or round, and the logical operations must not be taken for bitwise ones.
    const isLogical = op === "NOT" || op === "AND" || op === "OR";
    const isExact =
      dtype === dtypes.index ? !isLogical : dtype === dtypes.bool && !["ADD", "SUB", "NEG", "CAST"].includes(op);
    if (!isSizeOp(op) || !isExact) throw new CompileError(`a size cannot be worked out with ${op} of ${dtype}`);
    return { formula: this.formulas.push({ op, operands: src.map((source) => this.#written.get(source) ?? 0) }) - 1 };
  }
}

/** The value of a size. */
export function valueOfSize(size: Size, variables: Variables): number {
  if (typeof size === "number") return size;
  const writer = new FormulaWriter();
  const formula = writer.add(size);
  return sizesFor(writer.formulas, variables)(formula);
}

/** How to work out the launches of a program. */
export function launchFormulasOf({ program, grid, locals, work, parameters }: Lowered): LaunchFormulas {
  const writer = new FormulaWriter();
  const add = (size: Size): SizeFormula => writer.add(size);
  const scalars = program.scalars.map((scalar, i) => {
    const { name, dtype } = parameters?.[i] ?? scalar;
    return { variable: name, from: nameOf(dtype), to: nameOf(scalar.dtype), isHigh: !!parameters?.[i].isHigh };
  });
  return { formulas: writer.formulas, scalars, locals: locals.map(add), grid: grid.map(add), work: add(work) };
}

/** The scalars and sizes with which to launch a program. */
export const geometryOf = (lowered: Lowered, variables: Variables): Geometry =>
  geometryFor(launchFormulasOf(lowered), variables);
