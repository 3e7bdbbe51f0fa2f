// Every operation on every type against `execAlu`: those that the target declares, and then all that weft lowers for it.
import type { Target } from "@weft/codegen";
import { type DType, dtypes, limits } from "@weft/dtype";
import { type AluOp, UOp } from "@weft/uop";
import { aluOps, arityOf, isAlu, isComparison, isDefinedOn } from "@weft/uop/internal";
import { named, stores } from "../build/statements.js";
import { type Check, upTo } from "../case.js";
import { byLowering, directly } from "../tables/methods.js";
import { type Method, type Table, tableCases } from "../tables/table.js";
import { isTranscendental } from "../tables/tolerance.js";
import { distinct, edgesOf, PACKED_WORDS } from "../tables/values.js";

const operandsOf = (dtype: DType): UOp[] => ["a", "b", "c"].map((name) => named(name, dtype));

const opsOn = (dtype: DType): AluOp[] => aluOps.filter((op) => isDefinedOn(op, dtype) && !op.endsWith("CAST"));

/** Each operation on every pair of the type's edges. */
function arithmetic(dtype: DType, ops: readonly AluOp[], { inexactFloats }: Target): Table {
  const [a, b] = operandsOf(dtype);
  const values = distinct(dtype, [...edgesOf(dtype, inexactFloats), ...(dtype === dtypes.int32 ? PACKED_WORDS : [])]);
  const length = values.length ** 2;
  const firsts = values.flatMap((value) => values.map(() => value));
  const rowOf = (op: AluOp): UOp => {
    if (op === "WHERE") return named("p", dtypes.bool).where(a, b);
    return op === "DOT_U7" ? named("small", dtype).alu(op, b) : a.alu(op, ...[b, a].slice(0, arityOf(op) - 1));
  };
  return {
    rows: ops.map(rowOf),
    columns: {
      a: firsts,
      ...(ops.includes("DOT_U7") && { small: firsts.map((word) => Number(word) & 0x7f7f7f7f) }),
      b: values.flatMap(() => values),
      p: upTo(length, (i) => Number(i % 3 === 1)),
    },
    length,
  };
}

function casts(dtype: DType, types: readonly DType[], { inexactFloats }: Target): Table {
  const [a] = operandsOf(dtype);
  const others = types.filter((other) => other !== dtype);
  // Only 0 and 1 are the bits of a bool.
  const alike = others.filter((other) => other.bits === dtype.bits && other !== dtypes.bool);
  const values = edgesOf(dtype, inexactFloats);
  return {
    rows: [...others.map((other) => a.cast(other)), ...alike.map((other) => a.bitcast(other))],
    columns: { a: values },
    length: values.length,
  };
}

function constants(dtype: DType, { inexactFloats }: Target): Table {
  const { min, max } = limits(dtype);
  const floats = [
    0.1,
    -1e-3,
    1e21,
    16777215,
    Infinity,
    -Infinity,
    ...(inexactFloats ? [] : [-0, Number.NaN, 2 ** -140]),
  ];
  const values = distinct(dtype, [0, 1, -1, min, max, ...(dtype.kind === "float" ? floats : [])]);
  return { rows: values.map((value) => UOp.const(dtype, value)), columns: {}, length: 1 };
}

/** Each operator inside each other, on either side, and beside constants that a compiler may fold or refuse. */
function nestings(dtype: DType, { inexactFloats }: Target): Table {
  const [a, b, c] = operandsOf(dtype);
  const isFloat = dtype.kind === "float";
  const ops = opsOn(dtype).filter((op) => /^(NEG|NOT|ADD|SUB|MUL|I?DIV|MOD|AND|X?OR|SH[LR]|LT|EQ)$/.test(op));
  const around = (inner: UOp): UOp[] =>
    ops.flatMap((op) => (arityOf(op) === 1 ? [inner.alu(op)] : [inner.alu(op, c), c.alu(op, inner)]));
  // Languages write binary operators on uint32 as they do on int32.
  const inners = ops
    .filter((op) => dtype !== dtypes.uint32 || arityOf(op) === 1)
    .filter((op) => !isComparison(op) || dtype === dtypes.bool)
    .map((op) => (arityOf(op) === 1 ? a.alu(op) : a.alu(op, b)));
  const numbers = distinct(dtype, isFloat ? [-2] : [0, -1, 33]).map((value) => UOp.const(dtype, value));
  const large = isFloat ? (inexactFloats ? [] : [0.1, 4097, 3, 1 / 3, 1e8]) : [2 ** 31 - 1, -(2 ** 31), 0x12345679];
  const values = distinct(dtype, [12, -5, 2, ...large]);
  const length = Math.min(64, values.length ** 3);
  const column = (digit: number) =>
    upTo(length, (i) => values[Math.floor(((i * 37) % values.length ** 3) / values.length ** digit) % values.length]);
  return {
    rows: [...inners, a.lt(b).where(a, b), ...numbers].flatMap(around),
    columns: { a: column(0), b: column(1), c: column(2) },
    length,
  };
}

/** A check of the rows of some tables that `has` all the nodes of. */
function tableCheck(name: string, tables: () => Table[], method: Method, target: Target, has?: (node: UOp) => boolean) {
  const kept = (table: Table): Table => ({
    ...table,
    rows: table.rows.filter((row) => !has || row.toposort().every(has)),
  });
  return { name, cases: () => tables().flatMap((table) => [...tableCases(kept(table), method, target)]) };
}

const declaredIn =
  (types: readonly DType[], ops: readonly AluOp[]) =>
  ({ op, dtype }: UOp): boolean =>
    types.includes(dtype) && (!isAlu(op) || ops.includes(op));

/** Constants and operations, given to the renderer as they stand. */
export function scalarChecks(target: Target): Check[] {
  const check = (name: string, table: () => Table): Check =>
    tableCheck(name, () => [table()], directly(target), target, declaredIn(types, target.ops));
  const { bool, int32, uint32, float32 } = dtypes;
  // Addresses are int32, so that comes first.
  const types = [...new Set([int32, ...target.dtypes])].filter((dtype) => dtype === bool || stores(target, dtype));
  return [
    ...types.flatMap((dtype) => [
      check(`operations: ${dtype}`, () => arithmetic(dtype, opsOn(dtype), target)),
      check(`constants: ${dtype}`, () => constants(dtype, target)),
    ]),
    ...types.map((dtype) => check(`casts: ${dtype}`, () => casts(dtype, types, target))),
    ...[int32, uint32, float32, bool].map((dtype) =>
      check(`nested operations: ${dtype}`, () => nestings(dtype, target)),
    ),
  ];
}

/** The operations that the target declares on vectors. */
export function vectorOperationChecks(target: Target): Check[] {
  if (!target.vectors) return [];
  const { lanes, dtypes: types, ops } = target.vectors;
  const has = declaredIn(
    types,
    ops.filter((op) => target.ops.includes(op)),
  );
  return types.map((dtype) => {
    const tables = () => [arithmetic(dtype, opsOn(dtype), target), casts(dtype, types, target)];
    return tableCheck(`vector operations: ${dtype}`, tables, directly(target, lanes), target, has);
  });
}

/** Every operation on every type, by way of the scheduler and the decompositions. */
export function loweredChecks(target: Target): Check[] {
  const all = Object.values(dtypes).filter(({ bits }) => bits > 0);
  const canHave = (dtype: DType): boolean => dtype !== dtypes.float64 || target.dtypes.includes(dtype);
  const check = (name: string, dtype: DType, table: () => Table): Check => ({
    ...tableCheck(`${name}: ${dtype}`, () => [table()], byLowering(target), target),
    lacks: !canHave(dtype) && dtype.name,
  });
  const opsWhere = (dtype: DType, isApproximate: boolean): Table =>
    arithmetic(
      dtype,
      opsOn(dtype).filter((op) => isTranscendental(op) === isApproximate),
      target,
    );
  return [
    ...all.map((dtype) => check("lowered operations", dtype, () => opsWhere(dtype, false))),
    ...all.map((dtype) => check("lowered casts", dtype, () => casts(dtype, all.filter(canHave), target))),
    ...[dtypes.float32, dtypes.float64].map((dtype) => check("lowered functions", dtype, () => opsWhere(dtype, true))),
  ];
}
