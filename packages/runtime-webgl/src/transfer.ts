// Moves elements between typed arrays and textures.
import { arrayTypeOf, type DType, type HostArray } from "@weft/dtype";
import { bindTarget, TEXEL_BYTES, type Texture } from "./textures.js";

/** How many words the elements take: two for each of 64 bits, and otherwise one. */
export const countWords = ({ bits }: DType, length: number): number => (bits === 64 ? 2 * length : length);

/** The elements as words. Those of 32 or 64 bits are not copied. */
export function toWords({ buffer, byteOffset, byteLength, length }: HostArray): Uint32Array {
  if (byteLength >= 4 * length) return new Uint32Array(buffer, byteOffset, byteLength / 4);
  if (byteLength === length) return new Uint32Array(new Uint8Array(buffer, byteOffset, length));
  return new Uint32Array(new Uint16Array(buffer, byteOffset, length));
}

/** Copies words to the start of a texture. */
export function upload(gl: WebGL2RenderingContext, { object, widthBits }: Texture, words: Uint32Array): void {
  const width = 2 ** widthBits;
  const rows = Math.floor(words.length / 4 / width);
  const copy = (y: number, columns: number, height: number, source: Uint32Array): void =>
    gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, y, columns, height, gl.RGBA_INTEGER, gl.UNSIGNED_INT, source);
  gl.bindTexture(gl.TEXTURE_2D, object);
  if (rows > 0) copy(0, width, rows, words);
  const rest = words.subarray(4 * width * rows);
  if (rest.length === 0) return;
  const texels = new Uint32Array(Math.ceil(rest.length / 4) * 4);
  texels.set(rest);
  copy(rows, texels.length / 4, 1, texels);
}

/** Starts to copy a texture's first elements to a buffer. Call the result once a later fence has passed, so as not to block. */
export function download(gl: WebGL2RenderingContext, texture: Texture, dtype: DType, length: number): () => HostArray {
  const [width, count] = [2 ** texture.widthBits, countWords(dtype, length)];
  const rows = Math.ceil(count / 4 / width);
  const staging = gl.createBuffer();
  bindTarget(gl, texture);
  gl.bindBuffer(gl.PIXEL_PACK_BUFFER, staging);
  gl.bufferData(gl.PIXEL_PACK_BUFFER, width * rows * TEXEL_BYTES, gl.STREAM_READ);
  gl.readPixels(0, 0, width, rows, gl.RGBA_INTEGER, gl.UNSIGNED_INT, 0);
  return () => {
    const words = new Uint32Array(count);
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, staging);
    gl.getBufferSubData(gl.PIXEL_PACK_BUFFER, 0, words);
    gl.deleteBuffer(staging);
    const { buffer } = dtype.bits >= 32 ? words : new (dtype.bits === 8 ? Uint8Array : Uint16Array)(words);
    return new (arrayTypeOf(dtype))(buffer);
  };
}
