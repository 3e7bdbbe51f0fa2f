// Turns a list of launches into submits, by the calling convention of `WgslCode`.
import { DeviceError, type Launch } from "@weft/runtime";
import { BindGroups } from "./bind-groups.js";
import type { Kernel } from "./kernel.js";
import { type Block, createBlock, Usage } from "./pool.js";
import { Timestamps } from "./timestamps.js";

/** A launch, with nothing left in it that its caller may change. */
export interface Dispatch {
  readonly kernel: Kernel;
  readonly blocks: readonly Block[];
  /** The scalars, and then the extents that vary. */
  readonly parameters: readonly number[];
  readonly points: number;
  /** About how many instructions all its threads take. */
  readonly work: number;
}

// Every device allows this many workgroups on an axis, and two such axes cover every int32.
const MAX_WORKGROUPS = 65535;
const MAX_POINTS = 2 ** 31 - 1;
// A driver resets a device that spends about two seconds on one submit. This many instructions are a few tens of GFLOP.
const MOST_WORK = 2 ** 32;
// With fewer workgroups than this, a slice would leave a large GPU idle.
const LEAST_SLICE = 512;

/** The dispatch for a launch on some blocks. Throws if its grid is too large. */
export function dispatchOf(
  { kernel, scalars, grid, work }: Launch<unknown, Kernel>,
  blocks: readonly Block[],
): Dispatch {
  const points = grid.reduce((product, extent) => product * extent, 1);
  if (points > MAX_POINTS) {
    throw new DeviceError(`webgpu: ${kernel.name} has ${points} workgroups, past the limit of ${MAX_POINTS}`);
  }
  const parameters = [...scalars.map(Number), ...kernel.variableAxes.map((axis) => grid[axis])];
  const isPadded = blocks.every(({ size }) => size % 16 === 0);
  return {
    kernel: (isPadded ? kernel : kernel.unpadded()).current(),
    blocks,
    parameters,
    points,
    work: work * kernel.threads,
  };
}

/** A dispatch as several, if it has too much work for one submit. Each is one row, so that it has no surplus workgroups. */
function slicesOf(dispatch: Dispatch): Dispatch[] {
  const { kernel, parameters, points, work } = dispatch;
  if (!(kernel.isSliceable && work > MOST_WORK)) return [dispatch];
  const size = Math.min(MAX_WORKGROUPS, Math.max(LEAST_SLICE, Math.floor((points * MOST_WORK) / work)));
  return Array.from({ length: Math.ceil(points / size) }, (_, i) => {
    const own = Math.min(size, points - i * size);
    return { ...dispatch, parameters: [...parameters, i * size], points: own, work: (work * own) / points };
  });
}

/** Encodes and submits dispatches whose kernels are compiled. */
export class Submitter {
  readonly groups: BindGroups;
  readonly #alignment: number;
  /** The parameters of one plan, each dispatch's at an offset of its own. */
  #uniform: Block | undefined;
  #timestamps: Timestamps | undefined;

  constructor(private readonly device: GPUDevice) {
    this.groups = new BindGroups(device);
    this.#alignment = device.limits.minUniformBufferOffsetAlignment;
  }

  /**
   * Returns the block that held the parameters, since the work is sound only if there was memory for it. `stamps` is
   * to get two timestamps for each dispatch.
   */
  submit(whole: readonly Dispatch[], stamps?: Block): Block {
    const { device } = this;
    const dispatches = stamps ? whole : whole.flatMap(slicesOf);
    if (stamps) this.#timestamps ??= new Timestamps(device);
    const timestamps = stamps && this.#timestamps;
    // Dispatches with no parameters read only zeros, so they share the slot at offset 0.
    let end = this.#alignment;
    const offsets = dispatches.map((dispatch) => {
      if (dispatch.parameters.length === 0) return 0;
      end += this.#slotBytes(dispatch);
      return end - this.#slotBytes(dispatch);
    });
    const uniform = this.#reserve(end);
    if (end > this.#alignment) device.queue.writeBuffer(uniform.buffer, 0, pack(dispatches, offsets, end));

    let encoder = device.createCommandEncoder();
    let pass = encoder.beginComputePass(timestamps?.passFor(0));
    let work = 0;
    for (const [i, dispatch] of dispatches.entries()) {
      const isFull = work > 0 && work + dispatch.work > MOST_WORK;
      work = isFull ? dispatch.work : work + dispatch.work;
      if (isFull || (timestamps && i > 0)) {
        pass.end();
        if (isFull) {
          device.queue.submit([encoder.finish()]);
          encoder = device.createCommandEncoder();
        }
        pass = encoder.beginComputePass(timestamps?.passFor(i));
      }
      const { kernel, blocks, points } = dispatch;
      if (!kernel.pipeline) throw new Error(`${kernel.name} is not compiled`);
      pass.setPipeline(kernel.pipeline);
      pass.setBindGroup(0, this.groups.get(kernel.layout, [uniform, ...blocks], this.#slotBytes(dispatch)), [
        offsets[i],
      ]);
      const rows = Math.ceil(points / MAX_WORKGROUPS);
      pass.dispatchWorkgroups(Math.ceil(points / rows), rows);
    }
    pass.end();
    if (stamps) timestamps?.copy(encoder, dispatches.length, stamps.buffer);
    device.queue.submit([encoder.finish()]);
    return uniform;
  }

  /** The parameters lie between the leading zero and, unless they end with it, a first point of 0. */
  #slotBytes({ parameters }: Dispatch): number {
    return Math.ceil((4 * (2 + parameters.length)) / this.#alignment) * this.#alignment;
  }

  #reserve(bytes: number): Block {
    const old = this.#uniform;
    if (old && old.size >= bytes && !old.creation.error) return old;
    if (old) this.groups.forget(old);
    old?.buffer.destroy();
    this.#uniform = createBlock(this.device, Math.max(2 ** 16, 2 * bytes), Usage.UNIFORM | Usage.COPY_DST);
    return this.#uniform;
  }
}

function pack(dispatches: readonly Dispatch[], offsets: readonly number[], bytes: number): ArrayBuffer {
  const view = new DataView(new ArrayBuffer(bytes));
  for (const [i, { kernel, parameters }] of dispatches.entries()) {
    for (const [k, value] of parameters.entries()) {
      const offset = offsets[i] + 4 * (1 + k);
      if (kernel.floatScalars[k]) view.setFloat32(offset, value, true);
      else view.setUint32(offset, value, true);
    }
  }
  return view.buffer;
}
