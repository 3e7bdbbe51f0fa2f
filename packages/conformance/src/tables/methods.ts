// The three ways to compute a table: as scalars or as vectors in a program that is given to the renderer as it stands,
// or as tensors that weft lowers.
import type { Statement, Target } from "@weft/codegen";
import { type DType, dtypes, vectorOf } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { mapGraph } from "@weft/uop/internal";
import { input } from "../build/graph.js";
import { declare, int, named, read, stores, write } from "../build/statements.js";
import { upTo } from "../case.js";
import { LOWERED_CONTRACT, planJob, resultsOf } from "../cases/graph.js";
import { launchesAlone } from "../cases/launch.js";
import { jobOf } from "../cases/written.js";
import { valuesOf } from "../job.js";
import { type Method, variablesOf } from "./table.js";

const plus = (index: UOp, offset: number): UOp => (offset === 0 ? index : index.add(offset));

/** The value at a position, by a balanced tree of selects. */
function choose(position: UOp, values: readonly UOp[], first = 0): UOp {
  if (values.length === 1) return values[0];
  const half = Math.ceil(values.length / 2);
  const [low, high] = [values.slice(0, half), values.slice(half)];
  return position.lt(first + half).where(choose(position, low, first), choose(position, high, first + half));
}

/**
 * Each grid point computes one element of each row or, if it may write only its own, of one. With lanes, it computes
 * the whole vector that has its element, so that no load or store of a vector is needed.
 */
export function directly(target: Target, lanes = 1): Method {
  const stored = (dtype: DType): DType => (stores(target, dtype) ? dtype : dtypes.int32);
  const encode = (value: UOp): UOp => (stores(target, value.dtype) ? value : value.where(int(1), int(0)));
  const operand = (name: string, dtype: DType, at: UOp): UOp =>
    stores(target, dtype) ? read(name, at, dtype) : read(name, at).eq(1);
  const i = named("i");
  const first = i.idiv(lanes).mul(lanes);
  return {
    lanes,
    results: ([out]) => valuesOf(out),
    job({ rows, columns, length }) {
      const variables = variablesOf(rows);
      const body: Statement[] = [];
      const bound = (name: string, value: UOp): UOp => {
        body.push(declare(name, value));
        return named(name, value.dtype);
      };
      const operands = new Map(
        variables.map(({ dtype, arg: { name } }) => {
          if (lanes === 1) return [name, operand(name, dtype, i)];
          const parts = upTo(lanes, (offset) => operand(name, dtype, plus(first, offset)));
          return [name, bound(`${name}s`, UOp.vector(parts))];
        }),
      );
      const values = rows.map((row, position) => {
        const value = mapGraph<UOp>(row, (node, src) => {
          if (node.is("VARIABLE")) return operands.get(node.arg.name) ?? node;
          return UOp.of(node.op, vectorOf(node.dtype, lanes), src, node.arg);
        });
        if (lanes === 1) return encode(value);
        const whole = bound(`v${position}`, value);
        const parts = upTo(lanes, (offset) => whole.lane(offset));
        return encode(choose(i.add(first.mul(-1)), parts));
      });
      const isSelected = target.writes === "own-element" && rows.length > 1;
      if (isSelected) body.push(write("out", named("row").mul(length).add(i), choose(named("row"), values)));
      else body.push(...values.map((value, row) => write("out", plus(i, row * length), value)));
      return jobOf(
        {
          types: {
            out: stored(rows[0].dtype),
            ...Object.fromEntries(variables.map(({ dtype, arg }) => [arg.name, stored(dtype)])),
          },
          outputs: { out: rows.length * length },
          inputs: Object.fromEntries(variables.map(({ arg: { name } }) => [name, columns[name]])),
          grid: { ...(isSelected && { row: rows.length }), i: length },
          body,
        },
        target,
      );
    },
  };
}

/** The rows are tensors, joined end to end. */
export function byLowering(target: Target): Method {
  return {
    lanes: 1,
    contract: LOWERED_CONTRACT,
    results: (after) => resultsOf(after)[0],
    smallest: (job) => launchesAlone(job, target),
    job({ rows, columns, length }) {
      const parts = rows.map((row) =>
        mapGraph<UOp>(row, (node, src) =>
          node.is("VARIABLE") ? input(node.arg.name, [length], node.dtype) : node.withSources(src),
        ),
      );
      const output = parts.length > 1 ? UOp.of("CONCAT", parts[0].dtype, parts, { axis: 0 }) : parts[0];
      return planJob({ outputs: [output], inputs: columns }, target);
    },
  };
}
