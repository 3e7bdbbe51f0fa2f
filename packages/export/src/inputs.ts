// What an exported program takes: the tensors among the example arguments, and the numbers that are dynamic.
import type { Device } from "@weft/codegen";
import { nameOf } from "@weft/dtype/internal";
import type { StoredDim, StoredValue } from "@weft/run/internal";
import { type Dim, type Dynamic, type SizeLike, Tensor, zeros } from "@weft/tensor";
import { deviceArgument, sizeSub } from "@weft/tensor/extend";
import { type Declaration, DynamicArguments, declarationsOf, type Outsider, substituted } from "@weft/tensor/internal";
import { leavesOf, mapLeaves, namesFor, type Path } from "./leaves.js";
import { storedSize } from "./sizes.js";

/** A tensor with its sizes, or a number with its Dim as the one size. */
interface Input {
  readonly path: Path;
  readonly tensor: Tensor | undefined;
  readonly sizes: readonly SizeLike[];
}

/** A tensor like an example that nothing else holds, so that the same example can stand for two inputs, or be a weight. */
const standInFor = ({ shape, dtype, device, requiresGrad }: Tensor): Tensor =>
  zeros(shape, { dtype, device, requiresGrad });

const isAt = (path: Path, other: Path): boolean =>
  path.length === other.length && path.every((key, i) => key === other[i]);

/** The inputs of a function, and the arguments to trace it with. */
export class Inputs {
  readonly args: readonly unknown[];
  readonly dynamic: DynamicArguments;
  readonly list: readonly Input[];
  readonly names: readonly string[];
  /** The distinct tensors among the arguments, those of the state too. */
  readonly tensors: readonly Tensor[];
  /** That of the first of those, or else the default one. Its rules count for the export. */
  readonly device: Device;
  readonly #declarations: readonly Declaration[];

  /** An example that is among the `state` is no input. */
  constructor(
    examples: readonly unknown[],
    dynamic: readonly Dynamic[],
    names: readonly string[] | undefined,
    state: ReadonlyMap<Tensor, string>,
  ) {
    const replace = (leaf: unknown): unknown => {
      if (ArrayBuffer.isView(leaf)) throw new TypeError("exportProgram: an argument is a typed array; pass a tensor");
      return leaf instanceof Tensor && !state.has(leaf) ? standInFor(leaf) : leaf;
    };
    this.args = examples.map((example) => mapLeaves(example, replace));
    this.#declarations = declarationsOf(dynamic);
    this.dynamic = new DynamicArguments(this.#declarations, this.args);
    const leaves = leavesOf(this.args);
    this.tensors = [...new Set(leaves.flatMap(({ leaf }) => (leaf instanceof Tensor ? [leaf] : [])))];
    this.device = this.tensors[0]?.device ?? deviceArgument("exportProgram", undefined);
    this.list = leaves.flatMap(({ leaf, path }): Input[] => {
      if (leaf instanceof Tensor) {
        const sizes = this.dynamic.tensors.get(leaf);
        if (!state.has(leaf)) return [{ path, tensor: leaf, sizes: sizes ?? leaf.shape }];
        if (sizes) throw new TypeError(`exportProgram: the state "${state.get(leaf)}" cannot have a dynamic size`);
      }
      const declared = typeof leaf === "number" && this.#declarations.find((each) => isAt(each.path, path));
      return declared ? [{ path, tensor: undefined, sizes: [declared.dim] }] : [];
    });
    const paths = this.list.map(({ path }) => path);
    this.names = namesFor("input", paths, names);
  }

  /** Whether a tensor is one of the inputs. */
  has(tensor: Tensor): boolean {
    return this.list.some((input) => input.tensor === tensor);
  }

  /** The tensor that a trace has come by from outside. */
  tensorOf({ locate }: Outsider): Tensor {
    return locate(this.tensors);
  }

  /** The inputs as a file lists them. */
  stored(): StoredValue[] {
    return this.list.map(({ tensor, sizes }, i) => ({
      name: this.names[i],
      dtype: tensor ? nameOf(tensor.dtype) : "number",
      shape: sizes.map(storedSize),
    }));
  }

  /** How each Dim follows from the inputs, in the order in which `jit` finds them. */
  storedDims(): StoredDim[] {
    const known = new Set<Dim>();
    return this.#declarations.flatMap(({ path, dim: formula, declared }) => {
      const input = this.list.findIndex((each) => isAt(each.path, each.tensor ? path.slice(0, -1) : path));
      const [name, dim] = [...declared].find(([, each]) => !known.has(each)) ?? [];
      if (input < 0 || name === undefined || !dim) return [];
      known.add(dim);
      const { tensor, sizes } = this.list[input];
      const axis = tensor ? (Number(path.at(-1)) + sizes.length) % sizes.length : 0;
      const at = (size: number): SizeLike => substituted(formula, new Map([[dim, size]]));
      const { min, max } = dim;
      return { name, min, max, input, axis, offset: storedSize(at(0)), factor: storedSize(sizeSub(at(1), at(0))) };
    });
  }
}
