// One call of a custom kernel, as values of the lazy graph.
import type { Device } from "@weft/codegen";
import { compileCustom, type KernelRequest, type ReadyKernel } from "@weft/codegen/internal";
import { convert, type DType, dtypes, type Scalar } from "@weft/dtype";
import { Call } from "@weft/schedule/internal";
import { elementsOf } from "@weft/uop/internal";
import { assertFits } from "../device/devices.js";
import { RecentMap } from "../device/recent.js";
import { derive } from "../lazy/realize.js";
import type { Origin, Value } from "../lazy/value.js";

/** A kernel for one signature. */
export interface Prepared {
  readonly kernel: ReadyKernel;
  readonly call: Call;
}

const PROGRAMS_KEPT = 2048;
const ids = /* @__PURE__ */ new RecentMap<string, number>(PROGRAMS_KEPT);
let idCount = 0;

/** Runs a definition for a device. Equal programs get one id, and so share their plans and their compiled code. */
export function prepareCall(request: KernelRequest, device: Device): Prepared {
  const { target } = device.renderer;
  const checkedTarget = device.runtime.checkedTargetFor?.(target);
  const kernel = compileCustom(request, checkedTarget ?? target, checkedTarget !== undefined);
  for (const { dtype, shape } of kernel.outputs) assertFits(device, dtype, elementsOf(shape), request.name);
  const id = ids.get(kernel.key) ?? idCount++;
  ids.set(kernel.key, id);
  const call = new Call(request.name, id, kernel, (other) =>
    other === target ? kernel : compileCustom(request, other),
  );
  return { kernel, call };
}

/** The values of the outputs at some positions. No buffer is empty, so an empty tensor has a stand-in of one element. */
export function callValues(
  { kernel, call }: Prepared,
  device: Device,
  inputs: Value[],
  wanted: readonly number[],
): Value[] {
  const make = (dtype: DType, origin: Origin, ...sources: Value[]): Value => derive(device, dtype, origin, sources);
  const constant = (dtype: DType, value: Scalar | boolean): Value =>
    make(dtype, { op: "CONST", arg: convert(dtype, value) });
  const filled = (dtype: DType, shape: readonly number[], value: Scalar | boolean): Value => {
    const one = make(dtype, { op: "RESHAPE", arg: { shape: shape.map(() => 1) } }, constant(dtype, value));
    return make(dtype, { op: "EXPAND", arg: { shape } }, one);
  };
  const { outputs, numbers, log } = kernel;
  const lengths = outputs.map(({ shape }) => Math.max(1, elementsOf(shape)));
  const forms = lengths.map((size) => make(dtypes.int32, { op: "IOTA", arg: { size } }));
  const launch = make(
    dtypes.void,
    { op: "CALL", arg: call },
    ...inputs.map((input) => (input.shape.includes(0) ? filled(input.dtype, [1], 0) : input)),
    ...forms,
    ...outputs.flatMap(({ dtype, fill }, i) => (fill === undefined ? [] : filled(dtype, [lengths[i]], fill))),
    ...numbers.map(({ dtype, value }) => constant(dtype, value)),
  );
  const output = (from: Value, position: number): Value =>
    make(outputs[position].dtype, { op: "OUTPUT", arg: position }, from, forms[position]);
  const done = (
    log ? make(dtypes.void, { op: "CHECK", arg: log.print, isLog: true }, launch, output(launch, log.position)) : launch
  ).retain();
  const values = wanted.map((position) => {
    const { dtype, shape } = outputs[position];
    return shape.includes(0)
      ? filled(dtype, shape, 0)
      : make(dtype, { op: "RESHAPE", arg: { shape } }, output(done, position));
  });
  // If every result is empty, this lets go of the inputs.
  done.release();
  return values;
}
