export { type BackendReport, type CheckBackendOptions, checkBackend } from "./check-backend.js";
export { ConformanceError } from "./error.js";
