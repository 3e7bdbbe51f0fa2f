// The solver must find that each operation gives just what `execAlu` does, and no other value.
import { convert, dtypes, limits, vectorOf } from "@weft/dtype";
import { IndexOverflow } from "@weft/dtype/internal";
import { arbitraryValue } from "@weft/fuzz";
import { execAlu, Ops, UOp } from "@weft/uop";
import { arityOf, isAlu, isComparison, isDefinedOn } from "@weft/uop/internal";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { effort } from "../../../../tools/repo/src/effort.mjs";
import { Query } from "../../dist/prove/smt/query.js";
import { Solver } from "../../dist/prove/solver.js";

const types = Object.values(dtypes).filter(({ kind }) => kind !== "void");
const EFFORT = 1e9;

let solver: Solver;
beforeAll(async () => {
  solver = await Solver.start();
});
afterAll(() => solver.close());

function edgesOf(dtype) {
  const { min, max } = limits(dtype);
  const own = dtype.kind === "float" ? [-0, Number.NaN, Infinity, -Infinity, 2.5, -0.5] : [7, -2, dtype.bits - 1];
  return [0, 1, -1, min, max, ...own].map((value) => convert(dtype, value));
}

/** Every pair of edges, and some tuples at random. */
function tuplesOf(dtype, arity, seed) {
  const edges = edgesOf(dtype);
  const random = fc.sample(fc.tuple(...new Array(arity).fill(arbitraryValue(dtype))), { seed, numRuns: 16 });
  if (arity === 3) return random;
  return [...random, ...(arity === 1 ? edges.map((a) => [a]) : edges.flatMap((a) => edges.map((b) => [a, b])))];
}

/** Each operation on a type, with what `execAlu` makes of it. */
function casesOf(from, leaf) {
  return Object.values(Ops)
    .filter((op) => isAlu(op) && isDefinedOn(op, from))
    .flatMap((op, seed) => {
      const targets =
        op === "CAST" ? types : op === "BITCAST" ? types.filter(({ bits }) => bits === from.bits) : [from];
      return targets.flatMap((to) =>
        tuplesOf(from, arityOf(op), seed).flatMap((values) => {
          const dtype = isComparison(op) ? dtypes.bool : to;
          const src = values.map((value, i) => leaf(op === "WHERE" && i === 0 ? dtypes.bool : from, value));
          try {
            return { node: UOp.of(op, dtype, src), value: execAlu(op, to, values, from), values };
          } catch (error) {
            if (error instanceof IndexOverflow) return [];
            throw error;
          }
        }),
      );
    });
}

/** Whether the cases can differ from their values. The solver takes each lane as it comes, whatever its type. */
function ask(cases, encoding) {
  const lanes = (nodes) => UOp.of("VECTOR", vectorOf(dtypes.bool, nodes.length), nodes);
  const expected = cases.map(({ node, value }) => UOp.const(node.dtype, value));
  return solver.check(new Query(lanes(cases.map(({ node }) => node)), lanes(expected), 0, encoding).script, EFFORT);
}

async function expectAgreement(cases, encoding) {
  if ((await ask(cases, encoding)) !== "unsatisfiable") {
    for (const each of cases) {
      expect(await ask([each], encoding), `${each.node.op} to ${each.node.dtype} of ${each.values}`).toBe(
        "unsatisfiable",
      );
    }
    expect.unreachable("the cases disagree together, but not one by one");
  }
  // Assumptions that contradicted each other would make every answer the right one.
  expect(await ask([...cases, { node: UOp.const(dtypes.bool, true), value: 0 }], encoding)).toBeInstanceOf(Map);
}

const encodings = ["bits", "integers"];

const tried = effort([dtypes.bool, dtypes.uint8, dtypes.int32, dtypes.int64, dtypes.index, dtypes.float32], types);

test.each(tried.flatMap((dtype) => encodings.map((encoding) => [dtype, encoding])))("%s as %s", (dtype, encoding) => {
  const isOnIntegers = ({ node }) => encoding === "bits" || dtype.kind !== "float" || node.dtype.kind !== "float";
  return expectAgreement(casesOf(dtype, UOp.const).filter(isOnIntegers), encoding);
});

test.each([dtypes.int8, dtypes.uint32])("%s masks and shifts by a variable", (dtype) => {
  const pinned = (type, value) => UOp.variable(`${type} ${value}`, convert(type, value), convert(type, value), type);
  const cases = casesOf(dtype, pinned).filter(({ node }) => ["AND", "SHL", "SHR"].includes(node.op));
  return expectAgreement(cases, "integers");
});

test.each(encodings)("sign masks as %s", (encoding) => {
  const { int32 } = dtypes;
  const cases = ["AND", "XOR"].flatMap((op) =>
    tuplesOf(int32, 2, 0).map((values) => ({
      node: UOp.const(int32, values[0]).shr(31).alu(op, values[1]),
      value: execAlu(op, int32, [values[0] >> 31, values[1]]),
      values,
    })),
  );
  return expectAgreement(cases, encoding);
});
