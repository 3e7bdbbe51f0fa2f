// A program as a `gpu.func`. MLIR has no variables, so each mutable name stands for its latest value, which loops carry
// as `iter_args` and conditions give as results.
import { dtypes } from "@weft/dtype";
import type { AluOp, UOp } from "@weft/uop";
import { CompileError } from "../errors.js";
import type { Expression, MatrixStatement, Program, Statement } from "../program.js";
import { arithmetic, cast, compare, plain, RENDERED_OPS } from "./arithmetic.js";
import { Builder, indented, listed, type Typed, type Value } from "./builder.js";
import { writeFor, writeIf, writeWhile } from "./control.js";
import { ALIGNMENT, atomic, elementOf, launchSized, load, store, viewsOf } from "./memory.js";
import { flattened, stageMatrices } from "./staging.js";
import { type Subgroups, Threads } from "./threads.js";
import { memrefOf, quoted, typeOf } from "./types.js";

/** What a name of the program stands for at some place in it. Only values have a `dtype`. */
type Binding = Typed & Partial<Value>;

const ROLES = { left: "AOp", right: "BOp", result: "COp" };

const bindingOf = (value: Value): Binding => ({ ...value, type: typeOf(value.dtype) });
const isRendered = (op: string): op is AluOp => RENDERED_OPS.some((each) => each === op);

class KernelWriter {
  readonly #b = new Builder();
  readonly #bindings = new Map<string, Binding>();
  readonly #extents: Value[] = [];
  readonly #threads: Threads;
  #loops = 0;

  constructor(
    private readonly program: Program,
    private readonly transposed: ReadonlySet<string>,
    private readonly cluster: number,
    subgroups: Subgroups,
  ) {
    this.#threads = new Threads(this.#b, program.threads ?? 1, subgroups, () => this.#points());
  }

  write(symbol: string): string[] {
    const [b, { buffers, scalars, locals, grid, threads = 1 }] = [this.#b, this.program];
    const declare = (name: string, rest: Omit<Binding, "name">): string => {
      const binding = { name: b.fresh(name), ...rest };
      this.#bindings.set(name, binding);
      return `${binding.name}: ${binding.type}`;
    };
    const parameters = [
      ...buffers.map(({ name, dtype }) => declare(name, { type: memrefOf(dtype, "?") })),
      ...scalars.map(({ name, dtype }) => declare(name, { type: typeOf(dtype), dtype })),
    ];
    const size = (stem: string): Value => {
      const name = b.fresh(stem);
      parameters.push(`${name}: index`);
      return { name, dtype: dtypes.index };
    };
    // A grid with an empty axis is never launched, but its extent would be a divisor.
    for (const { name, extent } of grid) {
      this.#extents.push(extent === undefined ? size(`${name}_extent`) : b.constant(dtypes.index, extent || 1));
    }
    const sized = launchSized(this.program);
    const lengths = sized.map(({ name }) => size(`${name}_length`));
    for (const [i, view] of viewsOf(b, sized, lengths).entries()) this.#bindings.set(sized[i].name, view);
    const attributions = locals.flatMap(({ name, dtype, length }) =>
      length === undefined
        ? []
        : `${declare(name, { type: memrefOf(dtype, length || 1, "workgroup") })} {llvm.align = ${ALIGNMENT} : i64}`,
    );
    this.#grid();

    const known = [`known_block_size = array<i32: ${threads}, 1, 1>`];
    if (this.cluster > 1) known.push(`known_cluster_size = array<i32: ${this.cluster}, 1, 1>`);
    return [
      `gpu.func @${symbol}(${parameters.join(", ")})`,
      ...(attributions.length > 0 ? [`    workgroup(${attributions.join(", ")})`] : []),
      `    kernel attributes {${known.join(", ")}} {`,
      ...indented([...b.lines, "gpu.return"]),
      "}",
    ];
  }

  /** Writes the body for the point of the grid that the workgroup stands for. */
  #grid(): void {
    const [b, { grid, body }] = [this.#b, this.program];
    const read = (op: string): Value => b.op(dtypes.index, `gpu.${op} x`);
    const run = (point: Value): void => {
      let rest = point;
      for (const [axis, { name, dtype }] of [...grid.entries()].reverse()) {
        const position = axis === 0 ? rest : plain(b, "MOD", rest, this.#extents[axis]);
        this.#bindings.set(name, bindingOf(b.named(cast(b, position, dtype), name)));
        if (axis > 0) rest = plain(b, "IDIV", rest, this.#extents[axis]);
      }
      this.#block(body);
    };
    if (this.cluster === 1) {
      run(read("block_id"));
      return;
    }
    const first = plain(b, "MUL", read("cluster_id"), read("cluster_dim_blocks"));
    const point = b.named(plain(b, "ADD", first, read("cluster_block_id")), "point");
    // A launch has whole clusters. Whole workgroups stay out, so the others still reach their barriers together.
    b.region(`scf.if ${compare(b, "LT", point, this.#points()).name}`, () => run(point));
  }

  #points(): Value {
    const b = this.#b;
    if (this.cluster === 1) return b.op(dtypes.index, "gpu.grid_dim x");
    const [first = b.constant(dtypes.index, 1), ...rest] = this.#extents;
    return rest.reduce((product, extent) => plain(b, "MUL", product, extent), first);
  }

  #fail(problem: string): never {
    throw new CompileError(`mlirRenderer: ${this.program.name}: ${problem}`);
  }

  #lookUp(name: string): Binding {
    return this.#bindings.get(name) ?? this.#fail(`${name} is not declared`);
  }

  #block(statements: readonly Statement[]): void {
    for (const statement of statements) this.#statement(statement);
  }

  #statement(statement: Statement): void {
    const b = this.#b;
    switch (statement.kind) {
      case "let":
      case "assign":
        this.#bindings.set(statement.name, bindingOf(b.named(this.#value(statement.value), statement.name)));
        break;
      case "store": {
        const { buffer, index, value, mask } = statement;
        store(b, this.#lookUp(buffer), this.#value(index), this.#value(value), mask && this.#value(mask));
        break;
      }
      case "for":
      case "if":
      case "while":
        this.#structured(statement);
        break;
      case "barrier":
        b.line("gpu.barrier");
        break;
      case "matrix":
        this.#matrix(statement);
        break;
      case "print": {
        const values = statement.values.map((value) => this.#value(value));
        const types = values.map(({ dtype }) => typeOf(dtype)).join(", ");
        b.line(`gpu.printf ${quoted(`${statement.format}\n`)}${types && `, ${listed(values)} : ${types}`}`);
        break;
      }
      default:
        statement satisfies never;
    }
  }

  #structured(statement: Extract<Statement, { readonly body: unknown }>): void {
    const b = this.#b;
    const inner = flattened(statement.body);
    const changes = (each: Statement): string[] =>
      each.kind === "assign" || (each.kind === "matrix" && each.op !== "store") ? [each.name] : [];
    const flag = statement.kind === "while" && statement.condition.is("VARIABLE") ? [statement.condition.arg.name] : [];
    // What the body declares has no binding yet, since every name is declared once.
    const carried = [...new Set([...flag, ...inner.flatMap(changes)])].filter((name) => this.#bindings.has(name));
    const current = (): Binding[] => carried.map((name) => this.#lookUp(name));
    const renamed = (): Binding[] => carried.map((name) => ({ ...this.#lookUp(name), name: b.fresh(name) }));
    const bind = (bindings: readonly Binding[]): void => {
      for (const [i, name] of carried.entries()) this.#bindings.set(name, bindings[i]);
    };
    const body = (): Binding[] => {
      this.#block(statement.body);
      return current();
    };
    const [before, after] = [current(), renamed()];
    if (statement.kind === "if") writeIf(b, this.#value(statement.condition), { before, after }, body);
    else {
      const loop = { before, turn: renamed(), after };
      const iteration = (): Binding[] => {
        bind(loop.turn);
        return body();
      };
      this.#loops++;
      if (statement.kind === "while") writeWhile(b, loop, iteration);
      else {
        const extent = this.#value(statement.extent);
        const counter = { name: b.fresh(statement.name), dtype: extent.dtype };
        this.#bindings.set(statement.name, bindingOf(counter));
        writeFor(b, { ...loop, counter, extent }, iteration);
      }
      this.#loops--;
    }
    bind(after);
  }

  #matrix(statement: MatrixStatement): void {
    const [b, { name }] = [this.#b, statement];
    const set = (type: string, op: string): void => {
      this.#bindings.set(name, b.typed(type, `gpu.subgroup_mma_${op}`, name));
    };
    if (statement.op === "declare") {
      const { role, dtype, rows, columns } = statement.type;
      const type = `!gpu.mma_matrix<${rows}x${columns}x${typeOf(dtype)}, "${ROLES[role]}">`;
      set(type, `constant_matrix ${b.constant(dtype, 0).name} : ${type}`);
      return;
    }
    const matrix = this.#lookUp(name);
    const { type } = matrix;
    switch (statement.op) {
      case "fill":
        set(type, `constant_matrix ${this.#value(statement.value).name} : ${type}`);
        break;
      case "add":
      case "subtract":
      case "scale": {
        // MLIR 22 cannot lower "subf" for NVIDIA.
        const { op, value } = statement;
        const scalar = this.#value(op === "subtract" ? value.neg() : value);
        const other = b.typed(type, `gpu.subgroup_mma_constant_matrix ${scalar.name} : ${type}`);
        const operands = `${listed([matrix, other])} : (${type}, ${type}) -> ${type}`;
        set(type, `elementwise ${op === "scale" ? "mulf" : "addf"} ${operands}`);
        break;
      }
      case "multiply": {
        const names = [statement.left, statement.right];
        const [left, right] = names.map((each) => this.#lookUp(each));
        const flags = ["a_transpose", "b_transpose"].filter((_, i) => this.transposed.has(names[i])).join(", ");
        const operands = `${listed([left, right, matrix])}${flags && ` {${flags}}`}`;
        set(type, `compute ${operands} : ${left.type}, ${right.type} -> ${type}`);
        break;
      }
      default: {
        const { op, index, stride, columnMajor, mask } = statement;
        const memory = this.#lookUp(statement.buffer);
        const layout = `{leadDimension = ${stride} : index${columnMajor ? ", transpose" : ""}}`;
        const place = `${elementOf(b, memory, this.#value(index))} ${layout}`;
        const write = (): void =>
          b.line(`gpu.subgroup_mma_store_matrix ${matrix.name}, ${place} : ${type}, ${memory.type}`);
        if (op === "load") set(type, `load_matrix ${place} : ${memory.type} -> ${type}`);
        else if (mask) b.region(`scf.if ${this.#value(mask).name}`, write);
        else write();
      }
    }
  }

  #value(root: Expression): Value {
    const values = new Map<UOp, Value>();
    for (const node of root.toposort()) {
      const sources = node.src.flatMap((source) => values.get(source) ?? []);
      if (node.op !== "BUFFER") values.set(node, this.#node(node, sources));
    }
    return values.get(root) ?? this.#fail("memory is used as a value");
  }

  /** `sources` leaves out the memory of a load or an atomic. */
  #node(expression: Expression, sources: readonly Value[]): Value {
    const [b, threads, node] = [this.#b, this.#threads, expression.cases];
    const { dtype, src } = node;
    const [first, second] = sources;
    const memory = (): Typed =>
      src[0].is("BUFFER") ? this.#lookUp(src[0].arg.name) : this.#fail("no memory is named");
    switch (node.op) {
      case "CONST":
        return b.constant(dtype, node.arg);
      case "VARIABLE":
        return { name: this.#lookUp(node.arg.name).name, dtype };
      case "VECTOR":
        if (sources.every(({ name }) => name === first.name)) return b.convert("vector.broadcast", first, dtype);
        return b.op(dtype, `vector.from_elements ${listed(sources)} : ${typeOf(dtype)}`);
      case "LANE":
        return b.op(dtype, `vector.extract ${first.name}[${node.arg}] : ${typeOf(dtype)} from ${typeOf(first.dtype)}`);
      case "LOAD":
        return load(b, dtype, memory(), first, second);
      case "ATOMIC":
        return atomic(b, node, memory(), sources);
      case "ID":
        return threads.id(node.arg);
      case "SHUFFLE":
        return threads.shuffle(node.arg, first, second);
      case "SUBGROUP_REDUCE":
        return threads.subgroupReduce(node.arg, first);
      case "WORKGROUP_REDUCE":
        return threads.workgroupReduce(node.arg, first, this.#loops > 0);
    }
    const { op } = node;
    return isRendered(op) ? arithmetic(b, op, expression, sources) : this.#fail(`cannot render ${op} of ${dtype}`);
  }
}

/** How a kernel is launched: by which name, and in clusters of how many workgroups. */
export interface Launched {
  readonly symbol: string;
  readonly cluster: number;
}

/** The lines of a program's `gpu.func`. */
export function writeKernel(given: Program, { symbol, cluster }: Launched, subgroups: Subgroups): string[] {
  const { program, transposed } = stageMatrices(given, subgroups.subgroupSize);
  return new KernelWriter(program, transposed, cluster, subgroups).write(symbol);
}
