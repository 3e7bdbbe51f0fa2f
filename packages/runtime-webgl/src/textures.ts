// The textures that hold tensors, and a bounded pool of those that are free. All have one format, RGBA32UI: every
// context can draw to it and read it back, and it keeps any bits.
import type { ErrorWatch, Stretch } from "./errors.js";

/** The bytes of a texel. */
export const TEXEL_BYTES = 16;

/** A texture, whose texels are numbered row by row. */
export interface Texture {
  readonly object: WebGLTexture;
  /** The base-2 logarithm of its width. */
  readonly widthBits: number;
  readonly height: number;
  /** A framebuffer that has it alone, made on first use. */
  framebuffer?: WebGLFramebuffer;
  /** When a pool made it. If that stretch failed, it may have no memory. */
  readonly madeIn?: Stretch;
}

/** How many texels it has. */
export const capacityOf = ({ widthBits, height }: Omit<Texture, "object">): number => 2 ** widthBits * height;

function createTexture(gl: WebGL2RenderingContext, widthBits: number, height: number): Texture {
  const object = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, object);
  gl.texStorage2D(gl.TEXTURE_2D, 1, gl.RGBA32UI, 2 ** widthBits, height);
  // With any other filter, a texture of integers is incomplete and reads as zeros.
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
  return { object, widthBits, height };
}

/** Binds a new framebuffer that draws to all the textures. */
export function createFramebuffer(gl: WebGL2RenderingContext, textures: readonly Texture[]): WebGLFramebuffer {
  const framebuffer = gl.createFramebuffer();
  gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
  for (const [i, { object }] of textures.entries()) {
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0 + i, gl.TEXTURE_2D, object, 0);
  }
  gl.drawBuffers(textures.map((_, i) => gl.COLOR_ATTACHMENT0 + i));
  return framebuffer;
}

/** Makes a texture the one that is drawn to and read from. */
export function bindTarget(gl: WebGL2RenderingContext, texture: Texture): void {
  if (texture.framebuffer) gl.bindFramebuffer(gl.FRAMEBUFFER, texture.framebuffer);
  else texture.framebuffer = createFramebuffer(gl, [texture]);
}

/** How many textures the context draws to at once, up to 4. A tiled GPU may have room for fewer of so wide a format. */
export function countOutputs(gl: WebGL2RenderingContext): number {
  const textures = Array.from({ length: 4 }, () => createTexture(gl, 0, 1));
  const count = [4, 2].find((length) => {
    const framebuffer = createFramebuffer(gl, textures.slice(0, length));
    const status = gl.checkFramebufferStatus(gl.FRAMEBUFFER);
    gl.deleteFramebuffer(framebuffer);
    return status === gl.FRAMEBUFFER_COMPLETE;
  });
  for (const { object } of textures) gl.deleteTexture(object);
  return count ?? 1;
}

const MAX_IDLE_TEXTURES = 2048;
// Making one so large takes longer than asking whether that worked, and is what most often does not.
const LARGE_BYTES = 2 ** 24;

/** Gives out textures, and keeps those that come back. */
export class TexturePool {
  /** The most texels of one texture. */
  readonly maxTexels: number;
  /** The longest idle first. */
  readonly #idle = new Set<Texture>();
  readonly #idleByCapacity = new Map<number, Texture[]>();
  #idleBytes = 0;

  constructor(
    private readonly gl: WebGL2RenderingContext,
    private readonly maxIdleBytes: number,
    private readonly errors: ErrorWatch,
  ) {
    // Past a side of 16,384, the index of a word would not fit in an int32.
    const reported = Math.min(gl.getParameter(gl.MAX_TEXTURE_SIZE), ...(gl.getParameter(gl.MAX_VIEWPORT_DIMS) ?? []));
    const side = Math.min(Math.max(2048, reported), 2 ** 14);
    this.maxTexels = 4 ** Math.floor(Math.log2(side));
  }

  /**
   * A texture of at least so many texels. It is nearly square, since GPUs shade and cache in blocks, and has one of
   * eight heights in each power of two, so that sizes which differ a little share textures.
   */
  take(texels: number): Texture {
    const widthBits = Math.ceil(Math.log2(texels) / 2);
    const rows = Math.ceil(texels / 2 ** widthBits);
    const step = 2 ** Math.max(0, Math.floor(Math.log2(rows)) - 3);
    const height = Math.ceil(rows / step) * step;
    const capacity = capacityOf({ widthBits, height });
    const idle = this.#idleByCapacity.get(capacity)?.pop();
    if (idle) return this.#removed(idle);
    const isLarge = capacity * TEXEL_BYTES >= LARGE_BYTES;
    // In a stretch of its own, its failure spoils nothing else.
    if (isLarge) this.check();
    const madeIn = this.errors.current;
    madeIn.isRisky = true;
    const texture = { ...createTexture(this.gl, widthBits, height), madeIn };
    if (isLarge) this.check();
    return texture;
  }

  /** Asks about the calls so far. After an error, the idle textures go: they may be unsound, and they take up room. */
  check(): void {
    if (!this.errors.ask()) return;
    for (const texture of this.#idle) this.#delete(this.#removed(texture));
    this.#idleByCapacity.clear();
  }

  /** Takes a texture back. Work that was already issued on it still finishes. */
  give(texture: Texture): void {
    const capacity = capacityOf(texture);
    if (texture.madeIn?.error || capacity * TEXEL_BYTES > this.maxIdleBytes) {
      this.#delete(texture);
      return;
    }
    const peers = this.#idleByCapacity.get(capacity) ?? [];
    peers.push(texture);
    this.#idleByCapacity.set(capacity, peers);
    this.#idle.add(texture);
    this.#idleBytes += capacity * TEXEL_BYTES;
    for (const oldest of this.#idle) {
      if (this.#idleBytes <= this.maxIdleBytes && this.#idle.size <= MAX_IDLE_TEXTURES) return;
      this.#idleByCapacity.get(capacityOf(oldest))?.shift();
      this.#delete(this.#removed(oldest));
    }
  }

  #removed(texture: Texture): Texture {
    this.#idle.delete(texture);
    this.#idleBytes -= capacityOf(texture) * TEXEL_BYTES;
    return texture;
  }

  #delete({ object, framebuffer }: Texture): void {
    this.gl.deleteFramebuffer(framebuffer ?? null);
    this.gl.deleteTexture(object);
  }
}
