// Has ONNX Runtime answer the cases in test/support/cases.mjs. Run `node bench/setup.mjs` first, which installs it.
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { modelOfCase, typed } from "../test/support/build.mjs";
import { cases } from "../test/support/cases.mjs";

process.env.ORT_DISABLE_TELEMETRY = "1";
const ort = createRequire(new URL("../../../bench/", import.meta.url))("onnxruntime-node");

const lines = [];
for (const [name, testCase] of cases) {
  const { bytes, feeds } = modelOfCase(testCase);
  try {
    const session = await ort.InferenceSession.create(bytes, {
      graphOptimizationLevel: "disabled",
      logSeverityLevel: 4,
    });
    const given = Object.entries(feeds).map(([key, each]) => [
      key,
      new ort.Tensor(each.dtype, typed(each), each.shape),
    ]);
    const outputs = Object.values(await session.run(Object.fromEntries(given)));
    const answers = outputs.map(({ type, dims, data }) => [
      type,
      dims,
      Array.from(data, (value) => Number(Number(value).toPrecision(6))),
    ]);
    lines.push(JSON.stringify([name, ...answers]));
  } catch (error) {
    console.error(`${name}: ${error.message}`);
    process.exitCode = 1;
  }
}
writeFileSync(new URL("../test/support/answers.jsonl", import.meta.url), `${lines.join("\n")}\n`);
