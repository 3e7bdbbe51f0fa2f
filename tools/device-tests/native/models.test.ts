// The models that PyTorch trained, with the native device as the default.
import { setDefaultDevice } from "@weft/tensor";
import { deviceForFile } from "../support/device.ts";

setDefaultDevice(await deviceForFile());
await import("../../../packages/nn/test/models.test.ts");
