// Fills a stage whose ranges are bound to "matrix". Each subgroup keeps a block of the tile in its matrices for the whole
// fold. There are blocks for as many subgroups as there are sure to be; any more repeat the work, and store nothing.
import { dtypes } from "@weft/dtype";
import { simplify } from "@weft/symbolic";
import { type Range, UOp } from "@weft/uop";
import { strideOf } from "../access.js";
import type { MatrixConfiguration, Target } from "../backend.js";
import { matrixConfiguration, matrixTypesOf } from "../collectives/statements.js";
import { decompose } from "../decompose/index.js";
import { CompileError } from "../errors.js";
import { bodyOf, extentOf, isSum } from "../kernel.js";
import type { Expression, MatrixType, Statement } from "../program.js";
import { narrowed } from "../transforms/staged-values.js";
import type { Scope } from "./scope.js";

/** What the linearizer lends to the writing of a product, or of a fold's update. */
export interface Linearizing {
  readonly target: Target;
  readonly threads: number;
  fresh(stem: string): string;
  declare(scope: Scope, stem: string, value: Expression): Expression;
  value(node: UOp, scope: Scope): Expression;
  loops(ranges: readonly Range[], outer: Scope, fill: (innermost: Scope) => void): void;
}

interface Product {
  readonly unit: MatrixConfiguration;
  readonly depth: Range;
  /** The fold's other ranges, which are plain loops. */
  readonly outer: readonly Range[];
  /** The store of a sum, and the loads of its left and right factors. */
  readonly accesses: readonly UOp[];
}

const isMatrixRange = ({ arg }: Range): boolean => arg.kind === "matrix";

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));
const upTo = (count: number): number[] => [...Array(count).keys()];

function productOf(stage: UOp<"STAGE">, target: Target): Product {
  const [[row, column], [store]] = [stage.bound, bodyOf(stage)];
  const fold = store.src[2]?.src[0];
  const depth = fold?.bound.find(isMatrixRange);
  if (column && depth && fold.is("FOLD") && isSum(fold) && bodyOf(fold)[0].op === "MUL") {
    const factors = bodyOf(fold)[0].src.map(narrowed);
    const [left, right] = factors[0].dependsOn(row) ? factors : factors.reverse();
    const unit = matrixConfiguration(target, left.dtype, stage.dtype.element);
    const isStaged = ({ op, src, dtype }: UOp): boolean =>
      op === "LOAD" && src[0].op === "STAGE" && dtype === unit?.input;
    const isWhole = (range: Range, size: number): boolean => Number(extentOf(range)) % size === 0;
    if (
      unit &&
      factors.every(isStaged) &&
      isWhole(row, unit.rows) &&
      isWhole(column, unit.columns) &&
      isWhole(depth, unit.depth)
    ) {
      return { unit, depth, outer: fold.bound.filter((range) => range !== depth), accesses: [store, left, right] };
    }
  }
  throw new CompileError(`${stage.arg.name} is not a product of staged factors that fits the target's matrices`);
}

/** Fills the local `name` with a stage's sums if the stage has matrix ranges, and says whether it has. */
export function writeProduct(stage: UOp<"STAGE">, name: string, home: Scope, host: Linearizing): boolean {
  if (!stage.bound.some(isMatrixRange)) return false;
  const { target, threads } = host;
  const { unit, depth, outer, accesses } = productOf(stage, target);
  const { minSize = 1, maxSize = 1 } = target.workgroups?.subgroups ?? {};
  const [row, column] = stage.bound;
  const [height, width] = [Number(extentOf(row)) / unit.rows, Number(extentOf(column)) / unit.columns];
  const sure = Math.ceil(threads / maxSize);
  const down = gcd(height, 2 ** Math.ceil(Math.floor(Math.log2(sure)) / 2));
  const across = gcd(width, Math.floor(sure / down));
  const [rows, columns] = [upTo(height / down), upTo(width / across)];
  const tidy = (value: Expression): Expression => decompose(simplify(value), target);
  const subgroup = host.declare(home, "subgroup", UOp.of("ID", dtypes.int32, [], "subgroup"));
  const [blockRow, blockColumn] = [subgroup.idiv(across).mod(down), subgroup.mod(across)];
  const top = host.declare(home, "top", tidy(blockRow.mul(rows.length * unit.rows)));
  const side = host.declare(home, "side", tidy(blockColumn.mul(columns.length * unit.columns)));
  const [resultType, leftType, rightType] = matrixTypesOf(unit);

  function matrix(block: Statement[], stem: string, type: MatrixType): string {
    const own = host.fresh(stem);
    block.push({ kind: "matrix", name: own, op: "declare", type });
    return own;
  }
  /** Where an access has the matrix that begins at some row and some column. */
  function place({ src: [, index] }: UOp, ranges: readonly Range[], [y, x]: readonly Expression[]) {
    const [rowStride, columnStride] = ranges.map((range) => strideOf(index, range));
    const start = tidy(y.mul(rowStride).add(x.mul(columnStride)));
    return { index: start, stride: Math.max(rowStride, columnStride), columnMajor: columnStride > rowStride };
  }
  const [rowAt, columnAt] = [(i: number) => top.add(i * unit.rows), (j: number) => side.add(j * unit.columns)];

  const sums = rows.map(() => columns.map(() => matrix(home.statements, "acc", resultType)));
  host.loops(outer, home, (scope) => {
    const [strip, panel] = accesses.slice(1).map((access) => {
      const memory = host.value(access.src[0], scope);
      return { access, buffer: memory.is("BUFFER") ? memory.arg.name : "" };
    });
    const [body, counter]: [Statement[], string] = [[], host.fresh("step")];
    const steps = Number(extentOf(depth)) / unit.depth;
    const k = UOp.variable(counter, 0, steps - 1, dtypes.int32).mul(unit.depth);
    const load = (type: MatrixType, { access, buffer }: typeof strip, ranges: Range[], start: Expression[]): string => {
      const own = matrix(body, type.role, type);
      body.push({ kind: "matrix", name: own, op: "load", buffer, ...place(access, ranges, start) });
      return own;
    };
    const rights = columns.map((j) => load(rightType, panel, [depth, column], [k, columnAt(j)]));
    for (const i of rows) {
      const left = load(leftType, strip, [row, depth], [rowAt(i), k]);
      for (const j of columns) body.push({ kind: "matrix", name: sums[i][j], op: "multiply", left, right: rights[j] });
    }
    scope.statements.push({ kind: "for", name: counter, extent: UOp.const(dtypes.int32, steps), body });
    scope.cost += steps * body.length;
  });
  const mask = threads / minSize > down * across ? { mask: subgroup.lt(down * across) } : {};
  for (const i of rows) {
    for (const j of columns) {
      const where = place(accesses[0], [row, column], [rowAt(i), columnAt(j)]);
      home.statements.push({ kind: "matrix", name: sums[i][j], op: "store", buffer: name, ...where, ...mask });
    }
  }
  return true;
}
