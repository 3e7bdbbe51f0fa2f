// A model's graph as the interpreter wants it: checked, in order, and with its attributes decoded.
import type { DType } from "@weft/dtype";
import type { Constant } from "./constant.js";
import type { Packing } from "./packing/pack.js";
import type { Implementation } from "./run/call.js";
import type { StringConstant } from "./strings.js";

/** An input or an output of a model. */
export interface ValueInfo {
  readonly name: string;
  /** Left out for a tensor. "strings" are nested arrays, and "maps" are an array with an object of scores for each row. */
  readonly kind?: "strings" | "maps";
  /** For maps it is that of the scores, and for strings int32, as which the graph holds them. */
  readonly dtype: DType;
  /** Each size is a number, a name, or null if the model leaves it open. It is null itself if even the rank is open. */
  readonly shape: readonly (number | string | null)[] | null;
}

/** What a graph says of one of its values, which may be little. */
export interface Declaration {
  readonly dtype: DType | undefined;
  readonly shape: ValueInfo["shape"];
}

/** The type of a list of maps, which the graph holds as a matrix with a column for each key. */
export interface MapsType {
  readonly keys: BigInt64Array | StringConstant;
}

/** What a model takes a value to be. A sequence or an optional has the type of what it holds. */
export type ValueType = DType | "string" | MapsType;

/** Whether a type is that of a list of maps. */
export const isMaps = (type: ValueType | undefined): type is MapsType => typeof type === "object" && "keys" in type;

/** Whether a type is that of numbers or bools. */
export const isDType = (type: ValueType | undefined): type is DType => typeof type === "object" && !isMaps(type);

/** The value of a node's attribute. */
export type Attribute =
  number | bigint | string | readonly number[] | BigInt64Array | readonly string[] | Constant | Graph;

/** One use of an operator. */
export interface Node {
  /** The operator's name, after its domain and a dot unless that is ONNX's own. */
  readonly operator: string;
  /** Its own name, or else that of its first output. */
  readonly name: string;
  /** The version of its domain that the model imports. */
  readonly opset: number;
  /** An empty name stands for an optional one that is left out. */
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  /** Its inputs, and whatever its subgraphs take from around them. */
  readonly uses: readonly string[];
  readonly attributes: ReadonlyMap<string, Attribute>;
  readonly implementation: Implementation;
  /** Whose the implementation is: weft's, the user's, or the model's own function. */
  readonly source: "built-in" | "custom" | "function";
  /** The types of its inputs and outputs, as far as they are known. They are set once the whole model is read. */
  inputTypes: readonly (ValueType | undefined)[];
  outputTypes: readonly (ValueType | undefined)[];
  /** The positions of the outputs that are expected to go through memory. */
  readonly stored: Set<number>;
  /** Whether an input is a weight of 4-bit integers, which was widened to bytes. */
  readonly takesFourBits: boolean;
  /** Set once its weight has been packed. */
  packing?: Packing | undefined;
}

/** Nodes that compute some outputs. */
export class Graph {
  constructor(
    /** Those of a model leave out its initializers. */
    readonly inputs: readonly string[],
    readonly outputs: readonly string[],
    /** By name. Only a model must declare anything, and only its inputs and outputs. */
    readonly declarations: ReadonlyMap<string, Declaration>,
    readonly initializers: ReadonlyMap<string, Constant>,
    /** Each comes after those that it uses, and all are needed. */
    readonly nodes: readonly Node[],
    /** The names that it takes from the graphs around it. */
    readonly captures: readonly string[],
  ) {}
}
