// Walks over the expressions of statements, for the passes that finish a custom kernel.
import type { UOp } from "@weft/uop";
import { mapGraph } from "@weft/uop/internal";
import { allStatements } from "../collectives/statements.js";
import type { Expression, Statement } from "../program.js";

/** The statement with each of its own expressions changed, and its body as it was. */
export const mapExpressions = (statement: Statement, change: (expression: Expression) => Expression): Statement => ({
  ...statement,
  ...("index" in statement && { index: change(statement.index) }),
  ...("value" in statement && { value: change(statement.value) }),
  ...("values" in statement && { values: statement.values.map(change) }),
  ...("mask" in statement && statement.mask && { mask: change(statement.mask) }),
  ...("condition" in statement && { condition: change(statement.condition) }),
  ...("extent" in statement && { extent: change(statement.extent) }),
});

/** The expression with each leaf replaced by what `replace` gives for it, if anything. */
export const mapLeaves = (root: Expression, replace: (leaf: UOp) => UOp | undefined): Expression =>
  mapGraph<Expression>(root, (node, src) => (src.length === 0 ? (replace(node) ?? node) : node.withSources(src)));

/** The names of values and of memory that an expression reads, once for each use. A splat is one use. */
export function namesIn(root: Expression): string[] {
  const nameOf = (node: UOp): string[] => (node.is("VARIABLE") || node.is("BUFFER") ? [node.arg.name] : []);
  const isSplat = ({ op, src }: UOp): boolean => op === "VECTOR" && src.every((lane) => lane === src[0]);
  const used = root.toposort().flatMap((node) => (isSplat(node) ? [node.src[0]] : node.src));
  return [root, ...used].flatMap(nameOf);
}

/** The names that some statements and their bodies read or write, once for each use. */
export function mentions(statements: readonly Statement[]): string[] {
  return allStatements(statements).flatMap((statement) => {
    const names = "buffer" in statement ? [statement.buffer] : statement.kind === "assign" ? [statement.name] : [];
    mapExpressions(statement, (expression) => {
      names.push(...namesIn(expression));
      return expression;
    });
    return names;
  });
}
