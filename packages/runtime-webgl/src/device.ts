// The WebGL2 device: its options, and how a context is found.
import { type Device, DeviceError, type Renderer, verifyTarget } from "@weft/codegen";
import { type GlslCode, glslRenderer } from "@weft/codegen/glsl";
import { WebGlRuntime } from "./runtime.js";
import { countOutputs } from "./textures.js";

/** Options for `webgl`. */
export interface WebGlOptions {
  /** Which GPU to ask for. By default "high-performance". */
  readonly powerPreference?: "low-power" | "high-performance";
  /** The most bytes of freed textures that are kept for reuse. By default 256 MiB. */
  readonly poolBytes?: number;
  /** Takes the place of `glslRenderer()` with all that the context has. */
  readonly renderer?: Renderer<GlslCode>;
}

/** A device that runs kernels with WebGL2. */
export interface WebGlDevice extends Device<GlslCode> {
  /** The GPU and its driver, as far as the browser names them. */
  readonly adapter: string;
  /** Gives up the context, and with it every tensor on it. */
  destroy(): void;
}

function check(options: WebGlOptions): void {
  if (Object.prototype.toString.call(options) !== "[object Object]") {
    throw new TypeError(`webgl: expected options such as { poolBytes }, but got ${String(options)}`);
  }
  const { renderer, powerPreference = "low-power", poolBytes = 0 } = options;
  if (renderer !== undefined && (typeof renderer?.render !== "function" || !renderer.target?.texels)) {
    throw new TypeError(
      "webgl: renderer must be a Renderer whose target has texels, such as the result of glslRenderer()",
    );
  }
  if (renderer) verifyTarget(renderer.target, "webgl");
  if (!["low-power", "high-performance"].includes(powerPreference)) {
    throw new RangeError(`webgl: powerPreference must be "low-power" or "high-performance", but is ${powerPreference}`);
  }
  if (typeof poolBytes !== "number" || !(poolBytes >= 0)) {
    throw new RangeError(`webgl: poolBytes must be a number of at least 0, but is ${poolBytes}`);
  }
}

interface Canvas {
  getContext(kind: "webgl2", attributes: WebGLContextAttributes): WebGL2RenderingContext | null;
}

function createContext(powerPreference: WebGLPowerPreference): WebGL2RenderingContext {
  const attributes: WebGLContextAttributes = { powerPreference, antialias: false, depth: false };
  const inPage = typeof document !== "undefined";
  if (!inPage && typeof OffscreenCanvas === "undefined") {
    const where = "a page, or a worker that has OffscreenCanvas";
    throw new DeviceError(
      `webgl: this device needs a browser (${where}); in Node use webgpu() or the default Wasm device`,
    );
  }
  // Some browsers have an OffscreenCanvas without WebGL, so a page uses an element.
  const canvas: Canvas = inPage ? document.createElement("canvas") : new OffscreenCanvas(1, 1);
  const gl = Object.assign(canvas, { width: 1, height: 1 }).getContext("webgl2", attributes);
  if (gl && !gl.isContextLost()) return gl;
  throw new DeviceError(
    "webgl: the browser gives no WebGL2 context; turn on its hardware acceleration, or use the default Wasm device",
  );
}

/** A new WebGL2 device, with a context of its own. Rejects with a `DeviceError` if there is none to be had. */
export async function webgl(options: WebGlOptions = {}): Promise<WebGlDevice> {
  check(options);
  const { powerPreference = "high-performance", poolBytes = 2 ** 28 } = options;
  const gl = createContext(powerPreference);
  const maxBuffers = Math.max(16, gl.getParameter(gl.MAX_TEXTURE_IMAGE_UNITS));
  const renderer = options.renderer ?? glslRenderer({ maxBuffers, maxOutputs: countOutputs(gl) });
  const names = gl.getExtension("WEBGL_debug_renderer_info");
  const adapter = gl.getParameter(names?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER) || "unnamed adapter";
  const runtime = new WebGlRuntime(gl, poolBytes);
  return { name: "webgl", renderer, runtime, adapter, destroy: () => runtime.destroy() };
}
