import { F } from "@weft/nn";
import * as weft from "@weft/tensor";
import { describeCases } from "../../../packages/tensor/test/torch-cases/runner.ts";
import { deviceForFile, host, isFull, isGpu } from "../support/device.ts";

const device = await deviceForFile();
const namespaces = { method: weft.Tensor.prototype, function: weft, functional: F };

// The sample is each op's first case. The packages' own tests run every case on Wasm.
describeCases(host, () => device, namespaces, { gpu: isGpu, isSample: !isFull });
