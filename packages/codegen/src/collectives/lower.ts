// Replaces the ids and collectives that a renderer does not have by those that it has.
import { dtypes } from "@weft/dtype";
import { type ArgOf, mapGraph } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import type { Lowered } from "../linearize/linearize.js";
import type { Expression, MatrixType, Program, Statement } from "../program.js";
import { EmulatedSubgroups } from "./emulated.js";
import { ordered, reducesNatively, subgroupId, subgroupReduce } from "./native.js";
import { workgroupReduce } from "./reduce.js";
import { allStatements, hasMatrices } from "./statements.js";
import { reducesWhole } from "./verify.js";
import { int, nativeId, Writer } from "./writer.js";

const DEFAULT_LANES = 32;

/**
 * Whether the target has all that the program asks of subgroups. If it lacks any, all are emulated, since the ids,
 * shuffles and matrices of one program must agree on which threads make a subgroup.
 */
function hasSubgroupsFor({ body, threads = 1 }: Program, target: Target): boolean {
  const subgroups = target.workgroups?.subgroups;
  if (!subgroups?.dtypes.includes(dtypes.int32)) return false;
  const types = new Map<string, MatrixType>();
  return allStatements(body).every((statement) => {
    if (statement.kind === "let") {
      const { op, arg, dtype } = statement.value.cases;
      if (op === "SUBGROUP_REDUCE") return reducesNatively(target, arg, dtype);
      return op !== "SHUFFLE" || subgroups.dtypes.includes(dtype);
    }
    if (statement.kind !== "matrix") return true;
    if (statement.op === "declare") types.set(statement.name, statement.type);
    const names = statement.op === "multiply" ? [statement.name, statement.left, statement.right] : [statement.name];
    const used = names.flatMap((name) => types.get(name) ?? []);
    return threads % subgroups.maxSize === 0 && hasMatrices(subgroups.matrices ?? [], used);
  });
}

class Lowering {
  readonly writer: Writer;
  private readonly emulated: EmulatedSubgroups | undefined;

  constructor(program: Program, target: Target, lanes: number) {
    this.writer = new Writer(program, target);
    this.emulated = hasSubgroupsFor(program, target) ? undefined : new EmulatedSubgroups(this.writer, lanes);
  }

  block(statements: readonly Statement[]): Statement[] {
    return this.writer.collect(() => {
      for (const given of statements) {
        const statement = this.withIds(given);
        if (statement.kind === "matrix" && this.emulated) this.emulated.matrix(statement);
        else if (statement.kind === "let") this.writer.emit({ ...statement, value: this.collective(statement.value) });
        else this.writer.emit("body" in statement ? { ...statement, body: this.block(statement.body) } : statement);
      }
    });
  }

  private withIds(statement: Statement): Statement {
    const lower = (root: Expression): Expression =>
      mapGraph<Expression>(root, (node, src) => (node.is("ID") ? this.id(node.arg) : node.withSources(src)));
    return {
      ...statement,
      ...("value" in statement && { value: lower(statement.value) }),
      ...("values" in statement && { values: statement.values.map(lower) }),
      ...("index" in statement && { index: lower(statement.index) }),
      ...("mask" in statement && statement.mask && { mask: lower(statement.mask) }),
      ...("condition" in statement && { condition: lower(statement.condition) }),
    };
  }

  private id(kind: ArgOf<"ID">): Expression {
    const { writer, emulated } = this;
    if (writer.target.workgroups?.globalIds && /^(threads|global)/.test(kind)) return nativeId(kind);
    switch (kind) {
      case "threads":
        return int(writer.threads);
      case "global":
        return nativeId("workgroup").mul(writer.threads).add(writer.thread);
      case "globals":
        return nativeId("workgroups").mul(writer.threads);
      case "lane":
      case "lanes":
        return emulated?.id(kind) ?? nativeId(kind);
      case "subgroup":
      case "subgroups":
        return emulated?.id(kind) ?? subgroupId(writer, kind);
      default:
        return nativeId(kind);
    }
  }

  private collective(node: Expression): Expression {
    const { writer, emulated } = this;
    const { op, arg, src } = node.cases;
    switch (op) {
      case "WORKGROUP_REDUCE":
        return reducesWhole(writer.target, node.dtype, writer.threads) ? node : workgroupReduce(writer, arg, src[0]);
      case "SUBGROUP_REDUCE":
        return emulated?.reduce(arg, src[0]) ?? ordered(writer, arg, src[0], (key) => subgroupReduce(writer, arg, key));
      case "SHUFFLE":
        return emulated?.shuffle(arg, src[0], src[1]) ?? node;
      default:
        return node;
    }
  }
}

/**
 * The program with only the ids, collectives and matrices that the target renders. The locals that this takes come after
 * the program's own, each with its length: `threads + 1` elements for each type that threads exchange, one int32 if
 * subgroups number themselves, and every subgroup's copy of each emulated matrix. Emulated subgroups have `lanes` lanes.
 */
export function lowerCollectives(
  program: Program,
  target: Target,
  lanes: number = target.workgroups?.subgroups?.maxSize ?? DEFAULT_LANES,
): Program {
  if (!target.workgroups) return program;
  const lowering = new Lowering(program, target, lanes);
  const body = lowering.block(program.body);
  const { locals, prologue } = lowering.writer;
  return { ...program, locals, body: [...prologue, ...body] };
}

/** `lowerCollectives` for a program and the sizes of its launch. */
export function withCollectives(lowered: Lowered, target: Target): Lowered {
  const program = lowerCollectives(lowered.program, target);
  return { ...lowered, program, locals: program.locals.map(({ length }, i) => length ?? lowered.locals[i]) };
}
