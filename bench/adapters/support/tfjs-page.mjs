// Loads TensorFlow.js in a page. The package's `#tfjs` import picks this file or tfjs-node.mjs.
import * as tf from "@tensorflow/tfjs-core";
import { device, threads } from "../../lib/util.mjs";

const backends = {
  wasm: () => import("@tensorflow/tfjs-backend-wasm"),
  webgpu: () => import("@tensorflow/tfjs-backend-webgpu"),
  webgl: () => import("@tensorflow/tfjs-backend-webgl"),
};

export { tf };
export const backend = await backends[device]();
if (device === "wasm") {
  // It caps its pool at half the logical cores.
  Object.defineProperty(navigator, "hardwareConcurrency", { value: 2 * threads });
  backend.setWasmPaths("/tfjs/");
  backend.setThreadsCount(threads);
}
// Its own way round the 4 ms that a nested timer takes, with which it would wait for each fence.
if (device === "webgl") tf.env().set("USE_SETTIMEOUTCUSTOM", true);

export const registerGradients = () => import("@tensorflow/tfjs-core/dist/register_all_gradients.js");
