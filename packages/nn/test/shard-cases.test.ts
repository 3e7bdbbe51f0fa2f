// PyTorch's recorded calls, with every tensor argument split.
import { reference } from "@weft/codegen";
import { F } from "@weft/nn";
import { describeShardedCases } from "../../tensor/test/shard/torch-cases.ts";

describeShardedCases([await reference(), await reference()], { functional: F });
