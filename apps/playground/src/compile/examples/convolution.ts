import { F } from "@weft/nn";
import type { Tensor } from "@weft/tensor";
import { input } from "./input.js";

export default (): Tensor => {
  const [images, filters] = [input([8, 3, 28, 28]), input([16, 3, 5, 5])];
  return F.maxPool2d(F.conv2d(images, filters).relu(), 2);
};
