// Every operation on every type but float64, on the values at which arithmetic in words goes wrong.
import { dtypes } from "@weft/dtype";
import { execAlu, Ops, UOp } from "@weft/uop";
import { arityOf, isAlu, isDefinedOn } from "@weft/uop/internal";
import * as g from "./graph.ts";
import { compile } from "./run.ts";

export const tableTypes = Object.values(dtypes).filter((dtype) => dtype.bits > 0 && dtype !== dtypes.float64);

export { edgesOf } from "../../../conformance/dist/tables/values.js";

/** Runs nodes over the inputs `a` and `b`, and gives for each its name, what it gave, and what `execAlu` says. */
async function run(device, nodes, bindings) {
  // One output for each type makes few kernels, with many operations in each.
  const groups = [...new Set(nodes.map(({ dtype }) => dtype))].map((dtype) =>
    nodes.filter((node) => node.dtype === dtype),
  );
  const outputs = groups.map((group) =>
    group.length > 1 ? UOp.of("CONCAT", group[0].dtype, group, { axis: 0 }) : group[0],
  );
  const results = await compile(g.graphOf(...outputs), device)(bindings);
  const { length } = bindings.a;
  return groups.flatMap((group, i) =>
    group.map(({ op, dtype, src }, j) => {
      const operands = bindings.a.map((_, k) => src.map(({ arg }) => bindings[arg.name][k]));
      return {
        op,
        dtype,
        name: `${op} of ${src.at(-1).dtype} to ${dtype}`,
        operands,
        actual: results[i].slice(j * length, (j + 1) * length),
        expected: operands.map((values) => execAlu(op, dtype, values, op.endsWith("CAST") ? src[0].dtype : undefined)),
      };
    }),
  );
}

/** The results of all the exact operations on every pair of the values. */
export function runArithmetic(device, dtype, values) {
  const [a, b] = [values.flatMap(() => values), values.flatMap((value) => values.map(() => value))];
  const [x, y, condition] = [
    g.input("a", [a.length], dtype),
    g.input("b", [a.length], dtype),
    g.input("c", [a.length], dtypes.bool),
  ];
  const ops = Object.values(Ops).filter(
    (op) => isAlu(op) && isDefinedOn(op, dtype) && !/^(EXP|LOG|POW|SIN|COS|TANH|ERF)|CAST/.test(op),
  );
  const nodes = ops.map((op) =>
    op === "WHERE" ? condition.where(x, y) : x.alu(op, ...[y, x].slice(0, arityOf(op) - 1)),
  );
  return run(device, nodes, { a, b, c: a.map((_, i) => Number(i % 3 === 0)) });
}

/** The results of casting and bitcasting the values to every other type. */
export function runCasts(device, dtype, values) {
  const x = g.input("a", [values.length], dtype);
  const others = tableTypes.filter((other) => other !== dtype);
  const alike = others.filter(({ bits }) => bits === dtype.bits);
  return run(device, [...others.map((other) => x.cast(other)), ...alike.map((other) => x.bitcast(other))], {
    a: values,
  });
}

/** The first few results that are wrong, in words. */
export const mistakes = (rows, agrees = (actual, expected) => Object.is(actual, expected)) =>
  rows.flatMap((row) =>
    row.operands
      .flatMap((values, i) =>
        agrees(row.actual[i], row.expected[i], row, values)
          ? []
          : `${row.name} (${values}) is ${row.actual[i]}, not ${row.expected[i]}`,
      )
      .slice(0, 3),
  );
