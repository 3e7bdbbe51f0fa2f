// The reference runtime. It checks every promise that a launch makes, where a real device would trust it.
import { convert, type DType, type HostArray } from "@weft/dtype";
import type { Launch, Rendered, Runtime, Target } from "../backend.js";
import { DeviceError } from "../errors.js";
import type { Program } from "../program.js";
import { verifyWithCollectives } from "../verify-program.js";
import { Interpreter } from "./interpreter.js";
import { createStorage, type Storage, View } from "./memory.js";
import { TexelView } from "./texels.js";

function fail(problem: string): never {
  throw new DeviceError(`reference: ${problem}`);
}

const live = (storage: Storage): Storage => (storage.freed ? fail("this buffer was freed") : storage);

const bytesOf = (array: HostArray): Uint8Array => new Uint8Array(array.buffer, array.byteOffset, array.byteLength);

function checkLaunch(launch: Launch<Storage, Interpreter>, { maxLocalBytes, writes }: Target): void {
  const { program } = launch.kernel;
  const { name } = program;
  for (const list of ["buffers", "scalars", "locals", "grid"] as const) {
    const [given, wanted] = [launch[list].length, program[list].length];
    if (given !== wanted) fail(`${name}: the launch's ${list} has ${given} entries, and the program's ${wanted}`);
  }
  for (const [i, axis] of program.grid.entries()) {
    const extent = launch.grid[i];
    if (!Number.isInteger(extent) || extent < 1 || extent !== (axis.extent ?? extent)) {
      fail(`${name}: the grid axis ${axis.name} cannot have an extent of ${extent}`);
    }
  }
  const points = launch.grid.reduce((product, extent) => product * extent, 1);
  for (const [i, buffer] of program.buffers.entries()) {
    const storage = live(launch.buffers[i]);
    if (!buffer.written) continue;
    if (launch.buffers.some((other, j) => other === storage && j !== i)) {
      fail(`${name}: ${buffer.name} is written, and is also passed as another buffer`);
    }
    const elements = storage.elements.length * Math.max(1, storage.dtype.bits / buffer.dtype.bits);
    if (writes === "own-element" && points > elements) {
      fail(`${name}: ${points} grid points cannot each own one of ${elements} elements`);
    }
  }
  for (const [i, local] of program.locals.entries()) {
    const length = launch.locals[i];
    if (length !== (local.length ?? length)) fail(`${name}: the local ${local.name} cannot have a length of ${length}`);
  }
  const bytes = program.locals.reduce((sum, { dtype }, i) => sum + (launch.locals[i] * dtype.bits) / 8, 0);
  if (bytes > maxLocalBytes) fail(`${name}: its locals take ${bytes} bytes, past the limit of ${maxLocalBytes}`);
}

/** Verifies programs against a target, and interprets them. */
export class ReferenceRuntime implements Runtime<Rendered, Storage, Interpreter> {
  readonly maxBufferBytes = 2 ** 30;

  constructor(
    private readonly target: Target,
    private readonly checkedTarget: Target,
    private readonly subgroupSize: number,
  ) {}

  alloc(dtype: DType, length: number): Storage {
    const most = this.maxBufferBytes / (dtype.bits / 8);
    if (!Number.isInteger(length) || length < 1 || length > most) {
      fail(`a buffer holds from 1 to ${most} elements of ${dtype}, not ${length}`);
    }
    return createStorage(dtype, length);
  }

  free(buffer: Storage): void {
    live(buffer).freed = true;
  }

  write(buffer: Storage, data: HostArray): void {
    const { dtype, elements, written } = live(buffer);
    if (data.length !== elements.length || data.byteLength !== elements.byteLength) {
      fail(`cannot write ${data[Symbol.toStringTag]}(${data.length}) to a buffer of ${elements.length} ${dtype}`);
    }
    bytesOf(elements).set(bytesOf(data));
    written.fill(1);
  }

  async read(buffer: Storage): Promise<HostArray> {
    const { elements, written } = live(buffer);
    const gap = written.indexOf(0);
    if (gap >= 0) fail(`a buffer of ${elements.length} elements is read, but element ${gap} was never written`);
    return elements.slice();
  }

  /** Only for its own target, so that a device with a copy of that has the guards of a real one. */
  checkedTargetFor(target: Target): Target | undefined {
    return target === this.target ? this.checkedTarget : undefined;
  }

  compile(_code: Rendered, program: Program): Interpreter {
    const target = program.checked ? this.checkedTarget : this.target;
    verifyWithCollectives(program, target);
    return new Interpreter(program, Math.max(this.subgroupSize, target.workgroups?.subgroups?.minSize ?? 1));
  }

  run(launches: readonly Launch<Storage, Interpreter>[]): void {
    for (const launch of launches) this.launch(launch);
  }

  private launch(launch: Launch<Storage, Interpreter>): void {
    checkLaunch(launch, this.target);
    const { kernel, grid } = launch;
    const { program } = kernel;
    const label = (name: string): string => `${program.name}: ${name}`;
    const BufferView = this.target.texels ? TexelView : View;
    const buffers = program.buffers.map(({ name, dtype, written, atomic }, i) => {
      if (!program.checked) return new BufferView(label(name), dtype, launch.buffers[i]);
      // A plan may lend a kernel a buffer that is longer than its tensor.
      const length = Number(launch.scalars[program.scalars.findIndex((scalar) => scalar.name === `${name}_length`)]);
      const storage = { ...launch.buffers[i], written: launch.buffers[i].written.subarray(0, length) };
      return new BufferView(label(name), dtype, storage, written && !atomic ? kernel.group : undefined, true);
    });
    const locals = program.locals.map(({ name, dtype, atomic }, i) => {
      const clock = kernel.group.threads > 1 && !atomic ? kernel.group : undefined;
      return new View(label(name), dtype, createStorage(dtype, launch.locals[i]), clock);
    });
    const views = [...buffers, ...locals];
    const outputs = buffers.filter((_, i) => program.buffers[i].written);
    const owned = this.target.writes === "own-element" ? outputs : [];
    for (const output of outputs) output.isPatched = !this.target.workgroups;
    for (const [i, { name, dtype }] of program.scalars.entries()) kernel.set(name, convert(dtype, launch.scalars[i]));

    const points = grid.reduce((product, extent) => product * extent, 1);
    // Last to first, so that a program which leans on the order of its grid goes wrong here too.
    for (let point = points - 1; point >= 0; point--) {
      for (let axis = grid.length - 1, rest = point; axis >= 0; rest = Math.floor(rest / grid[axis--])) {
        const { name, dtype } = program.grid[axis];
        kernel.set(name, convert(dtype, rest % grid[axis]));
      }
      for (const local of locals) local.forget();
      for (const output of owned) output.ownElement = point;
      kernel.run(views, point, points);
    }
  }
}
