// Runs one case on one device. It uses nothing of Node, so a page can run it too.
import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { loadOnnx, OnnxError } from "@weft/onnx";
import { readTensor } from "@weft/onnx/internal";
import { ones, tensor } from "@weft/tensor";
import { ModelProtoSchema, TensorProtoSchema } from "onnx-buf";

// ONNX's own default tolerances.
const [ABSOLUTE, RELATIVE] = [1e-7, 1e-3];

function isClose(got, want) {
  if (typeof want === "bigint") return got === want;
  if (!Number.isFinite(want)) return Object.is(got, want);
  return Math.abs(got - want) <= ABSOLUTE + RELATIVE * Math.abs(want);
}

/** How an output differs from what is expected, if it does. */
async function differenceOf(got, want) {
  const [type, wantedType] = [got, want].map(({ dtype, shape }) => `${dtype} [${shape.join(", ")}]`);
  if (type !== wantedType) return `is ${type}, not ${wantedType}`;
  const [data, { elements }] = [await got.data(), want];
  const at = elements.findIndex((element, i) => !isClose(data[i], element));
  return at < 0 ? undefined : `has ${data[at]} at ${at}, not ${elements[at]}`;
}

/**
 * A model for each distinct size of the feeds. It declares no size, and has just run with that one doubled, so that
 * the feeds' own sizes reach it as Dims.
 */
async function* primedModels(bytes, feeds, device) {
  const proto = fromBinary(ModelProtoSchema, bytes);
  for (const size of proto.graph.input.flatMap(({ type }) => type.value.value.shape?.dim ?? [])) {
    size.value = { case: undefined };
  }
  const sizes = new Set(Object.values(feeds).flatMap(({ shape }) => shape.filter((size) => size > 1)));
  for (const changed of sizes.size > 0 ? sizes : [undefined]) {
    const model = await loadOnnx(toBinary(ModelProtoSchema, proto), { device });
    const doubled = Object.entries(feeds).map(([name, feed]) => {
      const shape = feed.shape.map((size) => (size === changed ? 2 * size : size));
      return [name, feed.shape.includes(changed) ? ones(shape, { dtype: feed.dtype, device }) : feed];
    });
    // Some sizes cannot change alone, and then the case runs with fixed ones.
    await model.run(Object.fromEntries(doubled)).catch(() => {});
    yield model;
  }
}

/**
 * Resolves to `{ status, reason }`, where the status is "passed", "refused" or "failed". A case is `{ name, model, sets }`,
 * each set is `{ inputs, outputs }`, and `read` gives the bytes for each of those paths. A case that `isDynamic` runs
 * with each of its sizes as a Dim in turn.
 */
export async function runCase({ model: path, sets, isDynamic }, device, read) {
  const constantAt = async (file) => readTensor(fromBinary(TensorProtoSchema, await read(file)));
  try {
    const bytes = await read(path);
    const model = await loadOnnx(bytes, { device });
    for (const { inputs, outputs } of sets) {
      if (outputs.length !== model.outputs.length)
        return { status: "failed", reason: `it has ${outputs.length} files of outputs` };
      const feeds = {};
      for (const [i, file] of inputs.entries()) {
        // A plain tensor, so that the importer cannot take the input for a constant and fold the case away.
        const { dtype, shape, elements } = await constantAt(file);
        feeds[model.inputs[i].name] = tensor(elements, { dtype, shape, device });
      }
      for await (const each of isDynamic ? primedModels(bytes, feeds, device) : [model]) {
        const results = await each.run(feeds);
        for (const [i, { name }] of model.outputs.entries()) {
          const difference = await differenceOf(results[name], await constantAt(outputs[i]));
          if (difference) return { status: "failed", reason: `the output ${name} ${difference}` };
        }
      }
    }
    return { status: "passed" };
  } catch (error) {
    const isRefusal =
      (error instanceof OnnxError && error.unsupported.length > 0) || /has no float64/.test(error.message);
    return { status: isRefusal ? "refused" : "failed", reason: error.message.replace(/\s+/g, " ") };
  }
}
