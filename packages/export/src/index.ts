export { declarationOf } from "./declaration.js";
export { type ExportOptions, exportProgram } from "./export.js";
export { extractWasm } from "./extract.js";
