import { testFailedTraining } from "../../../packages/nn/test/support/failed-training.ts";
import { deviceForFile } from "../support/device.ts";

testFailedTraining(await deviceForFile());
