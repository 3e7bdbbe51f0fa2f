// Data-parallel training on two devices of one thread: each has half the batch, and a copy of the parameters.
import { wasm } from "@weft/runtime-wasm";
import { shard } from "@weft/tensor";
import { weftWorkloads } from "./support/weft.mjs";

const devices = [await wasm({ threads: 1 }), await wasm({ threads: 1 })];
const place = (x, isTrained) => shard(x, devices, isTrained ? {} : { dim: 0 });

// The JavaScript between the stages is optimised only after some hundreds of steps, on the cores that the devices use.
export const info = { kind: "sharding", warmUpMs: 2000 };
export default { cnn_train: weftWorkloads(devices[0], place).cnn_train };
