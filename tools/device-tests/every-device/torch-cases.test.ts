import { F } from "@weft/nn";
import * as weft from "@weft/tensor";
import { describeCases } from "../../../packages/tensor/test/torch-cases/runner.ts";
import { deviceForFile, host, isFull, isGpu } from "../support/device.ts";

const device = await deviceForFile();
const namespaces = { method: weft.Tensor.prototype, function: weft, functional: F };

// The sample is each op's first case. Compiling is slowest on two hosts, which take half of the ops each.
// The packages' own tests run every case on Wasm.
describeCases(host, () => device, namespaces, { gpu: isGpu, isSample: !isFull, half: { native: 0, webgl: 1 }[host] });
