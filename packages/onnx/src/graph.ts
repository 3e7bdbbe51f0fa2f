// A model's graph as the interpreter wants it: checked, in order, and with its attributes decoded.
import type { DType } from "@weft/dtype";
import type { Constant, Datum } from "./constant.js";
import type { Implementation } from "./run/call.js";

/** An input or an output of a model. */
export interface ValueInfo {
  readonly name: string;
  readonly dtype: DType;
  /** Each size is a number, a name, or null if the model leaves it open. It is null itself if even the rank is open. */
  readonly shape: readonly (number | string | null)[] | null;
}

/** The value of a node's attribute. Integers are numbers, which is exact as far as any size goes. */
export type Attribute = number | string | readonly number[] | readonly string[] | Constant | Graph;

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
  /** Whether it is weft's own operator, and gives the same outputs whenever it has the same inputs. */
  readonly isFoldable: boolean;
  /** Whether an input is a weight of 4-bit integers, which was widened to bytes. */
  readonly takesFourBits: boolean;
  /** Of a convolution: the batch normalisation that alone uses its result. */
  norm?: Node;
  /** What it last came to on fixed constants, so that each weight is prepared once. */
  folded?: { readonly inputs: readonly (Datum | undefined)[]; readonly outputs: readonly Datum[] };
}

/** Nodes that compute some outputs. */
export class Graph {
  constructor(
    /** Those of a model leave out its initializers. */
    readonly inputs: readonly string[],
    /** Only a model must declare their types. */
    readonly outputs: readonly (Pick<ValueInfo, "name"> & Partial<ValueInfo>)[],
    readonly initializers: ReadonlyMap<string, Constant>,
    /** Each comes after those that it uses, and all are needed. */
    readonly nodes: readonly Node[],
    /** The names that it takes from the graphs around it. */
    readonly captures: readonly string[],
  ) {}
}
