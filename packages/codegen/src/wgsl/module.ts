// A whole WGSL module: its bindings, its entry point, and what the threads of a workgroup do together.
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import type { Rendered } from "../backend.js";
import { type Code, call } from "../clike/code.js";
import type { Declaration, Expression, MatrixStatement, Program, Statement } from "../program.js";
import { vectorMemory } from "./layout.js";
import { capitalised, MemoryPrinter } from "./memory.js";
import { type Compound, controlOf, opaqueControls } from "./uniformity.js";

// The least that any device allows on one axis of a dispatch.
const MAX_WORKGROUPS = 65535;
// A grid of no more points than this is never dispatched in slices, which would leave a GPU idle.
const MOST_UNSLICED = 1024;

const isSliceable = ({ grid }: Program): boolean =>
  grid.reduce((points, { extent = Infinity }) => points * extent, 1) > MOST_UNSLICED;

const BUILTINS: Readonly<Record<string, string>> = {
  thread: "local_invocation_index",
  lane: "subgroup_invocation_id",
  lanes: "subgroup_size",
  subgroup: "subgroup_id",
  subgroups: "num_subgroups",
};

const REDUCERS = { sum: "Add", prod: "Mul", max: "Max", min: "Min" };
const SCALAR_MATRIX_OPS = { add: "Add", subtract: "Subtract", scale: "Multiply" };
const MATRICES = "chromium_experimental_subgroup_matrix";

// Programs reach these operations together, in ways that WGSL's analysis cannot always see.
const DIAGNOSTICS: Readonly<Record<string, string>> = {
  subgroups: "subgroup_uniformity",
  [MATRICES]: "chromium.subgroup_matrix_uniformity",
};

/**
 * A program as a WGSL module, which uses one bind group.
 * - Binding 0 is a uniform buffer of 4-byte words: a zero, from which kernels make infinities; each scalar, as a float32
 *   if it is a float; the extent of each grid axis that has no fixed one; and, if it is `sliceable`, the first point.
 * - Bindings 1 and up are the program's buffers, as storage, which is read-only unless the buffer is written.
 * - Grid point `p` is the workgroup with `y * width + x = p`, in a dispatch of any width that covers the grid. A grid of
 *   up to 65,535 points is dispatched as exactly one row.
 */
export interface WgslCode extends Rendered {
  /** The name of the module's compute function. */
  readonly entryPoint: string;
  /** Set if the first point, which is otherwise 0, is added to `p`. A long launch can then be several dispatches. */
  readonly sliceable?: boolean;
  /** Set if the module needs its bindings padded to multiples of 16 bytes. It renders the same for ones that are not. */
  readonly unpadded?: () => WgslCode;
}

/** The printer of `wgslRenderer`, to extend. It mends WGSL's arithmetic wherever that differs from `execAlu`. */
export class WgslPrinter extends MemoryPrinter {
  /** A renderer's `render`, which prints each program with a new instance of this class, or of yours. */
  static get render(): (program: Program) => WgslCode {
    return (program) => {
      const print = (vectors: Iterable<string>): WgslCode => {
        const printer = new this(program);
        printer._vectors = new Set(vectors);
        return {
          source: printer.print(),
          entryPoint: printer.entryPoint,
          ...(isSliceable(program) && { sliceable: true }),
        };
      };
      const vectors = vectorMemory(program);
      const padded = program.buffers.map(({ name }) => name).filter((name) => vectors.get(name));
      const code = print(vectors.keys());
      if (padded.length === 0) return code;
      return { ...code, unpadded: () => print([...vectors.keys()].filter((name) => !padded.includes(name))) };
    };
  }

  /** The name of the compute function. */
  protected readonly entryPoint = this.ownName(this.program.name);
  readonly #ids = new Set<string>();
  readonly #opaque = opaqueControls(this.program);
  readonly #matrixTypes = new Map<string, string>();

  /** The module's text. */
  protected print(): string {
    const { buffers, scalars, locals, grid, threads = 1 } = this.program;
    const declared = (memory: Declaration, length?: number): string =>
      `${this.name(memory.name)}: ${this._arrayType(memory, length)};`;
    const [Params, params] = [this.ownName("Params"), this.ownName("params")];
    const fields = [
      "zero: u32",
      ...scalars.map(({ name, dtype }) => {
        const passed = dtype.kind === "float" ? dtypes.float32 : dtype.kind === "bool" ? dtypes.uint32 : dtype;
        return `${this.name(name)}: ${this.type(passed)}`;
      }),
      ...grid.filter(({ extent }) => extent === undefined).map(({ name }) => `${this.#extentField(name)}: i32`),
      ...(isSliceable(this.program) ? [`${this.ownName("first_point")}: i32`] : []),
    ];
    const memory = [
      `struct ${Params} { ${fields.join(", ")} }`,
      `@group(0) @binding(0) var<uniform> ${params}: ${Params};`,
      ...buffers.map(
        (buffer, i) =>
          `@group(0) @binding(${i + 1}) var<storage, ${buffer.written ? "read_write" : "read"}> ${declared(buffer)}`,
      ),
      ...locals.map(
        (local) => `var<workgroup> ${declared(local, local.length ?? this.unsupported("a local of varying length"))}`,
      ),
    ];

    const body = this.block(this.program.body);
    const [inputs, prologue] = this.#prologue();
    const entry = [
      `@compute @workgroup_size(${threads})`,
      `fn ${this.entryPoint}(${inputs.join(", ")}) {`,
      ...prologue.map((line) => `  ${line}`),
      ...body,
      "}",
    ];
    const extensions = [...this.extensions];
    const directives = [
      ...extensions.map((name) => `enable ${name};`),
      ...extensions.flatMap((name) => (name in DIAGNOSTICS ? `diagnostic(off, ${DIAGNOSTICS[name]});` : [])),
    ];
    const sections = [directives.join("\n"), memory.join("\n"), ...this.helpers, entry.join("\n")];
    return `${sections.filter(Boolean).join("\n\n")}\n`;
  }

  protected override isReserved(identifier: string): boolean {
    // A scalar is a field beside this one.
    return identifier === "zero" || super.isReserved(identifier);
  }

  protected override node(expression: Expression, sources: readonly Code[]): Code {
    const node = expression.cases;
    switch (node.op) {
      case "ID":
        if (!(node.arg in BUILTINS || node.arg.startsWith("workgroup"))) this.unsupported(`the ID ${node.arg}`);
        if (/^(lane|subgroup)/.test(node.arg)) this.extensions.add("subgroups");
        this.#ids.add(node.arg);
        return { text: this.#idName(node.arg) };
      case "SHUFFLE": {
        this.extensions.add("subgroups");
        const name = `subgroupShuffle${node.arg === "index" ? "" : capitalised(node.arg)}`;
        return call(name, sources[0], call("u32", sources[1]));
      }
      case "SUBGROUP_REDUCE":
        this.extensions.add("subgroups");
        return call(`subgroup${REDUCERS[node.arg]}`, sources[0]);
      default:
        return super.node(expression, sources);
    }
  }

  protected override statement(statement: Statement): string[] {
    if (statement.kind === "barrier")
      return [...(statement.buffers ? ["storageBarrier();"] : []), "workgroupBarrier();"];
    if ("body" in statement && this.#opaque.has(statement)) return this.#uniformly(statement);
    if (statement.kind !== "matrix") return super.statement(statement);
    const line = `${this.#matrix(statement)};`;
    return ["mask" in statement && statement.mask ? `if (${this.expression(statement.mask).text}) { ${line} }` : line];
  }

  /** A loop or a condition that the first thread decides for all. They agree anyway, but now WGSL can see it. */
  #uniformly(statement: Compound): string[] {
    const decision = this.helper("decision", (name) => `var<workgroup> ${name}: i32;`);
    const fromFirstThread = this._fn(
      "from_first_thread",
      () => `(thread: i32, value: i32) -> i32 {
  if (thread == 0) { ${decision} = value; }
  return workgroupUniformLoad(&${decision});
}`,
    );
    const own = call("i32", this.expression(controlOf(statement)));
    const { text } = call(fromFirstThread, this.expression(UOp.of("ID", dtypes.int32, [], "thread")), own);
    const body = [...this.block(statement.body), "}"];
    if (statement.kind !== "for") return [`${statement.kind} (${text} != 0) {`, ...body];
    const [counter, count] = [this.name(statement.name), this.ownName(`${statement.name}_count`)];
    return [`let ${count} = ${text};`, `for (var ${counter} = 0; ${counter} < ${count}; ${counter}++) {`, ...body];
  }

  #matrix(statement: MatrixStatement): string {
    const name = this.name(statement.name);
    const type = this.#matrixTypes.get(name);
    switch (statement.op) {
      case "declare": {
        const { role, dtype, rows, columns } = statement.type;
        this.extensions.add("subgroups").add(MATRICES);
        const declared = `subgroup_matrix_${role}<${this.type(dtype)}, ${columns}, ${rows}>`;
        this.#matrixTypes.set(name, declared);
        return `var ${name} = ${declared}()`;
      }
      case "fill":
        return `${name} = ${type}(${this.expression(statement.value).text})`;
      case "add":
      case "subtract":
      case "scale":
        return `${name} = subgroupMatrixScalar${SCALAR_MATRIX_OPS[statement.op]}(${name}, ${this.expression(statement.value).text})`;
      case "multiply":
        return `${name} = subgroupMatrixMultiplyAccumulate(${this.name(statement.left)}, ${this.name(statement.right)}, ${name})`;
      case "load":
      case "store": {
        const place = `&${this.name(statement.buffer)}, u32(${this.expression(statement.index).text})`;
        const [order, stride] = [statement.columnMajor ? "col_major" : "row_major", `${statement.stride}u`];
        return statement.op === "load"
          ? `${name} = subgroupMatrixLoad<${type}, ${order}>(${place}, ${stride})`
          : `subgroupMatrixStore<${order}>(${place}, ${name}, ${stride})`;
      }
    }
  }

  #idName(kind: string): string {
    return this.ownName(kind === "workgroup" ? "point" : kind === "workgroups" ? "points" : kind);
  }

  #extentField(axis: string): string {
    return this.ownName(`${axis}_extent`);
  }

  /** The entry point's inputs, and the lines that give values to the scalars, the IDs and the grid's axes. */
  #prologue(): [inputs: string[], lines: string[]] {
    const { scalars, grid } = this.program;
    const params = this.ownName("params");
    const inputs: string[] = [];
    const input = (builtin: string, type: string): string => {
      inputs.push(`@builtin(${builtin}) ${this.ownName(builtin)}: ${type}`);
      return this.ownName(builtin);
    };
    const lines = scalars.map(
      ({ name, dtype }) => `let ${this.name(name)} = ${this.type(dtype)}(${params}.${this.name(name)});`,
    );
    for (const kind of this.#ids) {
      if (kind in BUILTINS) lines.push(`let ${this.#idName(kind)} = i32(${input(BUILTINS[kind], "u32")});`);
    }

    /** The product of the extents from one axis up to another. */
    const product = (start: number, end?: number): string => {
      const axes = grid.slice(start, end);
      const fixed = axes.reduce((count, { extent = 1 }) => count * extent, 1);
      const varying = axes.flatMap(({ name, extent }) =>
        extent === undefined ? `${params}.${this.#extentField(name)}` : [],
      );
      // A grid with an empty axis is never launched, but a constant zero divisor would not compile.
      const factors = fixed > 1 || varying.length === 0 ? [...varying, Math.max(fixed, 1)] : varying;
      return factors.length > 1 ? `(${factors.join(" * ")})` : String(factors[0]);
    };
    const [point, points] = [this.#idName("workgroup"), product(0)];
    if (this.#ids.has("workgroups")) lines.push(`let ${this.#idName("workgroups")} = ${points};`);
    if (grid.length === 0 && !this.#ids.has("workgroup")) return [inputs, lines];
    const id = input("workgroup_id", "vec3<u32>");
    const first = isSliceable(this.program) ? ` + ${params}.${this.ownName("first_point")}` : "";
    if (Number(points) <= MAX_WORKGROUPS) lines.push(`let ${point} = i32(${id}.x)${first};`);
    else {
      // Whole workgroups leave, so the barriers after this are still in uniform control flow.
      lines.push(
        `let ${point} = i32(${id}.y * ${input("num_workgroups", "vec3<u32>")}.x + ${id}.x)${first};`,
        `if (u32(${points}) <= u32(${point})) { return; }`,
      );
    }
    for (const [axis, { name }] of grid.entries()) {
      const quotient = axis === grid.length - 1 ? "" : ` / ${product(axis + 1)}`;
      lines.push(`let ${this.name(name)} = ${point}${quotient}${axis === 0 ? "" : ` % ${product(axis, axis + 1)}`};`);
    }
    return [inputs, lines];
  }
}
