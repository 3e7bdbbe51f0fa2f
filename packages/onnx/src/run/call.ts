// What an operator is given: its node's inputs and attributes.
import type { Device } from "@weft/codegen";
import { type DType, dtypes } from "@weft/dtype";
import { ShapeError, type SizeLike, type Sizes, Tensor, TraceError } from "@weft/tensor";
import { knownElements, show, sizeProduct, workingType } from "@weft/tensor/extend";
import {
  areNumbers,
  Constant,
  type Datum,
  HOST_LIMIT,
  isShaped,
  isSmall,
  placed,
  sizesOf,
  workedOut,
} from "../constant.js";
import { OnnxError } from "../errors.js";
import { dtypeOf, typeName } from "../file/tensors.js";
import { type Attribute, Graph, type Node } from "../graph.js";
import { constantsOf } from "../packing/origins.js";
import type { Packing } from "../packing/pack.js";
import { areEqual } from "../shapes.js";

/** One node of a model, as an operator sees it. Asking for what the node lacks throws, unless a fallback is given. */
export interface OnnxNode {
  /** The version of the operator's domain that the model imports. */
  readonly opset: number;
  /** Where to make tensors. */
  readonly device: Device;
  /** How many inputs and outputs the node lists. */
  readonly inputCount: number;
  readonly outputCount: number;
  /** Whether the node has this input, or this attribute. */
  has(key: number | string): boolean;
  /** An input. A 16-bit float comes as float32. */
  input(index: number): Tensor;
  /** The elements of an input, on the host. If they must be waited for, the operator is called again with them. */
  values(index: number): number[];
  /** The elements of an input that holds sizes. Unlike `values`, it gives a `Dim` for one that changes between runs. */
  sizes(index: number): SizeLike[];
  /** The elements of an input or an attribute that holds integers. Unlike numbers, these are exact past 2^53. */
  integers(key: number | string): bigint[];
  /** An attribute that is an integer or a float. */
  number(name: string, fallback?: number): number;
  /** An attribute that is a list of integers or floats. */
  numbers(name: string, fallback?: readonly number[]): readonly number[];
  /** An attribute that is a string. */
  string(name: string, fallback?: string): string;
  /** An attribute that is a list of strings. */
  strings(name: string, fallback?: readonly string[]): readonly string[];
  /** An attribute that is a tensor. A 16-bit float comes as float32. */
  tensor(name: string): Tensor;
}

/** Builds a node's output, or all of its outputs, from tensor ops. */
export type Operator = (node: OnnxNode) => Tensor | readonly Tensor[];

/** Why the interpreter stops for a while. */
export type Pause =
  /** It cannot go on without these elements. */
  | { readonly kind: "read"; readonly tensor: Tensor; readonly node: Node }
  /** A loop is too long to unroll, and these are all that its next steps need. */
  | { readonly kind: "flush"; readonly tensors: readonly Tensor[] };

/** Work that may have to wait for a device. It is resumed with the elements that it asked for. */
export type Work<Result> = Generator<Pause, Result, Constant | undefined>;

/** An output, or all of them. An operator that runs subgraphs or loops gives the work that makes them. */
export type Implementation = (call: Call) => Tensor | Constant | readonly Datum[] | Work<readonly Datum[]>;

/** Operators by name. */
export type Table = Readonly<Record<string, Implementation>>;

/** Thrown at an operator's request for elements that only the device has. */
export class MustRead {
  constructor(readonly tensor: Tensor) {}
}

/** What a call needs of the graph around it. */
export interface Surroundings {
  /** The tensors that have been read or worked out in this run. */
  readonly reads: WeakMap<Tensor, Constant>;
  /** The initializers that this run does not have as the file does. */
  readonly overridden: ReadonlySet<Constant>;
  runGraph(graph: Graph, args: readonly (Datum | undefined)[]): Work<Datum[]>;
}

// The most elements, with all that they come from, that the host works out for an operator that could do without.
const WORTH_KNOWING = 2 ** 13;
// The same for an operator that would otherwise have to wait for the device.
const NEEDED = 8 * HOST_LIMIT;

const lists = /* @__PURE__ */ new WeakMap<object, Constant>();

const isNumber = (value: Attribute | undefined): value is number | bigint =>
  typeof value === "number" || typeof value === "bigint";
const isNumbers = (value: Attribute): value is readonly number[] | BigInt64Array =>
  value instanceof BigInt64Array || (Array.isArray(value) && typeof value[0] !== "string");
const isStrings = (value: Attribute): value is readonly string[] =>
  Array.isArray(value) && typeof value[0] !== "number";

/** One evaluation of a node. */
export class Call implements OnnxNode {
  readonly opset: number;
  readonly inputCount: number;
  readonly outputCount: number;

  constructor(
    readonly node: Node,
    /** The inputs, wherever they are. */
    readonly data: readonly (Datum | undefined)[],
    readonly device: Device,
    private readonly surroundings: Surroundings,
  ) {
    this.opset = node.opset;
    this.inputCount = data.length;
    this.outputCount = node.outputs.length;
  }

  has(key: number | string): boolean {
    return typeof key === "number" ? this.data[key] !== undefined : this.node.attributes.has(key);
  }

  /** The node's packed weight, unless it has none or this run has other values for it. */
  get packing(): Packing | undefined {
    const { packing } = this.node;
    return packing && !constantsOf(packing.stored).some((each) => this.surroundings.overridden.has(each))
      ? packing
      : undefined;
  }

  /** An input for its shape and dtype alone, or to pass on. It stays where it is. */
  peek(index: number): Tensor | Constant {
    const datum = this.data[index];
    if (isShaped(datum)) return datum;
    throw new OnnxError(`input ${index} ${datum === undefined ? "is missing" : "is not a tensor"}`);
  }

  /** The sizes of an input, which may be dynamic. */
  shapeOf(index: number): Sizes {
    return sizesOf(this.peek(index));
  }

  /** A datum as a tensor on this call's device. */
  place(datum: Datum | undefined): Tensor {
    if (isShaped(datum)) return placed(datum, this.device);
    throw new OnnxError("expected a tensor, but got a sequence or nothing");
  }

  input(index: number): Tensor {
    const datum = this.peek(index);
    // Arithmetic on shapes stays lazy until it meets real work, whose kernels are to see only its result.
    const meetsWork = isSmall(datum) && this.data.some((other) => isShaped(other) && !isSmall(other));
    return this.place(meetsWork ? workedOut(datum) : datum);
  }

  /** An input that may be left out. */
  optional(index: number): Tensor | undefined {
    return this.has(index) ? this.input(index) : undefined;
  }

  /** Every input. */
  inputs(): Tensor[] {
    return this.data.map((_, index) => this.input(index));
  }

  /** An input that needs no gradient, if the host has its elements or can work them out quickly. */
  known(index: number): Constant | undefined {
    const datum = this.data[index];
    if (!isShaped(datum)) return undefined;
    if (datum instanceof Constant && datum.data) return datum;
    const tensor = this.place(datum);
    return tensor.requiresGrad ? undefined : Constant.behind(tensor, WORTH_KNOWING);
  }

  #recall(datum: Datum | undefined): Constant | Tensor {
    if (datum instanceof Constant && datum.data) return datum;
    const tensor = this.place(datum);
    const { reads } = this.surroundings;
    const elements = reads.has(tensor) ? undefined : knownElements(tensor, NEEDED);
    if (elements && !areNumbers(elements))
      throw new TraceError(
        `it needs a number where it is given the dynamic size ${elements.find((each) => typeof each === "object")}`,
      );
    if (elements) reads.set(tensor, Constant.of(tensor.dtype, elements, tensor.shape));
    return reads.get(tensor) ?? tensor;
  }

  /** An input on the host, which may mean waiting. */
  read(index: number): Constant {
    const found = this.#recall(this.peek(index));
    if (found instanceof Constant) return found;
    throw new MustRead(found);
  }

  /** Any tensor on the host, for an operator that cannot be called again. */
  *wait(datum: Datum | undefined): Work<Constant> {
    const found = this.#recall(datum);
    const constant = found instanceof Constant ? found : yield { kind: "read", tensor: found, node: this.node };
    if (!constant) throw new Error("weft bug: a read was resumed with no elements");
    return constant;
  }

  /** Whether a condition is true. */
  *holds(condition: Datum | undefined): Work<boolean> {
    if (isShaped(condition) && !areEqual(sizeProduct(sizesOf(condition)), 1))
      throw new ShapeError(`a condition has the shape ${show(condition.shape)}`);
    return Boolean((yield* this.wait(condition)).elements[0]);
  }

  values(index: number): number[] {
    return this.read(index).numbers;
  }

  sizes(index: number): SizeLike[] {
    const datum = this.peek(index);
    const elements = datum instanceof Tensor && knownElements(datum, NEEDED);
    return elements ? elements.map((each) => (typeof each === "bigint" ? Number(each) : each)) : this.values(index);
  }

  /** The first element of an input. */
  scalar(index: number, fallback?: number): number {
    const value = (this.has(index) ? this.values(index)[0] : undefined) ?? fallback;
    if (value === undefined) throw new OnnxError(`input ${index} is missing or empty`);
    return value;
  }

  /** Numbers that are an attribute in old opsets and an input in new ones. */
  setting(name: string, index: number): readonly number[] | undefined {
    if (this.has(name)) return isNumber(this.node.attributes.get(name)) ? [this.number(name)] : this.numbers(name);
    return this.has(index) ? this.values(index) : undefined;
  }

  /** A `setting` that cannot be left out. */
  required(name: string, index: number): readonly number[] {
    return this.setting(name, index) ?? this.values(index);
  }

  /** A `required` setting that holds sizes. */
  requiredSizes(name: string, index: number): Sizes {
    return this.has(name) ? this.required(name, index) : this.sizes(index);
  }

  #attribute<T extends Attribute>(name: string, kind: string, is: (value: Attribute) => value is T, fallback?: T): T {
    const value = this.node.attributes.get(name) ?? fallback;
    if (value !== undefined && is(value)) return value;
    throw new OnnxError(`the attribute "${name}" ${value === undefined ? "is missing" : `must be ${kind}`}`);
  }

  number(name: string, fallback?: number): number {
    return Number(this.#attribute(name, "a number", isNumber, fallback));
  }

  numbers(name: string, fallback?: readonly number[]): readonly number[] {
    const list = this.#attribute(name, "a list of numbers", isNumbers, fallback);
    return list instanceof BigInt64Array ? Array.from(list, Number) : list;
  }

  integers(key: number | string): bigint[] {
    const { dtype, elements } = typeof key === "number" ? this.read(key) : this.constant(key);
    if (dtype.kind === "float") throw new OnnxError(`${JSON.stringify(key)} must hold integers, but holds ${dtype}`);
    return Array.from<number | bigint, bigint>(elements, BigInt);
  }

  string(name: string, fallback?: string): string {
    return this.#attribute(name, "a string", (value) => typeof value === "string", fallback);
  }

  strings(name: string, fallback?: readonly string[]): readonly string[] {
    return this.#attribute(name, "a list of strings", isStrings, fallback);
  }

  /** An attribute as a tensor on the host. Integers become int64 and floats float32. */
  constant(name: string): Constant {
    const value = this.#attribute(name, "a tensor", (v) => v instanceof Constant || isNumber(v) || isNumbers(v));
    if (value instanceof Constant) return value;
    if (isNumber(value)) return Constant.of(typeof value === "bigint" ? dtypes.int64 : dtypes.float32, [value], []);
    // One constant for each list, so that every plan shares its memory.
    const constant =
      lists.get(value) ?? Constant.of(value instanceof BigInt64Array ? dtypes.int64 : dtypes.float32, value);
    lists.set(value, constant);
    return constant;
  }

  tensor(name: string): Tensor {
    const constant = this.constant(name);
    return constant.storedOn(this.device).to(workingType(constant.dtype));
  }

  /** An attribute that is a graph. */
  graph(name: string): Graph {
    return this.#attribute(name, "a graph", (value) => value instanceof Graph);
  }

  /** Whether an integer attribute is other than 0. */
  flag(name: string, fallback = false): boolean {
    return this.number(name, Number(fallback)) !== 0;
  }

  /** The entry that a string attribute names. */
  choose<T>(name: string, fallback: string | undefined, options: Readonly<Record<string, T>>): T {
    const key = this.string(name, fallback);
    if (Object.hasOwn(options, key)) return options[key];
    throw new OnnxError(
      `the attribute "${name}" is ${JSON.stringify(key)}, not one of ${Object.keys(options).join(", ")}`,
    );
  }

  /** The dtype that an attribute names. */
  dtype(name: string, fallback?: DType): DType {
    const code = this.number(name, fallback && 0);
    const dtype = code === 0 ? fallback : dtypeOf(code);
    if (!dtype) throw new OnnxError(`the attribute "${name}" names the type ${typeName(code)}, which weft lacks`);
    return dtype;
  }

  /** The attribute "axis", counted from the front, for a tensor of the rank of the first input unless one is given. */
  axis(fallback?: number, rank = this.peek(0).shape.length): number {
    return axisIn(this.number("axis", fallback), rank);
  }

  /** Runs the graph in an attribute. */
  run(name: string, args: readonly (Datum | undefined)[]): Work<Datum[]> {
    return this.surroundings.runGraph(this.graph(name), args);
  }
}

/** An axis of a tensor of some rank, counted from the front. */
export function axisIn(axis: number, rank: number): number {
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  throw new ShapeError(`the axis ${axis} is outside a tensor of ${rank} dims`);
}
