// A Web Worker that answers with a product computed on WebGL2.
import { webgl } from "@weft/runtime-webgl";
import { tensor } from "@weft/tensor";

webgl()
  .then((device) => tensor([1, 2, 3], { device }).square().sum().item())
  .catch(String)
  .then((answer) => postMessage(answer));
