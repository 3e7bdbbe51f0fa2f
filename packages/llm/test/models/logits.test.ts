import { wasm } from "@weft/runtime-wasm";
import { test } from "vitest";
import { cases, checkCase } from "../support/cases.ts";

const SAMPLE = /^(tiny-llama-Q4_0|tiny-llama3-F32|tiny-qwen2-F16|folder-(llama3|qwen3-yarn|gemma3-layer-types))$/;
const device = await wasm({ threads: 1 });

test.each(cases.filter(({ name }) => import.meta.env.MODE === "full" || SAMPLE.test(name)))(
  "$name gives the logits of $by",
  (each) => checkCase(each, device),
);
