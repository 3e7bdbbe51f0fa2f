// What is wrong, if anything, with a program's use of a workgroup on a target.
import { type DType, dtypes } from "@weft/dtype";
import { isAtomicOn } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import type { Expression, MatrixStatement, MatrixType, Program } from "../program.js";
import { hasMatrices } from "./statements.js";

type Problem = string | undefined;

/** Checks the threads and the memory that a program declares. */
export function workgroupProblem({ threads = 1, buffers, locals }: Program, { workgroups }: Target): Problem {
  const most = workgroups?.maxThreads ?? 1;
  if (!Number.isInteger(threads) || threads < 1 || threads > most) {
    return `it has ${threads} threads, and the target takes from 1 to ${most}`;
  }
  for (const { name, length } of locals) {
    const isSound =
      length === undefined ? !workgroups || workgroups.launchSizedLocals : Number.isInteger(length) && length >= 0;
    if (!isSound) return `the local ${name} needs a fixed length, but has ${length}`;
  }
  for (const memory of [...buffers, ...locals].filter(({ atomic }) => atomic)) {
    const { name, dtype } = memory;
    if (!workgroups) return `${name} is atomic, and the target has no workgroups`;
    const types = [dtypes.int32, dtypes.uint32, ...(workgroups.floatAtomics ? [dtypes.float32] : [])];
    if (!types.includes(dtype)) return `${name} is atomic, but is ${dtype}`;
    if ("written" in memory && !memory.written) return `${name} is atomic, but is not marked as written`;
  }
  return undefined;
}

/** Whether the target's renderer takes a WORKGROUP_REDUCE of a type, over so many threads. */
export const reducesWhole = ({ workgroups }: Target, dtype: DType, threads: number): boolean =>
  !!workgroups?.reduces?.includes(dtype) && Number.isInteger(Math.log2(threads));

/** Checks that the target has an ID, an ATOMIC, a SHUFFLE or a reduction. */
export function collectiveProblem(node: Expression, target: Target, threads: number, isForRenderer: boolean): Problem {
  const [{ op, arg, dtype }, { workgroups }] = [node, target];
  const name = op === "ID" ? `ID ${arg}` : `${op} ${arg} of ${dtype}`;
  if (!workgroups) return `it has ${name}, and the target has no workgroups`;
  if (node.is("ATOMIC")) return isAtomicOn(node.arg, dtype) ? undefined : `there is no ${name}`;
  const isFloatExtreme = dtype.kind === "float" && (arg === "max" || arg === "min");
  const isLowered =
    op === "WORKGROUP_REDUCE"
      ? !reducesWhole(target, dtype, threads)
      : isFloatExtreme || (/^ID (threads|global)/.test(name) && !workgroups.globalIds);
  if (isLowered && isForRenderer) return `it has ${name}, which must be lowered first`;
  const { subgroups } = workgroups;
  const lacks =
    op === "SHUFFLE" || op === "SUBGROUP_REDUCE"
      ? !subgroups?.dtypes.includes(dtype)
      : (name.startsWith("ID lane") && !subgroups) || (name.startsWith("ID subgroup") && !subgroups?.numbered);
  return lacks ? `the target has no ${name}` : undefined;
}

const describe = ({ role, dtype, rows, columns }: MatrixType): string => `${role} ${dtype}[${rows}, ${columns}]`;

/** Checks a matrix statement, but for the memory that it names. */
export function matrixProblem(
  statement: MatrixStatement,
  typeOf: (name: string) => MatrixType,
  { threads = 1 }: Program,
  { workgroups }: Target,
): Problem {
  const { matrices = [], maxSize = 1 } = workgroups?.subgroups ?? {};
  const { name } = statement;
  const type = typeOf(name);
  switch (statement.op) {
    case "declare":
      if (!hasMatrices(matrices, [type])) return `the target has no matrix ${describe(type)}`;
      return threads % maxSize === 0 ? undefined : `matrices need a multiple of ${maxSize} threads, not ${threads}`;
    case "multiply": {
      const types = [type, typeOf(statement.left), typeOf(statement.right)];
      const fits = types.map(({ role }) => role).join() === "result,left,right" && hasMatrices(matrices, types);
      return fits ? undefined : `the target has no product of the matrices ${types.map(describe).join(", ")}`;
    }
    case "load":
    case "store": {
      const { index, stride, columnMajor } = statement;
      const least = columnMajor ? type.rows : type.columns;
      if (index.dtype !== dtypes.int32) return `the matrix ${name} has an index of ${index.dtype}`;
      if (Number.isInteger(stride) && stride >= least) return undefined;
      return `the matrix ${name} needs a stride of at least ${least}, not ${stride}`;
    }
    default: {
      const { dtype } = statement.value;
      return dtype === type.dtype ? undefined : `the matrix ${name} holds ${type.dtype}, but is given ${dtype}`;
    }
  }
}
