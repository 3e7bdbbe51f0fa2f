import { wasm } from "@weft/runtime-wasm";
import { effort } from "../../../tools/repo/src/effort.mjs";
import { properties, testProperty } from "./cases.js";
import { FORMATS } from "./matrices.js";

const { WEFT_SEED = 1, WEFT_RUNS = effort(1, 8) } = process.env;
const device = await wasm({ threads: 1 });

let seed = 100 * Number(WEFT_SEED);
for (const name of Object.keys(properties)) {
  for (const format of FORMATS) testProperty(format, name, device, { runs: Number(WEFT_RUNS), seed: seed++ });
}
