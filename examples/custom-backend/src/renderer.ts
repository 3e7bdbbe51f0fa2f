// Writes a program as a Python function, which computes one point of its grid.
import {
  CompileError,
  type Expression,
  type Program,
  type Renderer,
  type Statement,
  standardLowering,
  type Target,
} from "@weft/codegen";
import { type DType, dtypes, isInteger, limits, type Scalar } from "@weft/dtype";

const { bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64 } = dtypes;

// weft makes all the other operations, and the 16-bit floats, out of these.
const target: Target = {
  dtypes: [bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64],
  ops: ["ADD", "MUL", "DIV", "SQRT", "IDIV", "AND", "OR", "XOR", "SHL", "SHR", "LT", "EQ", "WHERE", "CAST", "BITCAST"],
  maxBuffers: 32,
  maxLocalBytes: 2 ** 20,
  writes: "anywhere",
  lowering: standardLowering,
};

/** No keyword, and nothing in prelude.py, ends in an underscore. */
const identifier = (name: string): string => `${name}_`;

function constant(dtype: DType, value: Scalar): string {
  const text = Object.is(value, -0) ? "-0" : String(value).replace("Infinity", "inf").replace("NaN", "nan");
  return dtype.kind === "float" && /^-?\d+$/.test(text) ? `${text}.0` : text;
}

function cast(value: string, from: DType, to: DType): string {
  const { min, max } = limits(to);
  return from.kind === "float" && isInteger(to) ? `saturate(${value}, ${min}, ${max})` : `${to}(${value})`;
}

// Python's numbers are wider than weft's, so a call of the type, such as `int32(a + b)`, wraps or rounds each result.
// biome-ignore format: a table
function expression({ cases: node }: Expression): string {
  const { dtype, src } = node;
  const [a, b, c] = src.map(expression);
  switch (node.op) {
    case "CONST": return constant(dtype, node.arg);
    case "VARIABLE": case "BUFFER": return identifier(node.arg.name);
    case "LOAD": return c ? `(${a}[${b}] if ${c} else ${constant(dtype, 0)})` : `${a}[${b}]`;
    case "ADD": return `${dtype}(${a} + ${b})`;
    case "MUL": return `${dtype}(${a} * ${b})`;
    case "DIV": case "IDIV": return `${dtype}(${node.op.toLowerCase()}(${a}, ${b}))`;
    case "SQRT": return `${dtype}(root(${a}))`;
    case "AND": return `(${a} & ${b})`;
    case "OR": return `(${a} | ${b})`;
    case "XOR": return `(${a} ^ ${b})`;
    case "SHL": return `${dtype}(${a} << ${b} % ${dtype.bits})`;
    case "SHR": return `(${a} >> ${b} % ${dtype.bits})`;
    case "LT": return `(${a} < ${b})`;
    case "EQ": return `(${a} == ${b})`;
    case "WHERE": return `(${b} if ${a} else ${c})`;
    case "CAST": return cast(a, src[0].dtype, dtype);
    case "BITCAST": return `bitcast(${a}, "${src[0].dtype}", "${dtype}")`;
    default: throw new CompileError(`python: cannot render ${node.op}`);
  }
}

// biome-ignore format: a table
function statement(step: Statement): string[] {
  switch (step.kind) {
    case "let": case "assign": return [`${identifier(step.name)} = ${expression(step.value)}`];
    case "store": return [`${identifier(step.buffer)}[${expression(step.index)}] = ${expression(step.value)}`];
    case "for": return block(`for ${identifier(step.name)} in range(${expression(step.extent)})`, step.body);
    case "if": return block(`if ${expression(step.condition)}`, step.body);
    default: throw new CompileError(`python: cannot render a ${step.kind}`);
  }
}

function block(head: string, body: readonly Statement[]): string[] {
  return [`${head}:`, ...(body.length > 0 ? body.flatMap(statement) : ["pass"]).map((line) => `    ${line}`)];
}

function render({ buffers, scalars, locals, grid, body }: Program) {
  const parameters = [...buffers, ...scalars, ...locals, ...grid].map(({ name }) => identifier(name));
  return { source: ["from prelude import *", ...block(`def kernel(${parameters.join(", ")})`, body)].join("\n") };
}

/** The renderer of Python. */
export const renderer: Renderer<{ source: string }> = { name: "python", target, render };
