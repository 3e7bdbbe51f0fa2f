import type { Tensor } from "@weft/tensor";
import { input } from "./input.js";

export default (): Tensor => {
  const x = input([4, 6, 8]);
  return x.permute([2, 0, 1]).reshape([8, 24]).flip([1]).mul(2);
};
