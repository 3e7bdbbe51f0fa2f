// With these, Wasm has threads. The page works without them too, on one.
const headers = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };

export default { base: "./", server: { headers } };
