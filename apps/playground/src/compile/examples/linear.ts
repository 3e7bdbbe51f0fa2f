import type { Tensor } from "@weft/tensor";
import { input } from "./input.js";

export default (): Tensor => {
  const [x, weight, bias] = [input([64, 128]), input([128, 32]), input([32])];
  return x.matmul(weight).add(bias).relu();
};
