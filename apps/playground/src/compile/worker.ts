// The Compile view's worker.
import { expose } from "comlink";
import { compileExample, compileExpression, listExamples } from "./compile.js";

const compiler = { listExamples, compileExample, compileExpression };

/** What the page may call. */
export type Compiler = typeof compiler;

expose(compiler);
