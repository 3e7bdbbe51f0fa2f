// A CALL's place in a plan.
import type { Target } from "@weft/codegen";
import type { ReadyKernel } from "@weft/codegen/internal";
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { elementsOf } from "@weft/uop/internal";
import type { Content, LooseStep } from "./emit.js";
import type { Demands } from "./fusion/formulas.js";
import { unreshaped } from "./fusion/traits.js";
import { copy } from "./fusion/writes.js";

/**
 * The argument of a CALL. The node's sources are, in the order of the kernel's lists: each input; for each output, a
 * vector as long; for each output with a fill, its first contents; and each number, as a constant or a variable. So
 * calls with one `id` differ only in their sources, and a plan can make parameters of those.
 */
export class Call {
  readonly #kernel: ReadyKernel;
  readonly #kernelFor: (target: Target) => ReadyKernel;

  /** `kernelFor` gives `kernel` for the target of the call's own device. Another is only ever inspected. */
  constructor(
    readonly name: string,
    readonly id: number,
    kernel: ReadyKernel,
    kernelFor: (target: Target) => ReadyKernel,
  ) {
    this.#kernel = kernel;
    this.#kernelFor = kernelFor;
  }

  /** Starts the call's launch, and asks for all that must come before it. */
  schedule(node: UOp, demands: Demands): void {
    const { inputs, outputs } = this.#kernel;
    const kernel = this.#kernelFor(demands.target);
    const bound = new Set(kernel.lowered.program.buffers.map(({ name }) => name));
    const sources = [...node.src];
    const take = (): UOp => sources.splice(0, 1)[0];
    const contents = new Map<string, Content>();
    const group = demands.group([]);
    for (const { name } of inputs) {
      const input = unreshaped(take());
      if (!bound.has(name)) continue;
      demands.memory(input, group);
      contents.set(name, input);
    }
    // Equal nodes are one object here, so these are the graph's own. One that it does not use becomes a temporary.
    const stored = outputs.map(({ dtype }, position) => UOp.of("OUTPUT", dtype, [node, take()], position));
    for (const [position, { name, fill }] of outputs.entries()) {
      contents.set(name, stored[position]);
      if (fill !== undefined) copy(take(), stored[position], demands);
    }
    group.steps = () => [this.#step(kernel, contents, sources)];
  }

  #step(kernel: ReadyKernel, known: ReadonlyMap<string, Content>, sources: readonly UOp[]): LooseStep {
    const scratch = kernel.outputs
      .filter(({ name }) => !known.has(name))
      .map(({ name, dtype, shape }): [string, Content] => [name, { dtype, length: elementsOf(shape) }]);
    const variables = kernel.numbers.map(({ name, value }, i): [string, string | number] => {
      const source = kernel === this.#kernel ? sources[i] : undefined;
      return [name, source?.is("VARIABLE") ? source.arg.name : Number(source?.value ?? value)];
    });
    const root = UOp.of("CALL", dtypes.void, [], { name: this.name, id: this.id });
    return {
      kernel: { name: this.name, root, ready: kernel.lowered },
      contents: new Map([...known, ...scratch]),
      variables: Object.fromEntries(variables),
    };
  }
}
