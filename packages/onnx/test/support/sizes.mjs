// Runs a model at changing sizes, and compares each run with that of a model which has seen no other size.
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { loadOnnx } from "@weft/onnx";
import { wasm } from "@weft/runtime-wasm";
import { full, stats } from "@weft/tensor";
import { ModelProtoSchema, NodeProtoSchema, ValueInfoProtoSchema } from "onnx-buf";
import { CODES } from "./build.mjs";
import { tensorsOf } from "./outputs.mjs";

/** The model with no size declared, and with a first node whose operator is called once for each trace. */
function probed(bytes) {
  const proto = fromBinary(ModelProtoSchema, bytes);
  const { input, output, node } = proto.graph;
  for (const { type } of input) {
    for (const size of type.value.value.shape?.dim ?? []) {
      if (size.value.case === "dimValue") size.value = { case: undefined };
    }
  }
  const type = { value: { case: "tensorType", value: { elemType: CODES.bool } } };
  node.unshift(create(NodeProtoSchema, { opType: "Probe", output: ["probe"] }));
  output.push(create(ValueInfoProtoSchema, { name: "probe", type }));
  return toBinary(ModelProtoSchema, proto);
}

/** What a run gives: its outputs as plain arrays, or else the name of its error. */
async function outcomeOf(loaded, feeds) {
  try {
    const { probe: _, ...outputs } = await loaded.run(tensorsOf(feeds));
    const plain = async (x) => (x.dtype ? { dtype: x.dtype.name, shape: x.shape, values: [...(await x.data())] } : x);
    return await Promise.all(Object.values(outputs).map(plain));
  } catch (error) {
    return error.name;
  }
}

/** `got`, in which a float that is close enough is shown as the wanted one, so that only what is not differs. */
function snapped(got, want) {
  if (!Array.isArray(got) || !Array.isArray(want)) return got;
  return got.map((output, i) => {
    if (!/float/.test(output.dtype)) return output;
    const { values } = want[i];
    const tolerance = /16/.test(output.dtype) ? 1e-2 : 2e-5;
    const snap = (value, k) =>
      Math.abs(value - values[k]) <= tolerance * (1 + Math.abs(values[k])) ? values[k] : value;
    return { ...output, values: output.values.map(snap) };
  });
}

/**
 * Runs one model on each of the feeds in turn. For each it gives what that `got`, what a new model gives (`want`), and
 * how many `traces` and `compilations` it took.
 */
export async function runInTurn(bytes, sequence) {
  // Kernels are counted on a device that has none yet.
  const device = await wasm({ threads: 1 });
  const file = probed(bytes);
  let traces = 0;
  const Probe = (n) => {
    traces++;
    return full([], true, { device: n.device });
  };
  const loaded = await loadOnnx(file, { device, operators: { Probe } });
  const runs = [];
  for (const feeds of sequence) {
    traces = 0;
    const before = stats(device).kernelsCompiled;
    const got = await outcomeOf(loaded, feeds);
    runs.push({ got, traces, compilations: stats(device).kernelsCompiled - before });
  }
  for (const [i, feeds] of sequence.entries()) {
    const want = await outcomeOf(await loadOnnx(file, { operators: { Probe } }), feeds);
    Object.assign(runs[i], { want, got: snapped(runs[i].got, want) });
  }
  return runs;
}

/** The feeds with `to` in the place of each size that is `from`. Their elements are used again in turn. */
export const resized = (feeds, from, to) =>
  Object.fromEntries(
    Object.entries(feeds).map(([name, { dtype, shape: old, values }]) => {
      const shape = old.map((size) => (size === from ? to : size));
      const length = shape.reduce((a, b) => a * b, 1);
      return [name, { dtype, shape, values: Array.from({ length }, (_, i) => values[i % values.length]) }];
    }),
  );

/** The distinct sizes of some feeds that could be dynamic. */
export const sizesIn = (feeds) =>
  [...new Set(Object.values(feeds).flatMap(({ shape }) => shape))].filter((size) => size > 1);
