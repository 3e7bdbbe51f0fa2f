// What ONNX Runtime gave for each case in cases.mjs: a list of [dtype, shape, values], one for each output.
import { readFileSync } from "node:fs";

const lines = readFileSync(new URL("./answers.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n");

export const recorded = new Map(lines.map((line) => JSON.parse(line)).map(([name, ...answers]) => [name, answers]));
