import { F } from "@weft/nn";
import * as weft from "@weft/tensor";
import { describeCases } from "../../../packages/tensor/test/torch-cases/runner.ts";
import { deviceForFile, host, isFull, isGpu } from "../support/device.ts";

const device = await deviceForFile();
const namespaces = { method: weft.Tensor.prototype, function: weft, functional: F };

// Compiling is slowest as native code and on WebGL2, so their sample is each op's first case alone.
const sampled = host === "native" || host === "webgl" ? Infinity : 8;

describeCases(host, () => device, namespaces, { gpu: isGpu, every: isFull ? 1 : sampled });
