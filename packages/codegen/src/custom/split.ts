// Runs a workgroup on one CPU thread, by splitting its body at the barriers: each stretch between two becomes a loop
// over the threads, and a value that outlives its stretch is kept in a local with an element for each thread.
import { type DType, dtypes } from "@weft/dtype";
import { buffer, load, type UOp } from "@weft/uop";
import type { Target } from "../backend.js";
import { allStatements, controlOf, hasBarrier } from "../collectives/statements.js";
import { int } from "../collectives/writer.js";
import { decomposeIndices } from "../decompose/index.js";
import { variable } from "../decompose/writer.js";
import type { Expression, Program, Statement } from "../program.js";
import { mapExpressions, mapLeaves, mentions, namesIn } from "./statements.js";

/** Statements that are written once it is known which values outlive their stretch. */
type Later = () => Statement[];

const savedName = (name: string): string => `${name}_saved`;

class Splitter {
  /** The values that outlive their stretch, with their types. */
  readonly saved = new Map<string, DType>();
  /** The names and memory that are the same for all threads, and never change. */
  readonly #uniform: Set<string>;
  /** The type of each value that the stretches so far have declared. */
  readonly #declared = new Map<string, DType>();
  #stretches = 0;

  constructor(private readonly program: Program) {
    const { buffers, scalars, grid } = program;
    this.#uniform = new Set(
      [...buffers.filter(({ written }) => !written), ...scalars, ...grid].map(({ name }) => name),
    );
  }

  /** A block that all threads reach. `gates` are the conditions around it that each thread has for itself. */
  block(statements: readonly Statement[], gates: readonly Expression[]): Later {
    const parts: Later[] = [];
    let stretch: Statement[] = [];
    const flush = (): void => {
      if (stretch.length > 0) parts.push(this.#stretch(stretch, gates));
      stretch = [];
    };
    for (const statement of statements) {
      if (hasBarrier(statement)) {
        flush();
        if (statement.kind === "while") parts.push(this.#jointWhile(statement, gates));
        else if ("body" in statement) parts.push(this.#joint(statement, gates));
      } else if (statement.kind === "let" && !statement.mutable && this.#isUniform(statement.value)) {
        this.#uniform.add(statement.name);
        parts.push(() => [statement]);
      } else stretch.push(statement);
    }
    flush();
    return () => parts.flatMap((part) => part());
  }

  #isUniform(value: Expression): boolean {
    return namesIn(value).every((name) => this.#uniform.has(name)) && value.toposort().every(({ op }) => op !== "ID");
  }

  #save(names: Iterable<string>): string[] {
    return [...new Set(names)].filter((name) => {
      const dtype = this.#declared.get(name);
      return dtype && this.saved.set(name, dtype);
    });
  }

  /** An expression as one thread has it, outside the stretches that made its values. */
  #inThread(expression: Expression, thread: Expression): Expression {
    return mapLeaves(expression, (leaf) => {
      if (!leaf.is("VARIABLE") || !this.saved.has(leaf.arg.name)) return undefined;
      const { element, lanes } = leaf.dtype;
      return load(buffer(savedName(leaf.arg.name), element), placeOf(thread, leaf.dtype), undefined, lanes);
    });
  }

  // The first thread decides for all, since they must agree. One that does not sits the block out, for its accesses were
  // shown to be in range only under its own condition.
  #joint(statement: Statement & { kind: "for" | "if" }, gates: readonly Expression[]): Later {
    const operand = controlOf(statement);
    const gate = statement.kind === "for" ? variable(statement.name, dtypes.int32).lt(operand) : operand;
    const isOwn = this.#save(namesIn(operand)).length > 0;
    if (statement.kind === "for") this.#uniform.add(statement.name);
    const body = this.block(statement.body, isOwn ? [...gates, gate] : gates);
    return () => {
      const value = this.#inThread(operand, int(0));
      if (statement.kind === "if") return [{ ...statement, condition: value, body: body() }];
      if (!isOwn) return [{ ...statement, body: body() }];
      const name = `${statement.name}_turns`;
      const loop = { ...statement, extent: variable(name, dtypes.int32), body: body() };
      return [{ kind: "let", name, value, mutable: false }, loop];
    };
  }

  // Likewise. Each thread's gate is a copy of its flag, since the flag itself may change between two barriers.
  #jointWhile({ condition, body }: Statement & { kind: "while" }, gates: readonly Expression[]): Later {
    const [flag] = this.#save(namesIn(condition));
    const [own, all] = ["own", "all"].map((ending) => variable(`${flag}_${ending}`, dtypes.bool));
    const copy = this.#stretch([{ kind: "let", name: own.arg.name, value: condition, mutable: false }], gates);
    this.#save([own.arg.name]);
    const iteration = this.block(body, [...gates, own]);
    return () => {
      const first = { name: all.arg.name, value: this.#inThread(condition, int(0)) };
      return [
        { kind: "let", ...first, mutable: true },
        { kind: "while", condition: all, body: [...copy(), ...iteration(), { kind: "assign", ...first }] },
      ];
    };
  }

  #stretch(statements: readonly Statement[], gates: readonly Expression[]): Later {
    const suffix = `_s${this.#stretches++}`;
    const thread = variable(`t${suffix}`, dtypes.int32);
    const incoming = new Set(this.#save(mentions(statements)));
    const assigned = new Set(allStatements(statements).flatMap((each) => (each.kind === "assign" ? each.name : [])));
    const own = statements.flatMap((each) => (each.kind === "let" ? each : []));
    for (const { name, value } of own) this.#declared.set(name, value.dtype);

    const renamed = (name: string): string => (incoming.has(name) ? name + suffix : name);
    const leafFor = (leaf: UOp): UOp | undefined =>
      leaf.op === "ID" ? thread : leaf.is("VARIABLE") ? variable(renamed(leaf.arg.name), leaf.dtype) : undefined;
    const rewrite = (given: Statement): Statement => {
      const statement = mapExpressions(given, (root) => mapLeaves(root, leafFor));
      if ("body" in statement) return { ...statement, body: statement.body.map(rewrite) };
      return statement.kind === "assign" ? { ...statement, name: renamed(statement.name) } : statement;
    };
    return () => {
      const restore = (name: string, dtype: DType): Statement => {
        const value = this.#inThread(variable(name, dtype), thread);
        return { kind: "let", name: renamed(name), value, mutable: assigned.has(name) };
      };
      const keep = (name: string, dtype: DType): Statement => {
        const value = variable(renamed(name), dtype);
        return { kind: "store", buffer: savedName(name), index: placeOf(thread, dtype), value };
      };
      const forSaved = (names: Iterable<string>, write: typeof keep): Statement[] =>
        [...new Set(names)].flatMap((name) => {
          const dtype = this.saved.get(name);
          return dtype ? write(name, dtype) : [];
        });
      const changed = [...own.map(({ name }) => name), ...assigned];
      const body = gates.reduceRight(
        (inner: Statement[], gate): Statement[] => [
          { kind: "if", condition: this.#inThread(gate, thread), body: inner },
        ],
        [...forSaved(incoming, restore), ...statements.map(rewrite), ...forSaved(changed, keep)],
      );
      return [{ kind: "for", name: thread.arg.name, extent: int(this.program.threads ?? 1), body }];
    };
  }
}

const placeOf = (thread: Expression, { lanes }: DType): Expression => (lanes === 1 ? thread : thread.mul(lanes));

const ATOMIC_OPS = { add: "ADD", min: "MIN", max: "MAX", and: "AND", or: "OR", xor: "XOR" } as const;

/** An atomic as a load and a store, which is right as long as nothing else runs beside it. */
function plainAtomic(name: string, { src, arg, dtype }: UOp<"ATOMIC">, target: Target): Statement[] {
  const [memory, index, a, b] = src;
  const read: Statement = { kind: "let", name, value: load(memory, index), mutable: false };
  if (arg === "load" || !memory.is("BUFFER")) return [read];
  const old = variable(name, dtype);
  const value =
    arg === "exchange" ? a : arg === "compare-exchange" ? old.eq(a).where(b, old) : old.alu(ATOMIC_OPS[arg], a);
  return [read, { kind: "store", buffer: memory.arg.name, index, value: decomposeIndices(value, target) }];
}

/**
 * The program for a target without workgroups, given one whose only collectives are barriers and whose only ID is
 * `thread`. If a buffer is atomic, the caller must run the grid's points one after another.
 */
export function splitAtBarriers(program: Program, target: Target): Program {
  const { threads = 1 } = program;
  const plain = (statements: readonly Statement[]): Statement[] =>
    statements.flatMap((given): Statement[] => {
      const first = (root: Expression): Expression => mapLeaves(root, ({ op }) => (op === "ID" ? int(0) : undefined));
      const statement = threads === 1 ? mapExpressions(given, first) : given;
      if (statement.kind === "barrier" && threads === 1) return [];
      if ("body" in statement) return [{ ...statement, body: plain(statement.body) }];
      const atomic = statement.kind === "let" && statement.value.is("ATOMIC") && statement.value;
      return atomic ? plainAtomic(statement.name, atomic, target) : [statement];
    });
  const splitter = new Splitter(program);
  const body = threads === 1 ? plain(program.body) : splitter.block(plain(program.body), [])();
  const saved = [...splitter.saved].map(([name, { element, lanes }]) => ({
    name: savedName(name),
    dtype: element,
    length: threads * lanes,
  }));
  const buffers = program.buffers.map(({ atomic, ...rest }) => rest);
  const locals = [...program.locals.map(({ atomic, ...rest }) => rest), ...saved];
  return { ...program, buffers, locals, threads: 1, body };
}
