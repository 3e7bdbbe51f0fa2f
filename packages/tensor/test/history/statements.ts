// A program as data. A statement is one call, `{ op, args, result, noGrad }`, which can be run on weft and printed.
import { arange, cat, full, indexCopy, noGrad, tensor } from "@weft/tensor";
import { F } from "../../../nn/dist/index.js";
import { outOfMemory, runPending, uncompilable } from "./devices.ts";

/** A name for a tensor or a device. The `cell` is the model's state for a tensor, which two names may share. */
export class Variable {
  constructor(name, cell?) {
    this.name = name;
    this.cell = cell;
  }

  get shape() {
    return this.cell.value.shape;
  }

  get device() {
    return this.cell.value.device;
  }

  get requiresGrad() {
    return this.cell.value.tape.size > 0;
  }

  toString() {
    return this.name;
  }
}

export const DEVICES = [new Variable("first"), new Variable("second")];

/** The same arguments, with `replace(variable)` for each variable, however deep it lies. */
export function mapVariables(arg, replace) {
  if (arg instanceof Variable) return replace(arg);
  if (Array.isArray(arg)) return arg.map((each) => mapVariables(each, replace));
  if (typeof arg !== "object" || arg === null) return arg;
  return Object.fromEntries(Object.entries(arg).map(([key, each]) => [key, mapVariables(each, replace)]));
}

// Any other op is a method of its first argument.
const functions = { arange, cat, runPending, full, indexCopy, outOfMemory, pad: F.pad, tensor, uncompilable };

function call(op, args) {
  if (op in functions) return functions[op](...args);
  const [x, ...rest] = args;
  if (op === "grad") return x.grad;
  if (op === "clearGrad") return void Object.assign(x, { grad: null });
  return x[op](...rest);
}

/** Runs a statement on weft. `scope` maps variables to weft's tensors and devices, and gains the result. */
export function run({ op, args, result, noGrad: isUnrecorded }, scope) {
  const actual = mapVariables(args, (variable) => scope.get(variable));
  const made = isUnrecorded ? noGrad(() => call(op, actual)) : call(op, actual);
  if (result) scope.set(result, made);
}

/** An argument as JavaScript. */
export function show(arg) {
  if (Array.isArray(arg)) return `[${arg.map(show).join(", ")}]`;
  if (typeof arg === "string") return `"${arg}"`;
  if (typeof arg !== "object" || arg === null || arg instanceof Variable) return String(arg);
  const fields = Object.entries(arg).map(([key, value]) => `${key}: ${show(value)}`);
  return `{ ${fields.join(", ")} }`;
}

function showCall(op, args) {
  const [x, ...rest] = args.map(show);
  if (op in functions) return `${op}(${[x, ...rest].join(", ")})`;
  if (op === "grad") return `${x}.grad`;
  if (op === "clearGrad") return `${x}.grad = null`;
  return `${x}.${op}(${rest.join(", ")})`;
}

/** A statement as a line of JavaScript. */
export function print({ op, args, result, noGrad: isUnrecorded }) {
  const expression = isUnrecorded ? `noGrad(() => ${showCall(op, args)})` : showCall(op, args);
  return result ? `const ${result} = ${expression};` : `${expression};`;
}
