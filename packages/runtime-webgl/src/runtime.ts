// Buffers, kernels and launches. A call checks its arguments and returns; its work is issued at once, or else waits its
// turn behind a shader that is still compiling. WebGL keeps that order, so a freed texture can be given out again at once.
import { DeviceError, type Launch, type Program, type Runtime } from "@weft/codegen";
import type { GlslCode } from "@weft/codegen/glsl";
import { type DType, dtypes, type HostArray } from "@weft/dtype";
import { ErrorWatch, type Stretch } from "./errors.js";
import { Compiler, Kernel } from "./kernel.js";
import { capacityOf, TEXEL_BYTES, type Texture, TexturePool } from "./textures.js";
import { countWords, download, toWords, upload } from "./transfer.js";
import { fence, Poller } from "./waiting.js";

/** Elements in a context's memory. */
export class Handle {
  isFreed = false;
  /** Taken on first use, so that work which waits for a shader holds no memory. */
  texture: Texture | undefined;
  /** The work that the contents came from, if it has failed or may yet turn out to have. */
  origin: Pick<Stretch, "error"> | undefined;

  constructor(
    readonly owner: WebGlRuntime,
    readonly dtype: DType,
    readonly length: number,
  ) {}

  /** Why the contents are not to be trusted, as far as is known. */
  get error(): DeviceError | undefined {
    return this.origin?.error ?? this.texture?.madeIn?.error;
  }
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
  readonly #errors: ErrorWatch;
  #lost: DeviceError | undefined;

  constructor(
    private readonly gl: WebGL2RenderingContext,
    poolBytes: number,
  ) {
    this.#errors = new ErrorWatch(gl);
    this.#pool = new TexturePool(gl, poolBytes, this.#errors);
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
    // The `slice` of a Node Buffer is a view, but `toWords` copies bytes anyway.
    const words = toWords(this.#backlog.length > 0 && dtype.bits >= 32 ? data.slice() : data);
    this.#inTurn(() => {
      this.#fit(handle, handle.texture ? capacityOf(handle.texture) : texelsOf(handle));
      handle.origin = this.#origin();
      if (!handle.error) upload(this.gl, this.#textureOf(handle), words);
    });
  }

  async read(handle: Handle): Promise<HostArray> {
    const { dtype, length } = this.#own(handle);
    return this.#whenDone([handle], () => {
      const end = download(this.gl, this.#textureOf(handle), dtype, length);
      const copying = this.#errors.current;
      return () => {
        const elements = end();
        // A copy that failed leaves nothing but zeros.
        if (elements.some(Boolean)) return elements;
        const ending = this.#errors.current;
        this.#pool.check();
        this.#assertAlive();
        const error = copying.error ?? ending.error;
        if (error) throw error;
        return elements;
      };
    });
  }

  compile(code: GlslCode, program: Program): Kernel {
    if (typeof code?.source !== "string") throw new DeviceError("webgl: the renderer gave no GLSL source");
    this.#assertAlive();
    return new Kernel(this.#compiler, code, program);
  }

  release(kernel: Kernel): void {
    this.#inTurn(() => kernel.release());
  }

  run(given: readonly Launch<Handle, Kernel>[]): void {
    this.#assertAlive();
    const launches = given.map((launch) => ({ ...launch, kernel: launch.kernel.current() }));
    for (const { buffers } of launches) for (const handle of buffers) this.#own(handle);
    const compiling = launches.flatMap(({ kernel }) => kernel.pending ?? []);
    const issue = (): void => {
      for (const launch of launches) this.#launch(launch);
      this.gl.flush();
    };
    this.#inTurn(issue, compiling.length > 0 ? Promise.all(compiling) : undefined);
  }

  async finish(handle?: Handle): Promise<void> {
    return this.#whenDone(handle ? [handle] : [], () => () => undefined);
  }

  /** Rejects if what made any of the buffers failed. It waits for the GPU only if that is in doubt. */
  confirm(handles: readonly Handle[]): Promise<void> {
    const started = (): Promise<void> | undefined =>
      handles.some(({ origin, error }) => error ?? origin === this.#errors.current)
        ? this.#judged(handles, () => () => undefined)
        : undefined;
    return new Promise((resolve) => this.#inTurn(() => resolve(started())));
  }

  #launch(launch: Launch<Handle, Kernel>): void {
    const { kernel, buffers } = launch;
    const outputs = buffers.filter((_, i) => kernel.written[i]);
    // A launch writes all that matters of its outputs, so each can trade its texture for one as large as the others'.
    const texels = Math.max(...outputs.map((each) => (each.texture ? capacityOf(each.texture) : texelsOf(each))));
    for (const output of outputs) {
      output.origin = undefined;
      this.#fit(output, texels);
    }
    const textures = buffers.map((handle) => this.#textureOf(handle));
    const error = kernel.error ?? buffers.find((handle) => handle.error)?.error;
    if (!error && !kernel.hasDrawn) this.#errors.current.isRisky = true;
    for (const output of outputs) output.origin = error ? { error } : this.#origin();
    if (!error) kernel.draw(launch, textures);
  }

  /** Gives a buffer whose contents are to be replaced a sound texture of a size. */
  #fit(handle: Handle, texels: number): void {
    const { texture } = handle;
    if (texture && capacityOf(texture) === texels && !texture.madeIn?.error) return;
    if (texture) this.#pool.give(texture);
    handle.texture = this.#pool.take(texels);
  }

  /** The origin of what is written now. */
  #origin(): Stretch | undefined {
    const { current } = this.#errors;
    return current.isRisky ? current : undefined;
  }

  #whenDone<T>(handles: readonly Handle[], start: () => () => T): Promise<T> {
    return new Promise((resolve) => this.#inTurn(() => resolve(this.#judged(handles, start))));
  }

  /** Calls `start`, and what that gives once the GPU is done. Rejects if the buffers are not to be trusted. */
  async #judged<T>(handles: readonly Handle[], start: () => () => T): Promise<T> {
    this.#assertAlive();
    for (const { error } of handles) if (error) throw error;
    // They may be written again meanwhile.
    const origins = handles.map(({ origin }) => origin);
    const end = start();
    const stretch = this.#origin();
    await fence(this.gl, this.#poller);
    this.#assertAlive();
    if (stretch === this.#errors.current) this.#pool.check();
    this.#assertAlive();
    // It frees what `start` took, so it comes first.
    const result = end();
    this.#assertAlive();
    for (const origin of origins) if (origin?.error) throw origin.error;
    return result;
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

  #own(handle: unknown): Handle {
    if (handle instanceof Handle && handle.owner === this && !handle.isFreed) return handle;
    throw new DeviceError("webgl: this buffer was freed, or is of another device; move a tensor with to(device)");
  }
}
