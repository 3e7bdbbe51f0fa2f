// WGSL allows a barrier only where it can see that all threads arrive, and it takes whatever was read from writable
// memory or from another thread to differ between them. This finds where such a value decides whether a barrier is reached.
import type { Expression, Program, Statement } from "../program.js";

/** A statement that has a body. */
export type Compound = Extract<Statement, { readonly body: unknown }>;

/** What decides whether, or how often, the body runs. */
export const controlOf = (statement: Compound): Expression =>
  statement.kind === "for" ? statement.extent : statement.condition;

const hasBarrier = (statement: Statement): boolean =>
  "body" in statement ? statement.body.some(hasBarrier) : statement.kind === "barrier";

const isCollective = ({ op }: Expression): boolean => op === "SHUFFLE" || op === "SUBGROUP_REDUCE";

/** The loops and conditions that hold a barrier, and depend on writable memory or on a collective. */
export function opaqueControls({ buffers, locals, body }: Program): Set<Statement> {
  const opaque = new Set([...buffers.filter(({ written }) => written), ...locals].map(({ name }) => name));
  const isOpaque = (root: Expression): boolean =>
    root
      .toposort()
      .some((node) => (node.is("VARIABLE") || node.is("BUFFER") ? opaque.has(node.arg.name) : isCollective(node)));
  const found = new Set<Statement>();
  const visit = (block: readonly Statement[], isUnderOpaque: boolean): void => {
    for (const statement of block) {
      if (statement.kind === "let" || statement.kind === "assign") {
        if (isUnderOpaque || isOpaque(statement.value)) opaque.add(statement.name);
      } else if ("body" in statement) {
        const decides = isOpaque(controlOf(statement));
        if (decides && hasBarrier(statement)) found.add(statement);
        visit(statement.body, isUnderOpaque || (decides && !found.has(statement)));
      }
    }
  };
  // An assignment late in a loop reaches the start of the next iteration, so this goes on until nothing is new.
  for (let known = -1; known < opaque.size; visit(body, false)) known = opaque.size;
  return found;
}
