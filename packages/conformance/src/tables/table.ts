// A table of formulas and operands, whose right values come from `execAlu`. Many formulas share a program, since
// compiling is what takes time. A failure narrows down to one formula, and then to one set of operands.
import type { Target } from "@weft/codegen";
import type { DType, Scalar } from "@weft/dtype";
import { type Op, print, type UOp } from "@weft/uop";
import { aluFunction, intrinsicFunction, isAlu, mapGraph } from "@weft/uop/internal";
import { type Case, type Mismatch, once, show, upTo } from "../case.js";
import type { Values } from "../cases/written.js";
import type { Job, Memory } from "../job.js";
import { agrees } from "./tolerance.js";

/** Formulas over variables, and a column of values for each variable. */
export interface Table {
  readonly rows: readonly UOp[];
  readonly columns: Values;
  /** How many values each column has. */
  readonly length: number;
}

/** A way to compute a table whose rows have one type. */
export interface Method {
  /** How many neighbouring values are computed together. */
  readonly lanes: number;
  job(table: Table): Job;
  /** The values of all rows, end to end. */
  results(after: readonly Memory[]): Scalar[];
  /** What there is to try, once a table has one value. */
  smallest?(job: () => Job): AsyncIterable<Case>;
  /** Takes the place of what `execAlu` promises of the operation. */
  readonly contract?: string;
}

const DIVISION = "x / 0 is x, x % 0 is 0, and the least integer / -1 is itself.";
const WRAPS = "Integers wrap, floats round to their type after every operation, and on bool ADD is OR and MUL is AND.";
const ORDER = "NaN is unordered, and each type compares by its own values, signed or not.";
const CONTRACTS: Partial<Record<Op, string>> = {
  ...Object.fromEntries(["NEG", "ABS", "ADD", "SUB", "MUL", "MUL_ADD"].map((op) => [op, WRAPS])),
  ...Object.fromEntries(["LT", "LE", "EQ", "NE"].map((op) => [op, ORDER])),
  ...Object.fromEntries(["MAX", "MIN"].map((op) => [op, "MAX and MIN propagate NaN, and put -0 below 0."])),
  ...Object.fromEntries(["IDIV", "MOD"].map((op) => [op, `IDIV and MOD truncate toward zero. ${DIVISION}`])),
  ...Object.fromEntries(["FLOOR_DIV", "FLOOR_MOD"].map((op) => [op, `The quotient is floored. ${DIVISION}`])),
  SHL: "A shift's count is taken modulo the width, and its result wraps.",
  SHR: "A shift's count is taken modulo the width, and SHR keeps the sign of a signed type.",
  DIV: "Floats divide as in IEEE 754, by 0 too, and round to their type.",
  SQRT: "The root is rounded to its type, and that of a negative number is NaN.",
  ROUND: "ROUND takes a tie to the even neighbour, and keeps the sign of 0.",
  WHERE: "WHERE gives its second source where the first is true, and otherwise its third.",
  CAST: "An integer wraps, or rounds once to a float. A float truncates and saturates to an integer, and NaN gives 0.",
  BITCAST: "BITCAST keeps the bits.",
  DOT_I16: "DOT_I16 sums the products of the two int16 in each word, and wraps.",
  DOT_I8: "DOT_I8 sums the products of the four int8 in each word, without saturating.",
  DOT_U8: "DOT_U8 sums the products of four uint8 in the first word and four int8 in the second, without saturating.",
  DOT_U7: "DOT_U7 sums the products of four bytes below 128 in the first word and four int8 in the second.",
  PICK_BYTES: "Each byte of PICK_BYTES's first word picks one of the eight bytes of the others, or from 8 up gives 0.",
  WIDEN_HALF: "WIDEN_HALF gives the bits of the float32 for a word's low float16. A NaN becomes quiet.",
  INTRINSIC: "An intrinsic gives what its definition does, to within its ulps.",
  CONST: "A constant is exact, and has its node's type.",
};
const NESTED = "Each operation is right by itself. Nested, each must still be grouped, wrapped and rounded by itself.";

const isNested = ({ src }: UOp): boolean => src.some((source) => source.src.length > 0);

function nameOf(row: UOp): string {
  const { op, dtype, src } = row;
  if (op === "CONST") return `the constant ${show(row.value ?? 0)} of ${dtype}`;
  if (row.is("INTRINSIC")) return `the intrinsic ${row.arg.name}`;
  if (op.endsWith("CAST")) return `${op} of ${src[0].dtype} to ${dtype}`;
  const inner = src.filter((source) => source.src.length > 0).map((source) => ` around ${source.op}`);
  return `${op} of ${src[src.length - 1].dtype}${inner.join("")}`;
}

/** The variables of some rows. */
export const variablesOf = (rows: readonly UOp[]): UOp<"VARIABLE">[] => [
  ...new Map(
    rows.flatMap((row) => row.toposort().filter((node) => node.is("VARIABLE"))).map((node) => [node.arg.name, node]),
  ).values(),
];

const exactly = (row: UOp, { columns, length }: Table): readonly Scalar[] =>
  mapGraph<readonly Scalar[]>(row, (node, sources) => {
    if (node.is("VARIABLE")) return columns[node.arg.name];
    if (node.is("INTRINSIC")) {
      const call = intrinsicFunction(node.arg);
      return upTo(length, (i) => call(...sources.map((source) => source[i])));
    }
    if (!isAlu(node.op)) return Array(length).fill(node.value);
    const apply = aluFunction(node.op, node.dtype, node.src[0].dtype);
    const [a, b = a, c = a] = sources;
    return a.map((value, i) => apply(value, b[i], c[i]));
  });

function mismatchIn(row: UOp, actual: readonly Scalar[], table: Table, target: Target): Mismatch | undefined {
  const expected = exactly(row, table);
  const operands = once(() => row.src.map((source) => exactly(source, table)));
  const position = expected.findIndex(
    (value, i) =>
      !Object.is(actual[i], value) &&
      !agrees(
        row,
        operands().map((column) => column[i]),
        actual[i],
        value,
        target.inexactFloats,
      ),
  );
  if (position < 0) return undefined;
  const given = variablesOf([row]).map(({ arg: { name } }) => `${name} = ${show(table.columns[name][position])}`);
  const formula = given.length > 0 ? `With ${given.join(", ")}, ${print(row)}` : "It";
  const problem = `${formula} gives ${show(actual[position])}, but should give ${show(expected[position])}.`;
  return { problem, actual, expected, position };
}

function tableCase(table: Table, method: Method, target: Target): Case {
  const { rows, columns, length } = table;
  const [row] = rows;
  const job = once(() => method.job(table));
  const between = (start: number, end: number): Case => {
    const parts = Object.entries(columns).map(([name, values]) => [name, values.slice(start, end)]);
    return tableCase({ rows, columns: Object.fromEntries(parts), length: end - start }, method, target);
  };
  return {
    ...(rows.length === 1 && {
      subject: nameOf(row),
      contract: method.contract ?? (isNested(row) ? NESTED : CONTRACTS[row.op]),
    }),
    job,
    judge(after) {
      const results = method.results(after);
      return rows
        .map((each, i) => mismatchIn(each, results.slice(i * length, (i + 1) * length), table, target))
        .find(Boolean);
    },
    async *smaller(mismatch) {
      const { lanes } = method;
      if (rows.length > 1) {
        for (const each of rows) yield tableCase({ ...table, rows: [each] }, method, target);
      } else if (length > lanes && mismatch) {
        const start = mismatch.position - (mismatch.position % lanes);
        yield between(start, start + lanes);
      } else if (length > lanes) {
        // An error does not say which operands raised it.
        const middle = Math.ceil(length / lanes / 2) * lanes;
        yield* [between(0, middle), between(middle, length)];
      }
      yield* method.smallest?.(job) ?? [];
    },
  };
}

const ROWS_AT_ONCE = 48;

/** Rows in lists that one program can compute, with a buffer for each variable and one for the results. */
function* programsOf(rows: readonly UOp[], { maxBuffers }: Target): Generator<UOp[]> {
  let batch: UOp[] = [];
  let names = new Set<string>();
  for (const row of rows) {
    const own = variablesOf([row]).map(({ arg }) => arg.name);
    names = new Set([...names, ...own]);
    if (batch.length === ROWS_AT_ONCE || names.size >= maxBuffers) {
      yield batch;
      batch = [];
      names = new Set(own);
    }
    batch.push(row);
  }
  yield batch;
}

/** The cases that compute a table by a method. */
export function* tableCases(table: Table, method: Method, target: Target): Generator<Case> {
  const length = Math.ceil(table.length / method.lanes) * method.lanes;
  const columns = Object.fromEntries(
    Object.entries(table.columns).map(([name, values]) => [name, upTo(length, (i) => values[i % table.length])]),
  );
  for (const dtype of new Set<DType>(table.rows.map((row) => row.dtype))) {
    const alike = table.rows.filter((row) => row.dtype === dtype);
    for (const rows of programsOf(alike, target)) yield tableCase({ rows, columns, length }, method, target);
  }
}
