// The interpreter. It goes through a graph once, and has each operator build its lazy tensors.

import type { Device } from "@weft/codegen";
import { Tensor } from "@weft/tensor";
import { Constant, type Datum, workedOut } from "../constant.js";
import { OnnxError } from "../errors.js";
import { describeNode } from "../file/order.js";
import type { Graph, Node } from "../graph.js";
import { Call, MustRead, type Surroundings, type Work } from "./call.js";
import { storedOutputs, workingInputs } from "./half.js";

type Inputs = readonly (Datum | undefined)[];

const blamed = /* @__PURE__ */ new WeakSet<Error>();

/** Has an error name the innermost node that it came from. */
function blame(error: unknown, node: Node): unknown {
  if (!(error instanceof Error) || blamed.has(error)) return error;
  blamed.add(error);
  const message = `${describeNode(node)}: ${error.message}`;
  error.stack = error.stack?.replace(error.message, () => message);
  return Object.assign(error, { message });
}

/** The values of one graph in one run. */
export class Frame implements Surroundings {
  /** The position of the node that is running, or is next. */
  position = 0;
  readonly reads: WeakMap<Tensor, Constant>;

  constructor(
    readonly graph: Graph,
    readonly device: Device,
    /** The inputs, and any initializers that are not as the file has them. */
    private readonly values: Map<string, Datum | undefined>,
    readonly overridden: ReadonlySet<Constant>,
    private readonly outer?: Frame,
  ) {
    this.reads = outer?.reads ?? new WeakMap();
  }

  #get(name: string): Datum | undefined {
    if (this.values.has(name)) return this.values.get(name);
    return this.graph.initializers.get(name) ?? (this.outer ? this.outer.#get(name) : undefined);
  }

  #inputsOf(node: Node): Inputs {
    return node.inputs.map((name) => (name ? this.#get(name) : undefined));
  }

  /** The values that the outputs and the nodes from `position` on can need. */
  live(): [string, Datum | undefined][] {
    const { nodes, outputs } = this.graph;
    const rest = nodes.slice(this.position).flatMap((node) => [...node.uses, ...node.outputs]);
    const needed = new Set([...rest, ...outputs]);
    return [...this.values].filter(([name]) => needed.has(name));
  }

  /** Runs the nodes from `position` on, and gives the graph's outputs. */
  *finish(): Work<Datum[]> {
    const { nodes, outputs } = this.graph;
    for (; this.position < nodes.length; this.position++) {
      const node = nodes[this.position];
      try {
        const results = yield* this.#apply(node, this.#inputsOf(node));
        for (const [i, name] of node.outputs.entries()) {
          if (name && results[i] === undefined) throw new OnnxError(`the operator gives no output ${i}`);
          if (name) this.values.set(name, results[i]);
        }
      } catch (error) {
        throw blame(error, node);
      }
    }
    // A counter or a condition that a loop carries stays known, however long the loop.
    return outputs.map((name) => workedOut(this.#get(name) ?? null));
  }

  runGraph(graph: Graph, args: Inputs): Work<Datum[]> {
    if (args.length > graph.inputs.length) {
      throw new OnnxError(`its graph takes ${graph.inputs.length} inputs, but is given ${args.length}`);
    }
    const values = new Map(graph.inputs.map((name, i) => [name, args[i]]));
    return new Frame(graph, this.device, values, this.overridden, this).finish();
  }

  /** Calls the operator, and calls it again whenever it has had to wait for an input's elements. */
  *#apply(node: Node, inputs: Inputs): Work<readonly Datum[]> {
    const { device } = this;
    // A constant that only the device has must be one tensor throughout, for its elements to be remembered.
    const given = inputs.map((datum) => (datum instanceof Constant && !datum.data ? datum.on(device) : datum));
    const data = workingInputs(node, given, device);
    for (;;) {
      try {
        const result: unknown = node.implementation(new Call(node, data, device, this));
        const results = isWork(result)
          ? yield* result
          : result instanceof Tensor || result instanceof Constant
            ? [result]
            : result;
        if (Array.isArray(results)) return storedOutputs(node, results, device);
        throw new TypeError(`an operator must return a tensor or an array of them at once, but gave ${String(result)}`);
      } catch (error) {
        if (!(error instanceof MustRead)) throw error;
        const constant = yield { kind: "read", tensor: error.tensor, node };
        if (constant) this.reads.set(error.tensor, constant);
      }
    }
  }
}

const isWork = (result: unknown): result is Work<readonly Datum[]> =>
  Object.prototype.toString.call(result) === "[object Generator]";
