// Writes the program of adapters/weft-exported.mjs.
import { writeFileSync } from "node:fs";
import { exportProgram } from "@weft/export";
import { zeros } from "@weft/tensor";
import { makeInputs } from "../../workloads.mjs";

const { a, b } = makeInputs("cold_start");
const example = { a: zeros(a.shape), b: zeros(b.shape) };
writeFileSync(process.env.BENCH_PROGRAM, await exportProgram(({ a, b }) => a.matmul(b), [example]));
