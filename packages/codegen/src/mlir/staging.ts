// A program may load and store a matrix anywhere, but NVIDIA's instructions need every row aligned, and a factor must
// be multiplied in the layout in which it was loaded. Any other access goes through workgroup memory.
import { type DType, dtypes } from "@weft/dtype";
import { buffer, load, UOp } from "@weft/uop";
import type { Expression, MatrixStatement, MatrixType, Program, Statement } from "../program.js";
import { ALIGNMENT, launchSized } from "./memory.js";

type Access = Extract<MatrixStatement, { readonly op: "load" | "store" }>;

/** Every statement of a block, with those inside others, in order. */
export const flattened = (block: readonly Statement[]): Statement[] =>
  block.flatMap((statement) => ("body" in statement ? [statement, ...flattened(statement.body)] : statement));

/** The greatest power of two, up to the alignment, that an integer is sure to be a multiple of. */
function factorOf(root: Expression, names: ReadonlyMap<string, number>): number {
  const factors = new Map<UOp, number>();
  for (const node of root.toposort()) {
    const [a = 1, b = 1] = node.src.map((source) => factors.get(source));
    let factor = 1;
    if (node.is("VARIABLE")) factor = names.get(node.arg.name) ?? 1;
    else if (node.dtype !== dtypes.int32) factor = 1;
    else if (node.is("CONST")) factor = Math.abs(Number(node.arg) & -Number(node.arg)) || ALIGNMENT;
    else if (node.op === "MUL") factor = a * b;
    else if (node.op === "ADD" || node.op === "SUB") factor = Math.min(a, b);
    else if (node.op === "SHL") factor = a * 2 ** (Number(node.src[1].value ?? 0) & 31);
    factors.set(node, Math.min(factor, ALIGNMENT));
  }
  return factors.get(root) ?? 1;
}

/** A program whose matrix accesses can all be rendered as they are, and the factors that it always loads by columns. */
export function stageMatrices(program: Program, lanes: number): { program: Program; transposed: ReadonlySet<string> } {
  const types = new Map<string, MatrixType>();
  const factors = new Map<string, number>();
  const accesses: [Access, MatrixType][] = [];
  const statements = flattened(program.body);
  if (!statements.some(({ kind }) => kind === "matrix")) return { program, transposed: new Set() };
  for (const statement of statements) {
    if (statement.kind === "let" && !statement.mutable) factors.set(statement.name, factorOf(statement.value, factors));
    if (statement.kind !== "matrix") continue;
    if (statement.op === "declare") types.set(statement.name, statement.type);
    const type = types.get(statement.name);
    if ("buffer" in statement && type) accesses.push([statement, type]);
  }

  // MLIR aligns the dynamic shared memory only to 16 bytes.
  const dynamic = new Set(launchSized(program).map(({ name }) => name));
  const isAligned = ({ buffer, index, stride }: Access, { bits }: DType): boolean =>
    !dynamic.has(buffer) &&
    [factorOf(index, factors), stride].every((elements) => (elements * bits) % (8 * ALIGNMENT) === 0);
  const isFactor = ({ role }: MatrixType): boolean => role !== "result";
  const transposed = new Set(accesses.flatMap(([{ name }, type]) => (isFactor(type) ? name : [])));
  for (const [access, { dtype }] of accesses) {
    if (!access.columnMajor || !isAligned(access, dtype)) transposed.delete(access.name);
  }
  const staged = new Map<Statement, MatrixType>(
    accesses.filter(
      ([access, type]) =>
        !isAligned(access, type.dtype) || (isFactor(type) && access.columnMajor !== transposed.has(access.name)),
    ),
  );

  const locals = new Map(program.locals.map((local) => [local.name, local]));
  function stage(access: Access, { dtype, rows, columns }: MatrixType): Statement[] {
    const { index, stride, columnMajor, mask } = access;
    // No name of the program's has a dollar sign.
    const [name, size] = [`staged$${rows * columns}x${dtype}`, rows * columns];
    locals.set(name, { name, dtype, length: (size * (program.threads ?? 1)) / lanes });
    const [subgroup, lane] = (["subgroup", "lane"] as const).map((kind) => UOp.of("ID", dtypes.int32, [], kind));
    const turns = Math.ceil(size / lanes);
    const element = UOp.variable("part$", 0, turns - 1, dtypes.int32)
      .mul(lanes)
      .add(lane);
    const [row, column] = [element.idiv(columns), element.mod(columns)];
    const far = {
      buffer: access.buffer,
      index: index.add(columnMajor ? column.mul(stride).add(row) : row.mul(stride).add(column)),
    };
    const near = { buffer: name, index: subgroup.mul(size).add(element) };
    const [from, to] = access.op === "load" ? [far, near] : [near, far];
    const move: Statement = { kind: "store", ...to, value: load(buffer(from.buffer, dtype), from.index) };
    const guarded: Statement = { kind: "if", condition: mask?.and(element.lt(size)) ?? element.lt(size), body: [move] };
    const copy: Statement = { kind: "for", name: "part$", extent: UOp.const(dtypes.int32, turns), body: [guarded] };
    const direct: Statement = {
      ...access,
      buffer: name,
      index: subgroup.mul(size),
      stride: columns,
      columnMajor: false,
    };
    const barrier: Statement = { kind: "barrier" };
    return access.op === "load" ? [copy, barrier, direct, barrier] : [direct, barrier, copy, barrier];
  }
  const rewrite = (block: readonly Statement[]): Statement[] =>
    block.flatMap((statement) => {
      const type = staged.get(statement);
      if (type && statement.kind === "matrix" && "buffer" in statement) return stage(statement, type);
      return "body" in statement ? { ...statement, body: rewrite(statement.body) } : statement;
    });
  const body = rewrite(program.body);
  return { program: { ...program, body, locals: [...locals.values()] }, transposed };
}
