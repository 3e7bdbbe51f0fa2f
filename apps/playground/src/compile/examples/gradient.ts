import { grad, type Tensor } from "@weft/tensor";
import { input } from "./input.js";

export default (): Tensor => {
  const [x, y, weight] = [input([64, 8]), input([64, 4]), input([8, 4]).requiresGrad_()];
  const loss = x.matmul(weight).sub(y).square().sum();
  return grad(loss, weight)[0];
};
