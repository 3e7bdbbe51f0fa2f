export { assertProofs, type Outcome, type Proof, type ProofReport, type ProveOptions, proveRules } from "./prove.js";
