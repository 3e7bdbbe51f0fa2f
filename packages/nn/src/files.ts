export { findFile, isFolder, readJson, readText, requireFile } from "./files/folder.js";
export { openRanges, type Ranges } from "./files/ranges.js";
export { hintOnSize, impostorOf } from "./files/source.js";
export { readSafetensors, type StoredTensor } from "./safetensors/read.js";
