// Does lane by lane whatever a program asks of vectors that the target's lack: an operation, a type, or a mask.
// `expand` makes only vectors that the target has, but decompositions, folds and rules then bring in others.
import type { DType } from "@weft/dtype";
import { load, UOp } from "@weft/uop";
import { isAlu, mapGraph, postorder } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { allStatements } from "../collectives/statements.js";
import { mapExpressions } from "../custom/statements.js";
import { Writer } from "../decompose/writer.js";
import type { Lowered } from "../linearize/linearize.js";
import type { Expression, Program, Statement } from "../program.js";

type Vectors = NonNullable<Target["vectors"]>;

const holds = ({ dtypes }: Vectors, { lanes, element }: DType): boolean => lanes === 1 || dtypes.includes(element);

/** Whether a vector is narrow integers as they were loaded, which the target can name and cast. */
const isWidenable = ({ widens }: Vectors, { op, dtype, src }: UOp): boolean =>
  (op === "VARIABLE" || (op === "LOAD" && src.length === 2)) && widens?.includes(dtype.element) === true;

/** Whether the target has a node as it is. */
function isNative(vectors: Vectors, node: UOp): boolean {
  const { op, dtype, src } = node;
  if (dtype.lanes === 1 || isWidenable(vectors, node)) return true;
  if (!holds(vectors, dtype)) return false;
  if (op === "CAST" && isWidenable(vectors, src[0])) return true;
  const isListed = !isAlu(op) || vectors.ops.includes(op);
  return isListed && src.every((source) => holds(vectors, source.dtype));
}

function inLane(node: UOp, lane: number): UOp {
  if (node.dtype.lanes === 1) return node;
  if (node.is("CONST")) return UOp.const(node.dtype.element, node.arg);
  return node.op === "VECTOR" ? node.src[lane] : node.lane(lane);
}

const eachLane = <T>({ dtype }: UOp, make: (lane: number) => T): T[] =>
  Array.from({ length: dtype.lanes }, (_, lane) => make(lane));

const offset = (index: UOp, lane: number): UOp => (lane === 0 ? index : index.add(lane));

/** A value of a type that the target's vectors lack is kept as a VECTOR or a CONST, which each user takes apart. */
class LaneWriter {
  readonly #writer: Writer;
  /** The names of the lanes of each name whose type the vectors lack. */
  readonly #split = new Map<string, UOp<"VARIABLE">[]>();

  constructor(
    program: Program,
    target: Target,
    private readonly vectors: Vectors,
  ) {
    this.#writer = new Writer(target, program);
  }

  block(body: readonly Statement[]): Statement[] {
    return this.#writer.block(() => {
      for (const statement of body) this.#statement(mapExpressions(statement, (each) => this.#expression(each)));
    });
  }

  #statement(statement: Statement): void {
    const writer = this.#writer;
    const isSplit = (value?: Expression): boolean => value !== undefined && !holds(this.vectors, value.dtype);
    if (statement.kind === "let" && isSplit(statement.value) && !isWidenable(this.vectors, statement.value)) {
      const { name, value, mutable } = statement;
      const lanes = eachLane(value, (lane) => writer.declare(inLane(value, lane), mutable, writer.fresh(name)));
      this.#split.set(name, lanes);
    } else if (statement.kind === "assign" && isSplit(statement.value)) {
      // A lane may read the others, so none changes until all are known.
      const values = eachLane(statement.value, (lane) => writer.declare(inLane(statement.value, lane)));
      for (const [lane, { arg }] of this.#split.get(statement.name)?.entries() ?? []) {
        writer.push({ kind: "assign", name: arg.name, value: values[lane] });
      }
    } else if (statement.kind === "store" && (isSplit(statement.value) || isSplit(statement.mask))) {
      this.#storeLanes(statement);
    } else writer.push("body" in statement ? { ...statement, body: this.block(statement.body) } : statement);
  }

  #storeLanes(statement: Statement & { kind: "store" }): void {
    const writer = this.#writer;
    const [first, value] = [statement.index, statement.value].map((each) => this.#named(each));
    const mask = statement.mask && this.#named(statement.mask);
    eachLane(value, (lane) =>
      writer.guard(mask && inLane(mask, lane), () => {
        // Under a mask the first address may be negative, which the `x` of an unmasked `x + c` may not.
        const index = mask ? writer.declare(offset(first, lane)) : offset(first, lane);
        writer.push({ kind: "store", buffer: statement.buffer, index, value: inLane(value, lane) });
      }),
    );
  }

  #expression(root: Expression): Expression {
    return mapGraph<Expression>(root, (given, src) => {
      const split = given.is("VARIABLE") && this.#split.get(given.arg.name);
      if (split) return UOp.vector(split);
      if (given.is("LANE")) return inLane(src[0], given.arg);
      const node = given.withSources(src);
      return node.op === "CONST" || node.op === "VECTOR" || isNative(this.vectors, node) ? node : this.#inLanes(node);
    });
  }

  #inLanes(node: Expression): Expression {
    const { op, dtype, arg } = node;
    const src = node.src.map((source) => this.#named(source));
    const lanes = eachLane(node, (lane) => {
      const own = src.map((source) => inLane(source, lane));
      return op === "LOAD" ? load(own[0], offset(own[1], lane), own[2]) : UOp.of(op, dtype.element, own, arg);
    });
    return UOp.vector(lanes);
  }

  /** The same value, of which each lane can be taken without computing anything again. */
  #named(value: Expression): Expression {
    if (value.src.length === 0) return value;
    if (value.op === "VECTOR") {
      const names = new Map([...new Set(value.src)].map((lane) => [lane, this.#named(lane)]));
      return value.withSources(value.src.map((lane) => names.get(lane) ?? lane));
    }
    return holds(this.vectors, value.dtype) ? this.#writer.declare(value) : this.#named(this.#inLanes(value));
  }
}

/** The program with only those vectors, and operations on them, that the target has. */
export function laneByLane(lowered: Lowered, target: Target): Lowered {
  const { program } = lowered;
  const { vectors } = target;
  if (!vectors) return lowered;
  const roots = allStatements(program.body).flatMap((statement) =>
    Object.values(statement)
      .flat()
      .filter((part) => part instanceof UOp),
  );
  if (postorder(roots, ({ src }) => src).every((node) => isNative(vectors, node))) return lowered;
  return { ...lowered, program: { ...program, body: new LaneWriter(program, target, vectors).block(program.body) } };
}
