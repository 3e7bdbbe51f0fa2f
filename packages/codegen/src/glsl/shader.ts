// A whole fragment shader: its textures and uniforms, and which texel each fragment is.
import { dtypes, vectorOf } from "@weft/dtype";
import type { Rendered } from "../backend.js";
import type { Code } from "../clike/code.js";
import type { Expression, Program, Statement } from "../program.js";
import { ArithmeticPrinter } from "./arithmetic.js";

// The words of `params` before the widths.
const HEADER = 2;

const parameter = (word: number): Code => ({ text: `params[${word >> 2}].${"xyzw"[word & 3]}` });

/**
 * A program as a fragment shader in GLSL ES 3.00.
 * - Each buffer is an RGBA32UI texture whose width is a power of two, with its words in row-major order.
 * - The buffers that it reads are the array of samplers `inputs`, and those that it writes are its colour outputs, both
 *   in the program's order. The outputs are all of one size, and the fragment at texel `p` of them is grid point `p`.
 * - The array of `ivec4` called `params` holds a zero, from which kernels make infinities; the number of grid points;
 *   the base-2 logarithm of each buffer's width; and the bits of each scalar.
 */
export interface GlslCode extends Rendered {}

/** The printer of `glslRenderer`, to extend. It mends GLSL's arithmetic wherever that differs from `execAlu`. */
export class GlslPrinter extends ArithmeticPrinter {
  /** A renderer's `render`, which prints each program with a new instance of this class, or of yours. */
  static get render(): (program: Program) => GlslCode {
    return (program) => ({ source: new this(program).print() });
  }

  readonly #inputs = this.program.buffers.filter(({ written }) => !written);
  readonly #outputs = this.program.buffers.filter(({ written }) => written);

  /** The shader's text. */
  protected print(): string {
    const { name, buffers, scalars, locals, grid, threads = 1 } = this.program;
    if (grid.length !== 1 || locals.length > 0 || threads > 1 || this.#outputs.length === 0) {
      this.unsupported("a kernel that does anything but write its own texel");
    }
    const head = [
      "#version 300 es",
      `// ${this.name(name)}`,
      // A fragment shader's defaults may have only 16 bits.
      ...["float", "int", "usampler2D"].map((type) => `precision highp ${type};`),
      "",
      `uniform ivec4 params[${Math.ceil((HEADER + buffers.length + scalars.length) / 4)}];`,
      ...(this.#inputs.length > 0 ? [`uniform usampler2D inputs[${this.#inputs.length}];`] : []),
      ...this.#outputs.map((output, i) => `layout(location = ${i}) out uvec4 ${this.name(output.name)};`),
    ];
    const point = this.name(grid[0].name);
    const prologue = [
      `int ${point} = (int(gl_FragCoord.y) << ${this.#widthBits(this.#outputs[0].name)}) + int(gl_FragCoord.x);`,
      `if (${parameter(1).text} <= ${point}) discard;`,
      ...scalars.map(({ name, dtype }, i) => {
        const value = this._bitcast(parameter(HEADER + buffers.length + i), dtypes.int32, dtype);
        return `${this.declaration(this.name(name), dtype)} = ${value.text};`;
      }),
    ];
    const main = ["void main() {", ...prologue.map((line) => `  ${line}`), ...this.block(this.program.body), "}"];
    return `${[head.join("\n"), ...this.helpers, main.join("\n")].join("\n\n")}\n`;
  }

  protected override node(node: Expression, sources: readonly Code[]): Code {
    const [memory, , mask] = node.src;
    if (node.op !== "LOAD" || !memory.is("BUFFER")) return super.node(node, sources);
    const { name } = memory.arg;
    const unit = this.#inputs.findIndex((input) => input.name === name);
    if (mask || unit < 0) this.unsupported(mask ? "a masked load" : "a load from an output");
    const texel = vectorOf(node.dtype.element, 4);
    const fetch = (index: Code): Code => {
      const words = { text: `texelFetch(inputs[${unit}], ivec2((a >> 2) & ((1 << b) - 1), a >> (b + 2)), 0)` };
      const define = (): string[] => [
        `int b = ${this.#widthBits(name)};`,
        `return ${this._bitcast(words, dtypes.uint32, texel).text};`,
      ];
      return this._formula(`load4_${name}`, [dtypes.int32], texel, define, [index]);
    };
    if (node.dtype.lanes > 1) return fetch(sources[1]);
    const define = (): string[] => [`return ${fetch({ text: "a" }).text}[a & 3];`];
    return this._formula(`load_${name}`, [dtypes.int32], node.dtype, define, [sources[1]]);
  }

  protected override statement(statement: Statement): string[] {
    if (statement.kind !== "store") return super.statement(statement);
    const { buffer, value, mask } = statement;
    if (value.dtype.lanes !== 4 || mask) this.unsupported("a store of anything but its own texel");
    const words = this._bitcast(this.expression(value), value.dtype, vectorOf(dtypes.uint32, 4));
    return [`${this.name(buffer)} = ${words.text};`];
  }

  #widthBits(buffer: string): string {
    return parameter(HEADER + this.program.buffers.findIndex(({ name }) => name === buffer)).text;
  }
}
