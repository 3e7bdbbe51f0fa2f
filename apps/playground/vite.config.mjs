import { defineConfig } from "vite";
import { mnist } from "./mnist-plugin.mjs";

// With these, Wasm has threads. The site works without them too, on one.
const headers = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };

export default defineConfig({
  // The site may lie in any folder of a server.
  base: "./",
  plugins: [mnist()],
  server: { headers },
  // Only workers import these, so Vite would find them late and reload the page.
  optimizeDeps: { include: ["@dagrejs/dagre", "comlink", "d3-random"] },
});
