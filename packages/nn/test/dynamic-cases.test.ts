import { F } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { describeDynamicCases } from "../../tensor/test/dynamic/sweep.js";

describeDynamicCases(() => wasm({ threads: 1 }), { functional: F }, { isSample: true });
