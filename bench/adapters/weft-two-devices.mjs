// Data-parallel training on two devices of one thread: each has half the batch, and a copy of the parameters.
import { wasm } from "@weft/runtime-wasm";
import { shard } from "@weft/tensor";
import { weftWorkloads } from "./support/weft.mjs";

const devices = [await wasm({ threads: 1 }), await wasm({ threads: 1 })];
const place = (x, isTrained) => shard(x, devices, isTrained ? {} : { dim: 0 });

export const info = { kind: "sharding" };
export default { cnn_train: weftWorkloads(devices[0], place).cnn_train };
