export { GGML_TYPES } from "./gguf/types.js";
