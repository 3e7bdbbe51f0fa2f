// Loops that end when the data say. A program has no `break`: a loop's flag is cleared, and the rest of the iteration is
// skipped by conditions. So control flow stays structured, as MLIR and the splitting at barriers need it.
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import type { Target } from "../backend.js";
import { allStatements } from "../collectives/statements.js";
import { int, Writer } from "../collectives/writer.js";
import { variable } from "../decompose/writer.js";
import type { Expression, Program, Statement } from "../program.js";
import { mentions } from "./statements.js";

/** The flag of a loop, which holds until the loop is to end. */
export type Flag = UOp<"VARIABLE">;

/** The statement that ends a loop. */
export const breakOf = ({ arg }: Flag): Statement => ({
  kind: "assign",
  name: arg.name,
  value: UOp.const(dtypes.bool, false),
});

/** Whether the statement is a `break` out of the flag's loop, or holds one. */
export const breaks = (statement: Statement, flag: Flag): boolean =>
  "body" in statement
    ? statement.body.some((inner) => breaks(inner, flag))
    : statement.kind === "assign" && statement.name === flag.arg.name && statement.value.op === "CONST";

/** An iteration in which nothing runs after a `break`. `fresh` gives unused names. */
export function skippingAfterBreaks(block: readonly Statement[], flag: Flag, fresh: () => string): Statement[] {
  const pieces: Statement[][] = [[]];
  for (const statement of block) {
    const isExit = breaks(statement, flag);
    const isOuter = isExit && "body" in statement;
    pieces.at(-1)?.push(isOuter ? { ...statement, body: skippingAfterBreaks(statement.body, flag, fresh) } : statement);
    if (isExit) pieces.push([]);
  }
  // The condition is a copy of the flag, since splitting at barriers reads it again after each one.
  const guarded = (body: Statement[], name = fresh()): Statement[] => [
    { kind: "let", name, value: flag, mutable: false },
    { kind: "if", condition: variable(name, dtypes.bool), body },
  ];
  // Compilers limit nesting, so a piece encloses the later ones only if they need what it declares.
  const needed = new Set<string>();
  const isNeeded = (each: Statement): boolean =>
    each.kind === "matrix" || (each.kind === "let" && needed.has(each.name));
  let rest: Statement[] = [];
  for (const piece of pieces.slice(1).reverse()) {
    if (piece.length === 0) continue;
    rest = piece.some(isNeeded) ? guarded([...piece, ...rest]) : [...guarded(piece), ...rest];
    for (const name of mentions(piece)) needed.add(name);
  }
  return [...pieces[0], ...rest];
}

// The last round has 2^60 iterations, which no device lives to see.
const ROUNDS = 16;

/**
 * The program for a target without `while`. Each becomes rounds of `n` times `n` iterations, where `n` grows fourfold
 * from round to round, so that after the last real iteration only about its square root of empty ones follow.
 */
export function withCountedLoops(program: Program, target: Target): Program {
  if (!allStatements(program.body).some(({ kind }) => kind === "while")) return program;
  const writer = new Writer(program, target);
  const repeat = (flag: Expression, iteration: () => void): void =>
    writer.for(int(ROUNDS), (round) => {
      const count = flag.where(int(1).shl(round.mul(2)), 0);
      writer.for(count, () => writer.for(count, () => writer.if(flag, iteration)));
    });
  const write = (block: readonly Statement[]): void => {
    for (const statement of block) {
      if (statement.kind === "while") repeat(statement.condition, () => write(statement.body));
      else if ("body" in statement) writer.emit({ ...statement, body: writer.collect(() => write(statement.body)) });
      else writer.emit(statement);
    }
  };
  return { ...program, body: writer.collect(() => write(program.body)) };
}
