// Ranges of a Response, whose body comes once, in order and in chunks of any size.
import type { Ranges } from "./ranges.js";
import { FileError, type ReadOptions } from "./source.js";

/** Lets go of a body that will not be read. */
export function discard(body: { cancel(): Promise<void> } | null | undefined): void {
  // A stream that has failed rejects this with the same failure, which either was reported or no longer matters.
  body?.cancel().then(undefined, () => {});
}

/** What the server said of a Response that is not `ok`. */
export const refusalOf = ({ status, statusText, url }: Response): string =>
  `the server answered ${`${status} ${statusText}`.trim()}${url && ` for ${url}`}`;

function lengthOf({ headers }: Response): number | undefined {
  const length = headers.get("content-length") ?? "";
  // The length of a compressed body is not that of the file.
  return /^\d+$/.test(length) && (headers.get("content-encoding") ?? "identity") === "identity"
    ? Number(length)
    : undefined;
}

export class StreamRanges implements Ranges {
  readonly size: number | undefined;
  private total: number | undefined;
  private reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  /** The bytes from `position` to `loaded`, which have come and are not yet read. */
  private chunks: Uint8Array[] = [];
  private position = 0;
  private loaded = 0;
  private state: "idle" | "reading" | "closed" = "idle";

  constructor(
    private readonly name: string,
    response: Response,
    private readonly options: ReadOptions,
  ) {
    if (response.bodyUsed || response.body?.locked)
      throw new FileError(`${name}: the Response's body has been read already; fetch it again, or pass a Blob`);
    if (!response.ok) {
      discard(response.body);
      throw new FileError(`${name}: ${refusalOf(response)}`);
    }
    this.total = lengthOf(response);
    // Another origin may hide that it compressed the body, so its length serves only for progress.
    this.size = response.type === "cors" ? undefined : this.total;
    this.reader = response.body?.getReader();
    options.signal?.addEventListener("abort", this.close);
  }

  read(offset: number, length: number, buffer?: Uint8Array): Promise<Uint8Array> {
    return this.alone(offset, async () => {
      // Where the size is unknown the length may be false, so a good part of it must come before all is allocated.
      await this.gather(this.size === undefined ? length / 8 : 0);
      const available = this.reader ? (this.size ?? Infinity) : this.loaded;
      const count = Math.max(Math.min(length, available - offset), 0);
      const bytes = buffer && buffer.length >= count ? buffer : new Uint8Array(count);
      return bytes.subarray(0, await this.advance(count, bytes));
    });
  }

  peek(offset: number, length: number): Promise<Uint8Array> {
    return this.alone(offset, async () => {
      await this.gather(length);
      const bytes = new Uint8Array(Math.min(length, this.loaded - this.position));
      this.copyTo(bytes);
      return bytes;
    });
  }

  readonly close = (): void => {
    this.options.signal?.removeEventListener("abort", this.close);
    discard(this.reader);
    this.chunks = [];
    this.state = "closed";
  };

  /** Skips to the offset and does the work, unless other work is under way. A failure closes the stream. */
  private async alone(offset: number, work: () => Promise<Uint8Array>): Promise<Uint8Array> {
    if (this.options.signal?.aborted) this.close();
    this.assertOpen();
    if (this.state === "reading" || offset < this.position)
      throw new RangeError(`${this.name}: a Response comes once, so its ranges must be read in order, one at a time`);
    this.state = "reading";
    try {
      await this.advance(offset - this.position);
      const bytes = await work();
      this.assertOpen();
      this.state = "idle";
      return bytes;
    } catch (error) {
      this.close();
      throw error;
    }
  }

  private assertOpen(): void {
    this.options.signal?.throwIfAborted();
    if (this.state === "closed") throw new FileError(`${this.name}: the file has been closed`);
  }

  /** Waits until so many bytes are held, or the body has ended. */
  private async gather(length: number): Promise<void> {
    while (this.reader && this.loaded - this.position < length) {
      const { value } = await this.reader.read().catch((cause: unknown) => {
        this.assertOpen();
        const message = `${this.name}: the file is cut short: its download broke off after ${this.loaded} bytes`;
        throw new FileError(message, { cause });
      });
      this.assertOpen();
      if (value) {
        this.chunks.push(value);
        this.loaded += value.length;
        if (this.total !== undefined && this.loaded > this.total) this.total = undefined;
      } else {
        this.reader = undefined;
        this.options.signal?.removeEventListener("abort", this.close);
      }
      if (value || this.total === undefined)
        this.options.onProgress?.({ loaded: this.loaded, total: value ? this.total : this.loaded });
      this.assertOpen();
    }
  }

  /** Fills the target from the chunks that are held. */
  private copyTo(target: Uint8Array): void {
    for (let i = 0, at = 0; at < target.length; at += this.chunks[i++].length) {
      target.set(this.chunks[i].subarray(0, target.length - at), at);
    }
  }

  /** Moves past so many bytes, copying them if there is a target, and says how many there were. */
  private async advance(length: number, target?: Uint8Array): Promise<number> {
    let done = 0;
    while (done < length) {
      await this.gather(1);
      const count = Math.min(length - done, this.loaded - this.position);
      if (count === 0) break;
      if (target) this.copyTo(target.subarray(done, done + count));
      this.drop(count);
      done += count;
    }
    return done;
  }

  private drop(count: number): void {
    let whole = 0;
    let left = count;
    while (whole < this.chunks.length && this.chunks[whole].length <= left) left -= this.chunks[whole++].length;
    this.chunks.splice(0, whole);
    if (left > 0) this.chunks[0] = this.chunks[0].subarray(left);
    this.position += count;
  }
}
