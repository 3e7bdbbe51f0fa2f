// Every operation on every type against `execAlu`: those that the target declares, and then all that weft lowers for it.
import type { Target } from "@weft/codegen";
import { type DType, dtypes, limits } from "@weft/dtype";
import { type AluOp, type Intrinsic, UOp } from "@weft/uop";
import { arityOf, isAlu } from "@weft/uop/internal";
import { named, stores } from "../build/statements.js";
import { type Check, upTo } from "../case.js";
import { operandsOf, opsOn } from "../tables/formulas.js";
import { byLowering, directly } from "../tables/methods.js";
import { type Method, type Table, tableCases } from "../tables/table.js";
import { isTranscendental } from "../tables/tolerance.js";
import { distinct, edgesOf, PACKED_WORDS } from "../tables/values.js";
import { excesses, groupings, shortcuts } from "./nested.js";
import { PAST_IMMEDIATES, peepholes } from "./peepholes.js";

/** Each operation on every pair of the type's edges. */
function arithmetic(dtype: DType, ops: readonly AluOp[], { inexactFloats }: Target): Table {
  const [a, b, c] = operandsOf(dtype);
  const values = distinct(dtype, [...edgesOf(dtype, inexactFloats), ...(dtype === dtypes.int32 ? PACKED_WORDS : [])]);
  const count = values.length;
  // A bool has so few pairs that each comes with both values of a third operand.
  const length = Math.max(count ** 2, 8);
  const digit = (i: number, place: number): number => Math.floor(i / count ** place) % count;
  const firsts = upTo(length, (i) => values[digit(i, 1)]);
  const rowOf = (op: AluOp): UOp => {
    if (op === "WHERE") return named("p", dtypes.bool).where(a, b);
    return op === "DOT_U7" ? named("small", dtype).alu(op, b) : a.alu(op, ...[b, c].slice(0, arityOf(op) - 1));
  };
  return {
    rows: ops.map(rowOf),
    columns: {
      a: firsts,
      ...(ops.includes("DOT_U7") && { small: firsts.map((word) => Number(word) & 0x7f7f7f7f) }),
      b: upTo(length, (i) => values[digit(i, 0)]),
      c: upTo(length, (i) => values[(digit(i, 0) + digit(i, 1) + digit(i, 2) + 1) % count]),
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
    // These take nine digits as a float32, and seventeen as a float64.
    1000 + 2 ** -14,
    0.1 + 0.2,
    Infinity,
    -Infinity,
    ...(inexactFloats ? [] : [-0, Number.NaN, 2 ** -140]),
  ];
  const values = distinct(dtype, [0, 1, -1, min, max, ...(dtype.kind === "float" ? floats : PAST_IMMEDIATES)]);
  return { rows: values.map((value) => UOp.const(dtype, value)), columns: {}, length: 1 };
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

/** The types that a program can be given values of. Addresses are int32, so that comes first. */
const typesOf = (target: Target): DType[] =>
  [...new Set([dtypes.int32, ...target.dtypes])].filter((dtype) => dtype === dtypes.bool || stores(target, dtype));

/** A check of scalars that are given to the renderer as they stand. */
const directCheck = (name: string, tables: () => Table[], target: Target): Check =>
  tableCheck(name, tables, directly(target), target, declaredIn(typesOf(target), target.ops));

/** Constants and operations. */
export function scalarChecks(target: Target): Check[] {
  const check = (name: string, table: () => Table): Check => directCheck(name, () => [table()], target);
  const { bool, int32, uint32, float32 } = dtypes;
  const types = typesOf(target);
  return [
    ...types.flatMap((dtype) => [
      check(`operations: ${dtype}`, () => arithmetic(dtype, opsOn(dtype), target)),
      check(`constants: ${dtype}`, () => constants(dtype, target)),
    ]),
    ...types.map((dtype) => check(`casts: ${dtype}`, () => casts(dtype, types, target))),
    ...[int32, uint32, float32, bool].map((dtype) =>
      check(`nested operations: ${dtype}`, () => groupings(dtype, target)),
    ),
  ];
}

/** What a renderer may get wrong by being clever: results that stay in a wider register, and peepholes. */
export function shortcutChecks(target: Target): Check[] {
  const types = typesOf(target);
  return types.flatMap((dtype) => [
    directCheck(`intermediate results: ${dtype}`, () => [excesses(dtype, types, target)], target),
    directCheck(`shortcuts: ${dtype}`, () => [shortcuts(dtype, types, target), peepholes(dtype, target)], target),
  ]);
}

/** An intrinsic on every pair of edges of its first two operands, with any others going through theirs. */
function calls(call: Intrinsic, { inexactFloats }: Target): Table {
  const operands = call.definition.operands.map(({ dtype }, i) => named(`a${i}`, dtype));
  const edges = operands.map(({ dtype }) => edgesOf(dtype, inexactFloats));
  const count = edges[0].length;
  const length = count * (edges[1]?.length ?? 1);
  const position = (i: number, operand: number): number =>
    operand === 0 ? i : Math.floor(i / count) + (operand - 1) * (i % count);
  const columns = edges.map((own, operand) => [
    `a${operand}`,
    upTo(length, (i) => own[position(i, operand) % own.length]),
  ]);
  return { rows: [call(...operands)], columns: Object.fromEntries(columns), length };
}

/** The target's intrinsics against their definitions, on scalars and on the vectors that have their types. */
export function intrinsicChecks(target: Target): Check[] {
  const { intrinsics = [], vectors, maxBuffers } = target;
  const tables = (): Table[] =>
    intrinsics.filter(({ definition }) => definition.operands.length < maxBuffers).map((call) => calls(call, target));
  const check = (name: string, lanes: number, types: readonly DType[]): Check => ({
    ...tableCheck(name, tables, directly(target, lanes), target, declaredIn(types, [])),
    lacks: intrinsics.length === 0 && "intrinsics",
  });
  const types = typesOf(target);
  const inLanes = types.filter((dtype) => vectors?.dtypes.includes(dtype));
  return [check("intrinsics", 1, types), ...(vectors ? [check("intrinsics: on vectors", vectors.lanes, inLanes)] : [])];
}

/** The operations that the target declares on vectors. */
export function vectorOperationChecks(target: Target): Check[] {
  if (!target.vectors) return [];
  const { lanes, ops } = target.vectors;
  const types = target.vectors.dtypes.filter((dtype) => dtype === dtypes.bool || stores(target, dtype));
  const has = declaredIn(
    types,
    ops.filter((op) => target.ops.includes(op)),
  );
  return types.map((dtype) => {
    function tables(): Table[] {
      const unary = casts(dtype, types, target);
      // Of two casts in a row, only those that come back, since each kernel of vectors is slow to compile.
      const clever = shortcuts(dtype, types, target).rows.filter((row) => row.dtype === dtype);
      return [arithmetic(dtype, opsOn(dtype), target), { ...unary, rows: [...unary.rows, ...clever] }];
    }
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
