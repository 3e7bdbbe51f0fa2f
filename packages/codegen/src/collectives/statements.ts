// What the verifier, the interpreter and the lowering all ask of statements that use a workgroup.
import type { DType } from "@weft/dtype";
import type { AluOp, Op } from "@weft/uop";
import type { PlainReducer } from "@weft/uop/internal";
import type { MatrixConfiguration, Target } from "../backend.js";
import type { Expression, MatrixStatement, MatrixType, Statement } from "../program.js";

/** The arithmetic of each matrix statement that combines the elements with a scalar. */
export const elementwiseOps = { add: "ADD", subtract: "SUB", scale: "MUL" } as const;

/** The operation that combines two values of a type for a reducer. */
export function reducerOp(reducer: PlainReducer, { kind }: DType): AluOp {
  if (kind === "bool") return reducer === "sum" || reducer === "max" ? "OR" : "AND";
  return ({ sum: "ADD", prod: "MUL", max: "MAX", min: "MIN" } as const)[reducer];
}

/** Whether the operation takes its values from other threads. */
export const isCollectiveOp = (op: Op): boolean =>
  op === "SHUFFLE" || op === "SUBGROUP_REDUCE" || op === "WORKGROUP_REDUCE";

/** Whether all threads must reach the statement together, for its own sake and not for its body's. */
export const isCollective = (statement: Statement): boolean =>
  statement.kind === "let"
    ? isCollectiveOp(statement.value.op)
    : statement.kind === "barrier" || statement.kind === "matrix";

/** The one expression of a matrix statement, if it has any. */
export const operandOf = (statement: MatrixStatement): Expression | undefined =>
  "value" in statement ? statement.value : "index" in statement ? statement.index : undefined;

/** A statement that has a body. */
export type Compound = Extract<Statement, { readonly body: unknown }>;

/** What decides whether, or how often, the body runs. */
export const controlOf = (statement: Compound): Expression =>
  statement.kind === "for" ? statement.extent : statement.condition;

/** Whether the statement is a barrier or holds one. */
export const hasBarrier = (statement: Statement): boolean =>
  "body" in statement ? statement.body.some(hasBarrier) : statement.kind === "barrier";

/** Every statement of a block, with those inside others, in order. */
export const allStatements = (block: readonly Statement[]): Statement[] =>
  block.flatMap((statement) => ("body" in statement ? [statement, ...allStatements(statement.body)] : statement));

/** The target's first product of matrices of one type that sums in another. */
export const matrixConfiguration = (target: Target, input: DType, result: DType): MatrixConfiguration | undefined =>
  target.workgroups?.subgroups?.matrices?.find((each) => each.input === input && each.result === result);

/** The types of the result, the left matrix and the right matrix of a product. */
export const matrixTypesOf = ({ input, result, rows, columns, depth }: MatrixConfiguration): MatrixType[] => [
  { role: "result", dtype: result, rows, columns },
  { role: "left", dtype: input, rows, columns: depth },
  { role: "right", dtype: input, rows: depth, columns },
];

/** Whether one of the configurations has all these types. */
export const hasMatrices = (configurations: readonly MatrixConfiguration[], types: readonly MatrixType[]): boolean =>
  configurations
    .map(matrixTypesOf)
    .some((own) =>
      types.every((a) =>
        own.some((b) => a.role === b.role && a.dtype === b.dtype && a.rows === b.rows && a.columns === b.columns),
      ),
    );
