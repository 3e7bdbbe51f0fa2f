// The ways to cut a program down. None changes where a store goes, which could make grid points race for an element.
import type { Expression, Program, Statement, Target } from "@weft/codegen";
import { convert } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { declare } from "../build/statements.js";

/** Every statement of a block, those within others too. */
export const flatten = (block: readonly Statement[]): Statement[] =>
  block.flatMap((statement) => ("body" in statement ? [statement, ...flatten(statement.body)] : [statement]));

/** The expressions that say where and whether a statement acts. */
function controlsOf(statement: Statement): Expression[] {
  if (statement.kind === "store") return [statement.index, statement.mask ?? []].flat();
  return statement.kind === "for" ? [statement.extent] : statement.kind === "if" ? [statement.condition] : [];
}

const defines = (statement: Statement) => statement.kind === "let" || statement.kind === "assign";

/** The names of the values and the memory on which some expressions depend. */
function namesBehind(roots: readonly Expression[], statements: readonly Statement[]): Set<string> {
  const definitions = new Map<string, Expression[]>();
  for (const { name, value } of statements.filter(defines)) {
    definitions.set(name, [...(definitions.get(name) ?? []), value]);
  }
  const names = new Set<string>();
  const pending = [...roots];
  for (const root of pending) {
    for (const node of root.toposort()) {
      if (!(node.is("VARIABLE") || node.is("BUFFER")) || names.has(node.arg.name)) continue;
      names.add(node.arg.name);
      pending.push(...(definitions.get(node.arg.name) ?? []));
    }
  }
  return names;
}

/** The program without the names, blocks and memory that no output needs. */
function pruned(program: Program): Program {
  const statements = flatten(program.body);
  const stores = statements.filter((statement) => statement.kind === "store");
  const used = namesBehind([...statements.flatMap(controlsOf), ...stores.map(({ value }) => value)], statements);
  const unread = new Set(program.locals.map(({ name }) => name).filter((name) => !used.has(name)));
  const isDead = (statement: Statement): boolean =>
    defines(statement) ? !used.has(statement.name) : statement.kind === "store" && unread.has(statement.buffer);
  const keep = (block: readonly Statement[]): Statement[] =>
    block.flatMap((statement): Statement[] => {
      if (!("body" in statement)) return isDead(statement) ? [] : [statement];
      const body = keep(statement.body);
      return body.length > 0 ? [{ ...statement, body }] : [];
    });
  const body = keep(program.body);
  if (flatten(body).length < statements.length) return pruned({ ...program, body });
  const buffers = program.buffers.filter(({ name }) => used.has(name) || stores.some(({ buffer }) => buffer === name));
  return { ...program, buffers };
}

function* smallerExpressions(node: Expression): Generator<Expression> {
  const { dtype, src } = node;
  if (node.op === "CONST") return;
  yield UOp.of("CONST", dtype, [], convert(dtype.element, 1));
  if (node.op === "LOAD") return;
  yield* src.filter((source) => source.dtype === dtype);
  for (const [i, source] of src.entries()) {
    for (const smaller of smallerExpressions(source)) yield node.withSources(src.with(i, smaller));
  }
}

/** Whether a statement may be dropped or have its value changed. */
type IsFree = (statement: Statement) => boolean;

function* withFewerStatements(block: readonly Statement[], canDrop: IsFree): Generator<readonly Statement[]> {
  const droppable = block.filter(canDrop);
  for (let size = droppable.length; size > 0; size = size > 1 ? Math.ceil(size / 2) : 0) {
    for (let start = 0; start < droppable.length; start += size) {
      const dropped = new Set(droppable.slice(start, start + size));
      yield block.filter((statement) => !dropped.has(statement));
    }
  }
  for (const [i, statement] of block.entries()) {
    if (!("body" in statement)) continue;
    for (const body of withFewerStatements(statement.body, canDrop)) yield block.with(i, { ...statement, body });
  }
}

/** The last statement comes first, since a smaller value there may leave many others unused. */
function* withSmallerValues(block: readonly Statement[], canChange: IsFree): Generator<readonly Statement[]> {
  for (const [i, statement] of [...block.entries()].reverse()) {
    if (statement.kind === "for" && Number(statement.extent.value) > 0) {
      const { name, extent, body } = statement;
      yield block.toSpliced(i, 1, declare(name, UOp.const(extent.dtype, 0)), ...body);
      if (Number(extent.value) > 2) yield block.with(i, { ...statement, extent: UOp.const(extent.dtype, 2) });
    }
    if ("body" in statement) {
      for (const body of withSmallerValues(statement.body, canChange)) yield block.with(i, { ...statement, body });
    } else if ("value" in statement && canChange(statement)) {
      for (const value of smallerExpressions(statement.value)) yield block.with(i, { ...statement, value });
    }
  }
}

/** What these give depends on how a device orders and groups its threads, unless the whole program is there. */
const isCollective = (statement: Statement): boolean =>
  statement.kind === "matrix" || (statement.kind === "let" && /ATOMIC|SHUFFLE|REDUCE/.test(statement.value.op));

/** Makers of programs that are each smaller in one way. Some are unsound, which the reference device will say. */
export function* smallerPrograms(program: Program, target: Target): Generator<() => Program> {
  const statements = flatten(program.body);
  // With texels, a select is all that hides a load outside a buffer, which may give anything.
  if (target.texels || statements.some(isCollective)) return;
  const controlling = namesBehind(statements.flatMap(controlsOf), statements);
  const canChange: IsFree = (statement) =>
    !controlling.has(defines(statement) ? statement.name : statement.kind === "store" ? statement.buffer : "");
  const canDrop: IsFree = (statement) => {
    if ("body" in statement) return statement.body.every((inner) => inner.kind === "let" || canDrop(inner));
    const isOptional = statement.kind === "assign" || (statement.kind === "store" && target.writes === "anywhere");
    return isOptional && canChange(statement);
  };
  for (const body of withFewerStatements(program.body, canDrop)) yield () => pruned({ ...program, body });
  for (const body of withSmallerValues(program.body, canChange)) yield () => pruned({ ...program, body });
}
