// Prints the CUDA source of a softmax.
import { inspect, tensor } from "@weft/tensor";
import { renderer } from "./dist/renderer.js";

const scores = tensor(new Float32Array(64 * 1024), { shape: [64, 1024] });
for (const { source } of inspect(scores.softmax(1), { renderer })) console.log(source);
