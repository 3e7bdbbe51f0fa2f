// A mesh's memory: each of its buffers is a buffer on each device, and reading one gathers them.
import { type Device, DeviceError, type Runtime } from "@weft/codegen";
import { arrayTypeOf, type DType, dtypes, type HostArray } from "@weft/dtype";
import { download, Storage } from "../device/storage.js";
import { storageOf } from "../lazy/compute.js";
import { Value } from "../lazy/value.js";
import type { Columns } from "./layout.js";

/** Where a buffer's elements are. */
export type Contents =
  /** They wait on the host until their first use says how to split them, so that no device ever holds them all. */
  | { readonly kind: "host"; readonly data: HostArray }
  /** The buffer holds each part. Without `columns`, each is the whole. */
  | { readonly kind: "parts"; readonly columns: Columns | undefined; readonly parts: readonly (Value | undefined)[] }
  | { readonly kind: "failed"; readonly error: unknown };

/** One buffer of a mesh. It has no contents until it is written or computed. */
export interface MeshBuffer {
  readonly dtype: DType;
  readonly length: number;
  contents: Contents | undefined;
}

/** Gives a buffer other contents, or none, and lets go of the parts that it had. */
export function replaceContents(buffer: MeshBuffer, contents: Contents | undefined): void {
  const earlier = buffer.contents;
  buffer.contents = contents;
  if (earlier?.kind === "parts") for (const part of earlier.parts) part?.release();
}

/** Copies an array to a device, as a value that the caller holds. */
export const uploadPart = (device: Device, dtype: DType, data: HostArray): Value =>
  Value.stored(Storage.upload(device, dtype, data, "shard"), [data.length]).retain();

const bytesIn = ({ buffer, byteOffset, byteLength }: HostArray): Uint8Array =>
  new Uint8Array(buffer, byteOffset, byteLength);

/** Copies one device's columns between the whole and its part. */
function copyColumns(
  whole: HostArray,
  part: HostArray,
  columns: Columns,
  device: number,
  into: "whole" | "part",
): void {
  const [all, own] = [bytesIn(whole), bytesIn(part)];
  const [stride, width] = [all.length / columns.rows, own.length / columns.rows];
  const start = columns.widths.slice(0, device).reduce((a, b) => a + b, 0) * whole.BYTES_PER_ELEMENT;
  for (let row = 0; row < columns.rows; row++) {
    const at = row * stride + start;
    if (into === "whole") all.set(own.subarray(row * width, (row + 1) * width), at);
    else own.set(all.subarray(at, at + width), row * width);
  }
}

/** The device that a mesh answers for. If any lacks float64 it is such a one, so that what it cannot do is refused early. */
export const leaderOf = (devices: readonly Device[]): Device =>
  devices.find(({ renderer }) => !renderer.target.dtypes.includes(dtypes.float64)) ?? devices[0];

/** The runtime of a mesh. It has no kernels, since its work is done by its devices. */
export class MeshRuntime implements Runtime<object, MeshBuffer> {
  readonly maxBufferBytes: number;

  constructor(readonly devices: readonly Device[]) {
    this.maxBufferBytes = devices.reduce((sum, { runtime }) => sum + runtime.maxBufferBytes, 0);
  }

  /** The error for a failure of one of the devices. */
  blame(device: Device, cause: unknown): DeviceError {
    const reason = cause instanceof Error ? cause.message : String(cause);
    return new DeviceError(`shard: device ${this.devices.indexOf(device)} (${device.name}) failed: ${reason}`, {
      cause,
    });
  }

  /** Does something on each device, and when all have finished, rejects with the name of the first that failed. */
  async onEach<T>(work: (device: Device, position: number) => Promise<T> | T): Promise<T[]> {
    const outcomes = await Promise.allSettled(this.devices.map(async (device, i) => work(device, i)));
    return outcomes.map((outcome, i) => {
      if (outcome.status === "rejected") throw this.blame(this.devices[i], outcome.reason);
      return outcome.value;
    });
  }

  /** Sends the devices their parts of a buffer, if it is still on the host. If one cannot take its part, it stays there. */
  distribute(buffer: MeshBuffer, columns: Columns | undefined): void {
    const { dtype, contents } = buffer;
    if (contents?.kind !== "host") return;
    const parts: (Value | undefined)[] = [];
    for (const [i, device] of this.devices.entries()) {
      const data = columns ? new (arrayTypeOf(dtype))(columns.rows * columns.widths[i]) : contents.data;
      if (columns) copyColumns(contents.data, data, columns, i, "part");
      try {
        parts.push(data.length > 0 ? uploadPart(device, dtype, data) : undefined);
      } catch (error) {
        for (const part of parts) part?.release();
        throw this.blame(device, error);
      }
    }
    buffer.contents = { kind: "parts", columns, parts };
  }

  alloc(dtype: DType, length: number): MeshBuffer {
    return { dtype, length, contents: undefined };
  }

  free(buffer: MeshBuffer): void {
    replaceContents(buffer, undefined);
  }

  write(buffer: MeshBuffer, data: HostArray): void {
    replaceContents(buffer, { kind: "host", data: data.slice() });
  }

  async read(buffer: MeshBuffer): Promise<HostArray> {
    const { dtype, length, contents } = buffer;
    if (contents?.kind === "host") return contents.data.slice();
    const columns = contents?.kind === "parts" ? contents.columns : undefined;
    // One copy of a whole tensor is enough, but the failure of any is reported.
    const parts = await this.#fetch(buffer, (device) => device === 0 || !!columns);
    if (!columns && parts[0]) return parts[0];
    const whole = new (arrayTypeOf(dtype))(length);
    for (const [i, part] of parts.entries()) if (part && columns) copyColumns(whole, part, columns, i, "whole");
    return whole;
  }

  async finish(buffer?: MeshBuffer): Promise<void> {
    if (!buffer) return;
    this.distribute(buffer, undefined);
    await this.#fetch(buffer, () => false);
  }

  async confirm(buffers: readonly MeshBuffer[]): Promise<void> {
    const all = buffers.map(({ contents }) => contents);
    for (const contents of all) if (contents?.kind === "failed") throw contents.error;
    await this.onEach(({ runtime }, i) => {
      const parts = all.flatMap((contents) => (contents?.kind === "parts" && contents.parts[i]) || []);
      return runtime.confirm?.(parts.map((part) => storageOf(part).allocation.buffer));
    });
  }

  compile(): never {
    throw new DeviceError("shard: a mesh runs no kernels of its own; use one of its devices");
  }

  run(): void {
    this.compile();
  }

  /** Waits for each device's part, and downloads those that are wanted. */
  async #fetch({ contents }: MeshBuffer, wants: (device: number) => boolean): Promise<(HostArray | undefined)[]> {
    if (contents?.kind === "failed") throw contents.error;
    if (contents?.kind !== "parts") throw new DeviceError("shard: this buffer holds nothing");
    return this.onEach(async ({ runtime }, i) => {
      const part = contents.parts[i];
      if (part && wants(i)) return download(storageOf(part).allocation);
      if (part) await runtime.finish?.(storageOf(part).allocation.buffer);
      return undefined;
    });
  }
}
