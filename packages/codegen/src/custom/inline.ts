// The tracer names every value. This drops the names that nothing uses, and puts those used once back into their
// expressions, where renderers find the patterns that have instructions of their own.
import { mapGraph } from "@weft/uop/internal";
import { allStatements, isCollectiveOp } from "../collectives/statements.js";
import type { Expression, Program, Statement } from "../program.js";
import { mapExpressions, mapLeaves, mentions, namesIn } from "./statements.js";

// Longer expressions are hard to read, and some compilers limit their nesting.
const MAX_INLINE_DEPTH = 6;

const isMovable = (statement: Statement): statement is Statement & { kind: "let" } =>
  statement.kind === "let" &&
  !statement.mutable &&
  statement.value.op !== "ATOMIC" &&
  !isCollectiveOp(statement.value.op);

const depthOf = (root: Expression): number =>
  mapGraph<number>(root, (_, depths) => Math.max(0, ...depths.map((depth) => depth + 1)));

/** The statements that are needed, and how often each name is then used. It goes backward, so chains die at once. */
function withoutDead(block: readonly Statement[], uses: Map<string, number>): Statement[] {
  const kept = block.toReversed().flatMap((statement): Statement[] => {
    if (isMovable(statement) && !uses.has(statement.name)) return [];
    const own = "body" in statement ? { ...statement, body: [] } : statement;
    for (const name of mentions([own])) uses.set(name, (uses.get(name) ?? 0) + 1);
    return ["body" in statement ? { ...statement, body: withoutDead(statement.body, uses) } : statement];
  });
  return kept.reverse();
}

/** The program with fewer names. */
export function inlined(program: Program): Program {
  const uses = new Map<string, number>();
  const body = withoutDead(program.body, uses);
  const changing = new Set([
    ...[...program.buffers.filter(({ written }) => written), ...program.locals].map(({ name }) => name),
    ...allStatements(body).flatMap((statement) => (statement.kind === "assign" ? statement.name : [])),
  ]);

  function block(statements: readonly Statement[]): Statement[] {
    const waiting = new Map<string, Statement & { kind: "let" }>();
    /** The waiting values that read each variable or memory, and so cannot be moved past a write to it. */
    const readers = new Map<string, string[]>();
    const moved = new Set<Statement>();
    const take = (leaf: Expression): Expression | undefined => {
      const found = leaf.is("VARIABLE") ? waiting.get(leaf.arg.name) : undefined;
      if (found) moved.add(found);
      return found?.value;
    };
    const written = statements.map((given) => {
      // An extent must stay a name.
      const own = given.kind === "for" ? given : mapExpressions(given, (root) => mapLeaves(root, take));
      const statement = "body" in own ? { ...own, body: block(own.body) } : own;
      if (isMovable(statement)) {
        const { name, value } = statement;
        if (uses.get(name) !== 1 || depthOf(value) >= MAX_INLINE_DEPTH) return statement;
        waiting.set(name, statement);
        for (const read of namesIn(value))
          if (changing.has(read)) readers.set(read, [...(readers.get(read) ?? []), name]);
      } else {
        const { kind } = statement;
        for (const changed of kind === "assign"
          ? [statement.name]
          : kind === "store"
            ? [statement.buffer]
            : readers.keys()) {
          for (const name of readers.get(changed) ?? []) waiting.delete(name);
          readers.delete(changed);
        }
      }
      return statement;
    });
    return written.filter((statement) => !moved.has(statement));
  }

  return { ...program, body: block(body) };
}
