// A Web Worker that answers with a product computed on WebGPU.
import { webgpu } from "@weft/runtime-webgpu";
import { tensor } from "@weft/tensor";

try {
  const x = tensor([1, 2, 3], { device: await webgpu() });
  postMessage(await x.matmul(x).item());
} catch (error) {
  postMessage(String(error));
}
