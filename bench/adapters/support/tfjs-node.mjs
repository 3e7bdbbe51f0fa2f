// Loads TensorFlow.js in Node. The package's `#tfjs` import picks this file or tfjs-page.mjs.
import { createRequire } from "node:module";
import { device, threads } from "../../lib/util.mjs";

// require(), because import would first scan these large CommonJS files for their exports.
const require = createRequire(import.meta.url);

export const tf = require("@tensorflow/tfjs-core");
export const backend = require(`@tensorflow/tfjs-backend-${device}`);
if (device === "wasm" && threads > 1) (await import("./tfjs-threads.mjs")).enableThreads(tf, backend, threads);

// tfjs-core cannot register them in Node.
export const registerGradients = () => require("@tensorflow/tfjs-layers");
