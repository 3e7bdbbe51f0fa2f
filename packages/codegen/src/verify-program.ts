// Checks that a program is well formed and stays within a target, so that a renderer may take both for granted.
import { type DType, dtypes, pointerTo, vectorOf } from "@weft/dtype";
import type { AluOp } from "@weft/uop";
import { arityOf, isAlu, isComparison, isDefinedOn, postorder, signatureOf } from "@weft/uop/internal";
import type { Target } from "./backend.js";
import { isCollectiveOp, operandOf } from "./collectives/statements.js";
import { collectiveProblem, matrixProblem, workgroupProblem } from "./collectives/verify.js";
import { canStore } from "./decompose/index.js";
import { CompileError } from "./errors.js";
import { hasIntrinsic } from "./intrinsics.js";
import { printExpression } from "./print-program.js";
import { typesOfFormat } from "./printf.js";
import type { Expression, MatrixStatement, MatrixType, Program, Statement } from "./program.js";

interface Binding {
  readonly dtype: DType;
  /** Whether it may be assigned or, for memory, stored to. */
  readonly mutable: boolean;
  readonly atomic?: boolean;
  readonly matrix?: MatrixType;
}

const isAddress = (dtype: DType): boolean => dtype === dtypes.int32 || dtype === dtypes.int64;

const isMask = (mask: DType, lanes: number): boolean => mask === dtypes.bool || mask === vectorOf(dtypes.bool, lanes);

function hasRightTypes(op: AluOp, { dtype, src }: Expression): boolean {
  if (src.length !== arityOf(op)) return false;
  const [first, second, third] = src.map((source) => source.dtype);
  if (op === "WHERE") return isMask(first, dtype.lanes) && second === dtype && third === dtype;
  if (op === "CAST" || op === "BITCAST") {
    return first.kind !== "pointer" && first.lanes === dtype.lanes && (op === "CAST" || first.bits === dtype.bits);
  }
  const result = isComparison(op) ? vectorOf(dtypes.bool, first.lanes) : first;
  return dtype === result && src.every((source) => source.dtype === first) && isDefinedOn(op, first);
}

class Verifier {
  private readonly declared = new Set<string>();
  private readonly scope = new Map<string, Binding>();

  constructor(
    private readonly program: Program,
    private readonly target: Target,
    private readonly isForRenderer: boolean,
  ) {}

  verify(): void {
    const { name, buffers, scalars, locals, grid, body } = this.program;
    const { maxBuffers, maxLocalBytes, writes, texels } = this.target;
    this.checkIdentifier(name);
    if (buffers.length > maxBuffers) this.fail(`it has ${buffers.length} buffers, past the limit of ${maxBuffers}`);
    if (locals.length > 0 && maxLocalBytes === 0) this.fail("it has locals, and the target has no local memory");
    const outputs = buffers.filter(({ written }) => written).length;
    const most = texels?.maxOutputs ?? 1;
    if (writes === "own-element" && (outputs < 1 || outputs > most)) {
      this.fail(`it has ${outputs} outputs, and the target needs ${most > 1 ? `from 1 to ${most}` : "one"}`);
    }
    if (texels && grid.length !== 1) this.fail(`its grid has ${grid.length} axes, and a target with texels needs one`);
    for (const { name, dtype } of [...buffers, ...scalars, ...locals, ...grid]) {
      if (!this.target.dtypes.includes(dtype)) this.fail(`${name} is ${dtype}, which is no scalar type of the target`);
      if (!canStore(this.target, dtype)) this.fail(`${name} is ${dtype}, which the target has only as a value`);
    }
    this.report(workgroupProblem(this.program, this.target));
    for (const { name, dtype, written, atomic } of buffers) this.declare(name, pointerTo(dtype), written, { atomic });
    for (const { name, dtype, atomic } of locals) this.declare(name, pointerTo(dtype), true, { atomic });
    for (const { name, dtype } of [...scalars, ...grid]) this.declare(name, dtype, false);
    for (const { name, dtype, extent = 1 } of grid) {
      if (!isAddress(dtype)) this.fail(`the grid axis ${name} is ${dtype}, not int32 or int64`);
      if (!Number.isInteger(extent) || extent < 0) this.fail(`the grid axis ${name} has an extent of ${extent}`);
    }
    this.block(body);
  }

  private fail(problem: string): never {
    throw new CompileError(`verifyProgram: ${this.program.name}: ${problem}`);
  }

  private report(problem: string | undefined): void {
    if (problem) this.fail(problem);
  }

  private checkIdentifier(name: string): void {
    if (!/^[A-Za-z_]\w*$/.test(name)) this.fail(`"${name}" is not a plain identifier`);
  }

  private declare(name: string, dtype: DType, mutable: boolean, rest?: Partial<Binding>): void {
    this.checkIdentifier(name);
    if (this.declared.has(name)) this.fail(`${name} is declared twice`);
    this.declared.add(name);
    this.scope.set(name, { dtype, mutable, ...rest });
  }

  private lookUp(name: string): Binding {
    return this.scope.get(name) ?? this.fail(`${name} is not in scope`);
  }

  private memory(name: string, isAtomic: boolean): Binding {
    const binding = this.lookUp(name);
    if (isAtomic && !binding.atomic) this.fail(`${name} is accessed by an ATOMIC, but is not marked as atomic`);
    if (!isAtomic && binding.atomic) this.fail(`${name} is atomic, so only an ATOMIC may access it`);
    return binding;
  }

  private block(statements: readonly Statement[]): void {
    for (const statement of statements) this.statement(statement);
    for (const statement of statements) {
      const declares = statement.kind === "let" || (statement.kind === "matrix" && statement.op === "declare");
      if (declares) this.scope.delete(statement.name);
    }
  }

  private statement(statement: Statement): void {
    switch (statement.kind) {
      case "let":
        this.declare(statement.name, this.typeOf(statement.value, true), statement.mutable);
        break;
      case "assign": {
        const [{ dtype, mutable }, given] = [this.lookUp(statement.name), this.typeOf(statement.value)];
        if (!mutable) this.fail(`${statement.name} is assigned, but is not mutable`);
        if (given !== dtype) this.fail(`${statement.name} is ${dtype}, but is assigned ${given}`);
        break;
      }
      case "store": {
        const { buffer, index, value, mask } = statement;
        const [{ dtype, mutable }, given] = [this.memory(buffer, false), this.typeOf(value)];
        if (dtype !== pointerTo(given.element)) this.fail(`${buffer} is ${dtype}, but ${given} is stored to it`);
        if (!mutable) this.fail(`${buffer} is stored to, but is not marked as written`);
        if (!isAddress(this.typeOf(index))) this.fail(`a store to ${buffer} has an index of ${index.dtype}`);
        if (mask && (given.lanes === 1 || !isMask(this.typeOf(mask), given.lanes))) {
          this.fail(`a store of ${given} to ${buffer} cannot have a mask of ${mask.dtype}`);
        }
        break;
      }
      case "for": {
        const { name, extent, body } = statement;
        if (!isAddress(this.typeOf(extent)) || (extent.op !== "CONST" && extent.op !== "VARIABLE")) {
          this.fail(`the extent of ${name} must be a constant or a name, of int32 or int64`);
        }
        this.declare(name, extent.dtype, false);
        this.block(body);
        this.scope.delete(name);
        break;
      }
      case "if":
        if (this.typeOf(statement.condition) !== dtypes.bool) this.fail(`a condition is ${statement.condition.dtype}`);
        this.block(statement.body);
        break;
      case "while": {
        const { condition, body } = statement;
        if (!this.target.whileLoops) this.fail("it has a while loop, and the target has none");
        const isFlag = this.typeOf(condition) === dtypes.bool && condition.is("VARIABLE");
        if (!isFlag || !this.lookUp(condition.arg.name).mutable) {
          this.fail("the condition of a while loop must be the name of a mutable bool");
        }
        this.block(body);
        break;
      }
      case "barrier":
        if (!this.target.workgroups) this.fail("it has a barrier, and the target has no workgroups");
        break;
      case "print": {
        if (!this.target.prints) this.fail("it prints, and the target does not");
        const given = statement.values.map((value) => this.typeOf(value)).join(", ");
        if (typesOfFormat(statement.format)?.join(", ") !== given) {
          this.fail(`the format ${JSON.stringify(statement.format)} cannot print (${given})`);
        }
        break;
      }
      case "matrix":
        this.matrix(statement);
    }
  }

  private matrix(statement: MatrixStatement): void {
    if (statement.op === "declare") this.declare(statement.name, dtypes.void, false, { matrix: statement.type });
    const typeOf = (name: string): MatrixType => this.lookUp(name).matrix ?? this.fail(`${name} is not a matrix`);
    const operand = operandOf(statement);
    if (operand) this.typeOf(operand);
    this.report(matrixProblem(statement, typeOf, this.program, this.target));
    if (!("buffer" in statement)) return;
    const { name, buffer, op, mask } = statement;
    if (mask && (op === "load" || this.typeOf(mask) !== dtypes.bool)) {
      this.fail(`a ${op} of the matrix ${name} cannot have a mask of ${mask.dtype}`);
    }
    const [{ dtype, mutable }, element] = [this.memory(buffer, false), typeOf(name).dtype];
    if (dtype !== pointerTo(element)) this.fail(`${buffer} is ${dtype}, but the matrix ${name} holds ${element}`);
    if (op === "store" && !mutable) this.fail(`${buffer} is stored to, but is not marked as written`);
  }

  private typeOf(root: Expression, isLet = false): DType {
    if (root.op === "BUFFER") this.fail(`${printExpression(root)} is memory, but is used as a value`);
    for (const node of postorder([root], ({ src }) => src)) {
      const { dtype, src } = node;
      const { vectors } = this.target;
      const isRead = node.op === "VARIABLE" || (node.op === "LOAD" && src.length === 2);
      const inLanes = dtype.lanes === vectors?.lanes ? [...vectors.dtypes, ...((isRead && vectors.widens) || [])] : [];
      const known = dtype.lanes === 1 ? this.target.dtypes : inLanes;
      if (node.op !== "BUFFER" && !known.includes(dtype.element)) this.fail(`the target has no type ${dtype}`);
      const isOrdered = node.op === "ATOMIC" || isCollectiveOp(node.op);
      if (isOrdered && !(isLet && node === root)) this.fail(`${node.op} must be the whole value of a let`);
      if (isOrdered || node.op === "ID")
        this.report(collectiveProblem(node, this.target, this.program.threads ?? 1, this.isForRenderer));
      if (src[0]?.is("BUFFER")) this.memory(src[0].arg.name, node.op === "ATOMIC");
      if (!this.isWellTyped(node)) {
        const operands = node.src.map((source) => source.dtype).join(", ");
        this.fail(`${node.op} cannot make ${dtype} of (${operands})`);
      }
    }
    return root.dtype;
  }

  private isWellTyped(expression: Expression): boolean {
    const node = expression.cases;
    const { dtype, src } = node;
    switch (node.op) {
      case "CONST":
        return true;
      case "VARIABLE":
      case "BUFFER": {
        const { name } = node.arg;
        const declared = this.lookUp(name).dtype;
        if (declared !== dtype) this.fail(`${name} is ${declared}, but is used as ${dtype}`);
        return true;
      }
      case "LOAD":
        return (
          (src.length === 2 || (src.length === 3 && isMask(src[2].dtype, dtype.lanes))) &&
          src[0].dtype === pointerTo(dtype.element) &&
          isAddress(src[1].dtype)
        );
      case "ID":
        return dtype === dtypes.int32 && src.length === 0;
      case "ATOMIC":
        return (
          src.length === (node.arg === "load" ? 2 : node.arg === "compare-exchange" ? 4 : 3) &&
          src[0].dtype === pointerTo(dtype.element) &&
          dtype.lanes === 1 &&
          isAddress(src[1].dtype) &&
          src.slice(2).every((operand) => operand.dtype === dtype)
        );
      case "SHUFFLE":
        return src.length === 2 && dtype.lanes === 1 && src[0].dtype === dtype && src[1].dtype === dtypes.int32;
      case "SUBGROUP_REDUCE":
      case "WORKGROUP_REDUCE":
        return src.length === 1 && dtype.lanes === 1 && src[0].dtype === dtype;
      case "INTRINSIC":
        if (!hasIntrinsic(this.target, node.arg)) this.fail(`the target's intrinsics do not include ${node.arg.name}`);
        return String([...src, node].map((each) => each.dtype)) === String(signatureOf(node.arg, dtype.lanes));
      case "VECTOR":
        return dtype.lanes > 1 && src.length === dtype.lanes && src.every((lane) => lane.dtype === dtype.element);
      case "LANE": {
        const vector = src.length === 1 ? src[0].dtype : dtype;
        return vector.lanes > 1 && vector.element === dtype && node.arg >= 0 && node.arg < vector.lanes;
      }
    }
    const { op } = node;
    if (!isAlu(op)) this.fail(`a program cannot hold a ${op}`);
    const ops = dtype.lanes > 1 ? this.target.vectors?.ops : this.target.ops;
    const widens = op === "CAST" && dtype.lanes > 1 && this.target.vectors?.widens?.includes(src[0]?.dtype.element);
    if (!widens && !ops?.includes(op))
      this.fail(`the target has no ${op} on ${dtype}, in ${printExpression(expression)}`);
    return hasRightTypes(op, expression);
  }
}

/** Throws a `CompileError` unless the program's names, types and operations are sound and are all the target's. */
export function verifyProgram(program: Program, target: Target): void {
  new Verifier(program, target, true).verify();
}

/** The same, but allows what `lowerCollectives` replaces on every target, such as WORKGROUP_REDUCE. */
export function verifyWithCollectives(program: Program, target: Target): void {
  new Verifier(program, target, false).verify();
}
