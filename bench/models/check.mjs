// Compares the real models' results with onnxruntime-web's, and counts the digits that the classifier gets right.
// usage: node bench/models/check.mjs [wasm|webgpu|native] [model ...]
const [device = "wasm", ...given] = process.argv.slice(2);
process.env.BENCH_DEVICE = device;
const { models } = await import("./list.mjs");
const { measureModels, problemsOf } = await import("./measure.mjs");

const unknown = given.find((name) => !Object.hasOwn(models, name));
if (unknown) throw new Error(`no model ${unknown} among ${Object.keys(models).join(", ")}`);
const rows = await measureModels(given.length > 0 ? given : Object.keys(models), [1], 1, { task: "check" });
for (const { name, relativeError, weft, "ort-web": peer } of rows.filter((row) => row.weft)) {
  const counts = weft.right === undefined ? "" : `; ${weft.right} of 10,000 right, and ort-web ${peer.right}`;
  console.log(`${name} on ${device}: error ${relativeError.toExponential(1)}${counts}`);
}
for (const line of problemsOf(rows)) console.log(line);
if (rows.some(({ error }) => error)) process.exitCode = 1;
