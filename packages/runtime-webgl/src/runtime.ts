// Buffers, kernels and launches. A call checks its arguments and returns; its work is issued at once, or else waits its
// turn behind a shader that is still compiling. WebGL keeps that order, so a freed texture can be given out again at once.
import { DeviceError, type Launch, type Program, type Runtime } from "@weft/codegen";
import type { GlslCode } from "@weft/codegen/glsl";
import { type DType, dtypes, type HostArray } from "@weft/dtype";
import { Compiler, Kernel } from "./kernel.js";
import { capacityOf, TEXEL_BYTES, type Texture, TexturePool } from "./textures.js";
import { countWords, download, toWords, upload } from "./transfer.js";
import { fence, Poller } from "./waiting.js";

/** Elements in a context's memory. */
export class Handle {
  isFreed = false;
  /** Taken on first use, so that work which waits for a shader holds no memory. */
  texture: Texture | undefined;
  /** Set if the contents came from a shader that did not compile. */
  error: DeviceError | undefined;

  constructor(
    readonly owner: WebGlRuntime,
    readonly dtype: DType,
    readonly length: number,
  ) {}
}

const texelsOf = ({ dtype, length }: Pick<Handle, "dtype" | "length">): number =>
  Math.ceil(countWords(dtype, length) / 4);

/** Runs fragment shaders on a WebGL2 context. */
export class WebGlRuntime implements Runtime<GlslCode, Handle, Kernel> {
  readonly maxBufferBytes: number;
  readonly #poller = new Poller();
  readonly #pool: TexturePool;
  readonly #compiler: Compiler;
  /** The calls that wait, of which the first is waiting for its shaders. */
  #backlog: { readonly issue: () => void; readonly after?: Promise<unknown> }[] = [];
  #firstDraws = 0;
  /** How many textures had been made and kernels drawn with when the context last said that all was well. */
  #vouchedFor = 0;
  #lost: DeviceError | undefined;

  constructor(
    private readonly gl: WebGL2RenderingContext,
    poolBytes: number,
  ) {
    this.#pool = new TexturePool(gl, poolBytes);
    this.#compiler = new Compiler(gl, this.#poller);
    this.maxBufferBytes = this.#pool.maxTexels * TEXEL_BYTES;
  }

  /** Ends the context and frees all its memory. */
  destroy(): void {
    this.#lose("it was destroyed");
  }

  alloc(dtype: DType, length: number): Handle {
    this.#assertAlive();
    if (dtype === dtypes.float64)
      throw new DeviceError("webgl: WebGL2 has no float64; use float32, or the Wasm device");
    if (!Number.isInteger(length) || length < 1 || texelsOf({ dtype, length }) > this.#pool.maxTexels) {
      const most = (4 * this.#pool.maxTexels) / countWords(dtype, 1);
      throw new DeviceError(
        `webgl: a texture of this context holds from 1 to ${most} elements of ${dtype}, not ${length}`,
      );
    }
    return new Handle(this, dtype, length);
  }

  free(handle: Handle): void {
    this.#own(handle).isFreed = true;
    this.#inTurn(() => handle.texture && this.#pool.give(handle.texture));
  }

  write(handle: Handle, data: HostArray): void {
    const { dtype, length } = this.#own(handle);
    if (data.length !== length || data.byteLength !== (length * dtype.bits) / 8) {
      throw new DeviceError(`webgl: cannot write ${data[Symbol.toStringTag]}(${data.length}) to ${length} ${dtype}`);
    }
    this.#assertAlive();
    const words = toWords(this.#backlog.length > 0 ? data.slice() : data);
    this.#inTurn(() => {
      handle.error = undefined;
      upload(this.gl, this.#textureOf(handle), words);
    });
  }

  async read(handle: Handle): Promise<HostArray> {
    const { dtype, length } = this.#own(handle);
    const elements = await this.#whenDone(handle, () => download(this.gl, this.#textureOf(handle), dtype, length));
    // A copy that failed leaves nothing but zeros.
    if (!elements.some(Boolean)) this.#assertNoError();
    return elements;
  }

  compile(code: GlslCode, program: Program): Kernel {
    if (typeof code?.source !== "string") throw new DeviceError("webgl: the renderer gave no GLSL source");
    this.#assertAlive();
    return new Kernel(this.#compiler, code, program);
  }

  release(kernel: Kernel): void {
    this.#inTurn(() => kernel.release(), kernel.pending);
  }

  run(launches: readonly Launch<Handle, Kernel>[]): void {
    this.#assertAlive();
    for (const { buffers } of launches) for (const handle of buffers) this.#own(handle);
    const compiling = launches.flatMap(({ kernel }) => kernel.pending ?? []);
    const issue = (): void => {
      for (const launch of launches) this.#launch(launch);
      this.gl.flush();
    };
    this.#inTurn(issue, compiling.length > 0 ? Promise.all(compiling) : undefined);
  }

  async finish(handle?: Handle): Promise<void> {
    return this.#whenDone(handle, () => () => undefined);
  }

  #launch(launch: Launch<Handle, Kernel>): void {
    const { kernel, buffers } = launch;
    const outputs = buffers.filter((_, i) => kernel.written[i]);
    const error = kernel.error ?? buffers.find((handle, i) => handle.error && !kernel.written[i])?.error;
    // A launch writes all that matters of its outputs, so each can trade its texture for one as large as the others'.
    const texels = Math.max(...outputs.map((each) => (each.texture ? capacityOf(each.texture) : texelsOf(each))));
    for (const output of outputs) {
      output.error = error;
      if (output.texture && capacityOf(output.texture) === texels) continue;
      if (output.texture) this.#pool.give(output.texture);
      output.texture = this.#pool.take(texels);
    }
    const textures = buffers.map((handle) => this.#textureOf(handle));
    if (error) return;
    if (!kernel.hasDrawn) this.#firstDraws++;
    kernel.draw(launch, textures);
  }

  /** Calls `start` in its turn, and what that gives once the GPU is done. Rejects if the result is not to be trusted. */
  async #whenDone<T>(handle: Handle | undefined, start: () => () => T): Promise<T> {
    const { gl } = this;
    const started = async (): Promise<T> => {
      this.#assertAlive();
      if (handle?.error) throw handle.error;
      const end = start();
      const made = this.#pool.created + this.#firstDraws;
      await fence(gl, this.#poller);
      this.#assertAlive();
      if (made > this.#vouchedFor) this.#assertNoError();
      this.#vouchedFor = Math.max(made, this.#vouchedFor);
      const result = end();
      this.#assertAlive();
      return result;
    };
    return new Promise((resolve) => this.#inTurn(() => resolve(started())));
  }

  /** Issues a call after the earlier ones, and after `after`, which must not reject. */
  #inTurn(issue: () => void, after?: Promise<unknown>): void {
    if (this.#backlog.length === 0 && !after) issue();
    else if (this.#backlog.push({ issue, after }) === 1) void this.#drain();
  }

  async #drain(): Promise<void> {
    // This also meets the calls that are added meanwhile.
    for (const { issue, after } of this.#backlog) {
      if (after) await after;
      try {
        issue();
      } catch (error) {
        this.#lose(String(error));
      }
    }
    this.#backlog = [];
  }

  #textureOf(handle: Handle): Texture {
    handle.texture ??= this.#pool.take(texelsOf(handle));
    return handle.texture;
  }

  #lose(reason: string): void {
    this.#lost ??= new DeviceError(
      `webgl: the context is lost (${reason}), and its tensors with it; make a new device with \`await webgl()\``,
    );
    this.gl.getExtension("WEBGL_lose_context")?.loseContext();
  }

  #assertAlive(): void {
    if (!this.#lost && this.gl.isContextLost()) this.#lose("the browser took it back");
    if (this.#lost) throw this.#lost;
  }

  /** Asking waits for the browser's GPU process, so it is done only where something may have failed. */
  #assertNoError(): void {
    const { gl } = this;
    const code = gl.getError();
    // There is no telling which call failed, and so which tensors hold zeros.
    if (code !== gl.NO_ERROR && !gl.isContextLost()) {
      this.#lose(code === gl.OUT_OF_MEMORY ? "it ran out of memory" : `it refused a call with error ${code}`);
    }
    this.#assertAlive();
  }

  #own(handle: unknown): Handle {
    if (handle instanceof Handle && handle.owner === this && !handle.isFreed) return handle;
    throw new DeviceError("webgl: this buffer was freed, or is of another device; move a tensor with to(device)");
  }
}
