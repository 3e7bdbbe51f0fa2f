// A compiled shader, and one draw of it. `GlslCode` says what the shader expects.
import { DeviceError, type Launch, type Program } from "@weft/codegen";
import type { GlslCode } from "@weft/codegen/glsl";
import { bindTarget, createFramebuffer, type Texture } from "./textures.js";
import { fence, type Poller } from "./waiting.js";

// One triangle that covers the viewport.
const VERTEX_SHADER = `#version 300 es
void main() {
  gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);
}`;

// In instructions. A longer launch is drawn in bands, since a system resets a GPU that does not answer for seconds.
const MAX_DRAW_WORK = 2 ** 32;

function compileShader(gl: WebGL2RenderingContext, type: GLenum, source: string): WebGLShader | null {
  const shader = gl.createShader(type);
  if (shader) {
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
  }
  return shader;
}

/** What all the kernels of a context share. */
export class Compiler {
  readonly vertexShader: WebGLShader | null;
  readonly #parallel: KHR_parallel_shader_compile | null;

  constructor(
    readonly gl: WebGL2RenderingContext,
    private readonly poller: Poller,
  ) {
    this.vertexShader = compileShader(gl, gl.VERTEX_SHADER, VERTEX_SHADER);
    this.#parallel = gl.getExtension("KHR_parallel_shader_compile");
  }

  /** Resolves when asking about the program will no longer block. */
  async linked(program: WebGLProgram): Promise<void> {
    const { gl, poller } = this;
    const status = this.#parallel?.COMPLETION_STATUS_KHR;
    if (status) return poller.until(() => gl.getProgramParameter(program, status) !== false);
    // By then the plan's other kernels have been started too, and the fence comes after them all.
    await undefined;
    return fence(gl, poller);
  }
}

/** A program that is compiled, or soon will be. */
export class Kernel {
  /** Set until the compilation has ended. It never rejects. */
  pending: Promise<void> | undefined;
  /** Set if the compilation has failed. */
  error: DeviceError | undefined;
  hasDrawn = false;
  /** For each buffer, whether it is an output. */
  readonly written: readonly boolean[];
  readonly #gl: WebGL2RenderingContext;
  readonly #object: WebGLProgram;
  readonly #isFloat: readonly boolean[];
  readonly #words: Int32Array;
  readonly #floats: Float32Array;
  #params: WebGLUniformLocation | null = null;
  readonly #again: () => Kernel;
  #latest: Kernel = this;

  constructor(compiler: Compiler, code: GlslCode, program: Program) {
    const { source } = code;
    const { name, buffers, scalars } = program;
    this.#again = () => new Kernel(compiler, code, program);
    const { gl, vertexShader } = compiler;
    this.#gl = gl;
    this.written = buffers.map(({ written }) => written);
    this.#isFloat = scalars.map(({ dtype }) => dtype.kind === "float");
    this.#words = new Int32Array(Math.ceil((2 + buffers.length + scalars.length) / 4) * 4);
    this.#floats = new Float32Array(this.#words.buffer);
    const fragmentShader = compileShader(gl, gl.FRAGMENT_SHADER, source);
    this.#object = gl.createProgram();
    // There are none once the context is lost, which the runtime reports.
    if (!this.#object || !vertexShader || !fragmentShader) return;
    gl.attachShader(this.#object, vertexShader);
    gl.attachShader(this.#object, fragmentShader);
    gl.linkProgram(this.#object);
    this.pending = compiler.linked(this.#object).then(() => {
      this.pending = undefined;
      if (gl.getProgramParameter(this.#object, gl.LINK_STATUS)) this.#locateUniforms();
      else {
        const advice =
          "if you chose the renderer, check that its target suits this context, and otherwise report a bug";
        const log = gl.getShaderInfoLog(fragmentShader) || gl.getProgramInfoLog(this.#object) || "";
        this.error = new DeviceError(`webgl: cannot compile ${name}; ${advice}. ${log.replaceAll("\0", "").trim()}`);
        gl.deleteProgram(this.#object);
      }
      gl.deleteShader(fragmentShader);
    });
  }

  /** The kernel to launch now. It is compiled afresh if the last attempt failed, perhaps only for want of memory. */
  current(): Kernel {
    if (this.#latest.error) this.#latest = this.#again();
    return this.#latest;
  }

  /** Runs a launch on the textures of its buffers. The outputs must be of one size. */
  draw({ grid: [points], scalars, work }: Launch, textures: readonly Texture[]): void {
    const gl = this.#gl;
    gl.useProgram(this.#object);
    this.hasDrawn = true;
    this.#words[1] = points;
    const outputs: Texture[] = [];
    for (const [i, texture] of textures.entries()) {
      this.#words[2 + i] = texture.widthBits;
      if (this.written[i]) outputs.push(texture);
      else {
        gl.activeTexture(gl.TEXTURE0 + i - outputs.length);
        gl.bindTexture(gl.TEXTURE_2D, texture.object);
      }
    }
    for (const [i, value] of scalars.entries()) {
      (this.#isFloat[i] ? this.#floats : this.#words)[2 + textures.length + i] = Number(value);
    }
    gl.uniform4iv(this.#params, this.#words);

    const shared = outputs.length > 1 ? createFramebuffer(gl, outputs) : undefined;
    if (!shared) bindTarget(gl, outputs[0]);
    const width = 2 ** outputs[0].widthBits;
    const rows = Math.ceil(points / width);
    const band = Math.ceil(rows / Math.max(1, Math.ceil(work / MAX_DRAW_WORK)));
    for (let y = 0; y < rows; y += band) {
      if (y > 0) gl.flush();
      gl.viewport(0, y, width, Math.min(band, rows - y));
      gl.drawArrays(gl.TRIANGLES, 0, 3);
    }
    if (shared) gl.deleteFramebuffer(shared);
  }

  /** Frees the program, once its compilation has ended. */
  release(): void {
    const latest = this.#latest;
    void Promise.resolve(latest.pending).then(() => this.#gl.deleteProgram(latest.#object));
  }

  #locateUniforms(): void {
    const gl = this.#gl;
    const units = this.written.filter((written) => !written).map((_, unit) => unit);
    gl.useProgram(this.#object);
    this.#params = gl.getUniformLocation(this.#object, "params");
    if (units.length > 0) gl.uniform1iv(gl.getUniformLocation(this.#object, "inputs"), units);
  }
}
