// Runs small models, and gives their outputs as plain arrays.
import { loadOnnx } from "@weft/onnx";
import { model, modelOfCase, toTensor } from "./build.mjs";

export const tensorsOf = (feeds) =>
  Object.fromEntries(Object.entries(feeds).map(([name, each]) => [name, toTensor(each)]));

async function plain(bytes, feeds, options) {
  const outputs = Object.values(await (await loadOnnx(bytes, options)).run(tensorsOf(feeds)));
  return Promise.all(
    outputs.map(async (x) => ({ dtype: x.dtype.name, shape: x.shape, values: [...(await x.data())] })),
  );
}

/** The outputs of a model, whose inputs have the types of the feeds. */
export function outputsOf(description, feeds = {}, options = undefined) {
  const inputs = Object.fromEntries(Object.entries(feeds).map(([name, { dtype }]) => [name, dtype]));
  return plain(model({ inputs, ...description }), feeds, options);
}

/** The outputs of one node, which are to have the given dtypes. */
export function outputsOfCase(testCase, dtypes) {
  const { bytes, feeds } = modelOfCase({ ...testCase, outputs: dtypes.length }, dtypes);
  return plain(bytes, feeds);
}

/** The case with its inputs as initializers, which the host knows. */
export const allFixed = (testCase) => ({
  ...testCase,
  inputs: testCase.inputs.map((given) => given && { ...given, isFixed: true }),
});
