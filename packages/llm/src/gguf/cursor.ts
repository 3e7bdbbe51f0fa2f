// Reads the fields of a GGUF header in order. The header does not tell its length, so it comes a window at a time.
import type { Ranges } from "@weft/nn/files";
import { GgufError } from "../errors.js";

/** The largest vocabularies take a tenth of this. A count that needs more is false, whatever the file's size. */
const MAX_HEADER = 1 << 27;

/** The first window is short, so that a bad download is known from its first bytes. */
const FIRST_WINDOW = 1 << 12;
const LARGEST_WINDOW = 1 << 20;

/** The bytes of a length or a count. */
export const LENGTH = 8;

const decoder = /* @__PURE__ */ new TextDecoder("utf-8", { ignoreBOM: true });

export class Cursor {
  /** What is being read, for errors. */
  subject = "the header";
  private window: Uint8Array = new Uint8Array(0);
  private view = new DataView(this.window.buffer);
  /** Where the window begins in the file, and the next field in the window. */
  private base = 0;
  private at = 0;

  constructor(
    private readonly name: string,
    private readonly file: Ranges,
  ) {}

  get position(): number {
    return this.base + this.at;
  }

  refuse(cause: string): never {
    throw new GgufError(`${this.name}: ${cause}`);
  }

  /** Throws unless so many more bytes can be in the header. `claim` says what needs them. */
  assertRoom(bytes: number, claim: string, size = this.file.size): void {
    if (size !== undefined && this.position + bytes > size)
      this.refuse(
        `the file is cut short or damaged: ${claim}, but only ${size - this.position} of its ${size} bytes are left`,
      );
    if (this.position + bytes > MAX_HEADER)
      this.refuse(`the file is damaged: ${claim}, which is too large for a header, whose limit is ${MAX_HEADER} bytes`);
  }

  /** Makes the window hold the next bytes. */
  private async need(bytes: number): Promise<void> {
    if (this.at + bytes <= this.window.length) return;
    const claim = `${this.subject} needs ${bytes} more bytes`;
    this.assertRoom(bytes, claim);
    const ahead = Math.min(Math.max(4 * this.window.length, FIRST_WINDOW), LARGEST_WINDOW);
    this.window = await this.file.peek(this.position, Math.max(bytes, ahead));
    this.view = new DataView(this.window.buffer, this.window.byteOffset, this.window.length);
    this.base = this.position;
    this.at = 0;
    if (this.window.length < bytes) this.assertRoom(bytes, claim, this.base + this.window.length);
  }

  /** A copy of the next bytes, which is aligned for any typed array. */
  async bytes(length: number): Promise<ArrayBuffer> {
    await this.need(length);
    this.at += length;
    return this.window.slice(this.at - length, this.at).buffer;
  }

  async uint32(): Promise<number> {
    await this.need(4);
    this.at += 4;
    return this.view.getUint32(this.at - 4, true);
  }

  /** Past 2^53 this rounds, and is too large for any file all the same. */
  async uint64(): Promise<number> {
    await this.need(LENGTH);
    this.at += LENGTH;
    return this.lengthAt(this.at - LENGTH);
  }

  async string(): Promise<string> {
    return decoder.decode(await this.bytes(await this.uint64()));
  }

  async strings(count: number): Promise<string[]> {
    const batches: string[][] = [];
    for (let left = count; left > 0; left -= batches[batches.length - 1].length) {
      await this.need(LENGTH);
      await this.need(LENGTH + this.lengthAt(this.at));
      batches.push(this.stringsInWindow(left));
    }
    const none: string[] = [];
    return none.concat(...batches);
  }

  private lengthAt(at: number): number {
    return this.view.getUint32(at, true) + this.view.getUint32(at + 4, true) * 2 ** 32;
  }

  /**
   * The next strings, as many as the window holds whole. A call to the decoder costs far more than a short string's bytes,
   * so they are joined by NULs, decoded at once and split. A string with a NUL of its own is decoded apart.
   */
  private stringsInWindow(limit: number): string[] {
    const { window } = this;
    const joined = new Uint8Array(
      Math.min(window.length - this.at, Math.max(LARGEST_WINDOW, this.lengthAt(this.at) + LENGTH)),
    );
    const stop = this.at + joined.length;
    const apart = new Map<number, string>();
    let { at } = this;
    let filled = 0;
    for (let i = 0; i < limit && at + LENGTH <= stop; i++) {
      const start = at + LENGTH;
      const end = start + this.lengthAt(at);
      if (end > stop) break;
      let hasNul = false;
      for (let j = start; j < end; j++) {
        joined[filled + j - start] = window[j];
        if (window[j] === 0) hasNul = true;
      }
      if (hasNul) apart.set(i, decoder.decode(window.slice(start, end)));
      else filled += end - start;
      joined[filled++] = 0;
      at = end;
    }
    this.at = at;
    const strings = decoder.decode(joined.subarray(0, filled - 1)).split("\0");
    for (const [i, text] of apart) strings[i] = text;
    return strings;
  }
}
